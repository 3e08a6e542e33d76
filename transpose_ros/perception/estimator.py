"""One image in, each fruit's pose out."""

from pathlib import Path

import numpy as np

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.errors import InputError, ModelError, check_number
from transpose_ros.perception.fruit import Fruit
from transpose_ros.perception.images import check_size
from transpose_ros.perception.letterbox import letterbox
from transpose_ros.perception.model import FUSION_GRAPH, GRAPH, Manifest, shipped_model
from transpose_ros.perception.placement import place
from transpose_ros.perception.refinement import DepthMap
from transpose_ros.perception.rota import Rota
from transpose_ros.perception.runtime import CropOutputs, Runtime
from transpose_ros.perception.second_look import SecondLook, sharpened
from transpose_ros.perception.sightings import Sightings, candidates, sight, without_stems

CROPS, MOST_CROPS = 4, 100
LONGEST_SIDE = 32766  # pixels; the most that OpenCV warps
WORTH_A_LOOK = 0.5  # of the model's threshold: a second look can raise such a score past it


class PoseEstimator:
    """Finds fruit in single images.

    Args:
        model: a model folder; the shipped one by default.
        device: "auto", "cuda", "tensorrt" or "cpu". `device` and `device_note` then say which was taken, and why.
        min_score: the least score that gives a pose; the model's own threshold by default.
        threads: CPU threads for the networks; by default one for each core, up to 4.
        crops: how many fruit of each image get FusionNet's second look. Time grows with each four; 0 turns it off.

    `unsound` counts the fruit and second looks dropped so far because a network gave NaN, a zero rotation or the like.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        device: str = "auto",
        min_score: float | None = None,
        threads: int | None = None,
        crops: int = CROPS,
    ) -> None:
        if min_score is not None:
            check_number("min_score", min_score, 0, 1)
        if not (isinstance(crops, int) and 0 <= crops <= MOST_CROPS):
            raise InputError(f"crops must be a whole number from 0 to {MOST_CROPS}, not {crops!r}")
        folder = shipped_model() if model is None else Path(model).expanduser()
        self.manifest = Manifest.read(folder)
        self.min_score = self.manifest.min_score if min_score is None else min_score
        self.runtime = Runtime(folder / GRAPH, device, threads)
        self.device, self.device_note = self.runtime.device, self.runtime.note
        self.crops, self.second_look, species = crops, None, self.manifest.species
        self.unsound = 0
        self._taught = np.array([each.taught for each in species])
        classes = [(self.runtime.scores, len(species))]
        if crops and self.manifest.second_look:
            runtime = Runtime(folder / FUSION_GRAPH, self.device, threads, CropOutputs)
            self.second_look = SecondLook(runtime, self.manifest.second_look, np.array([s.symmetric for s in species]))
            classes.append((runtime.scores - 1, sum(not each.taught for each in species)))
        if unlisted := [count for count, listed in classes if count != listed]:
            raise ModelError(f"{folder}: a graph has {unlisted[0]} classes, which the manifest does not list")
        # FusionNet knows no taught class, so to the rota those are too far for a look.
        self._diameters = np.where(self._taught, np.inf, [each.diameter for each in species])

    def estimate(
        self,
        rgb: np.ndarray,
        camera: Camera,
        depth: np.ndarray | None = None,
        rota: Rota | None = None,
        oriented: bool = True,
    ) -> list[Fruit]:
        """The fruit in a uint8 HxWx3 image, nearest first, in the camera's optical frame.

        `depth` is an optional float HxW image of z in metres, aligned to `rgb`. Zero, NaN and infinity are holes.
        In a stream of images, a tracker's `rota` lets all fruit get their second look in turn. The tracker works
        out its own orientations, so for it `oriented=False` saves time and leaves them NaN.
        """
        _check(rgb, camera, depth)
        seen, depth_map = self.look(rgb, camera, rota)
        return place(seen, depth_map, self.manifest, depth, rgb=rgb, oriented=oriented)

    def look(self, rgb: np.ndarray, camera: Camera, rota: Rota | None = None) -> tuple[Sightings, DepthMap]:
        """The first half of `estimate`: what the networks see, before any size is assumed."""
        _check(rgb, camera)
        rgb = np.ascontiguousarray(rgb)  # or OpenCV would copy it for each crop
        camera = camera.resized(rgb.shape[1], rgb.shape[0])
        canvas, zoom = letterbox(rgb, self.runtime.shape[2], self.runtime.shape[1])
        least = min(self.min_score, WORTH_A_LOOK * self.manifest.min_score) if self.second_look else self.min_score
        outputs, dropped = candidates(self.runtime.run(canvas[None]), least)
        self.unsound += dropped
        seen = sight(outputs, zoom, camera, self.manifest.spread_scales)
        if self.second_look:
            seen = self._look_again(self.second_look, seen, rgb, camera, rota or Rota())
        return without_stems(seen, self._taught[seen.labels]), DepthMap(outputs.depth, zoom, camera)

    def _look_again(self, look: SecondLook, seen: Sightings, rgb: np.ndarray, camera: Camera, rota: Rota) -> Sightings:
        """The sightings that score enough, with FusionNet's findings on a few now and on the others before."""
        rows = rota.choose(seen, self._diameters, self.manifest.min_score, self.crops)
        if len(rows):
            found = look.at(seen.select(rows), rgb, camera)
            self.unsound += int(np.count_nonzero(found.broken))
            rota.note(seen, rows, found)
            seen = sharpened(seen, rows, found)
        seen = rota.apply(seen)
        return seen.select(seen.scores.max(axis=1) >= self.min_score)


def _check(rgb: np.ndarray, camera: Camera, depth: np.ndarray | None = None) -> None:
    if not (_is_array(rgb, "u") and rgb.itemsize == 1 and rgb.ndim == 3 and rgb.shape[2] == 3 and rgb.size):
        raise InputError(f"the image must be a uint8 array of height x width x 3 (RGB), not {_describe(rgb)}")
    if max(rgb.shape) > LONGEST_SIDE:
        raise InputError(f"the image is {rgb.shape[1]}x{rgb.shape[0]}, and no side may be over {LONGEST_SIDE} pixels")
    check_size(rgb.shape[1], rgb.shape[0])
    if not isinstance(camera, Camera):
        raise InputError(f"the camera must be a Camera, not {_describe(camera)}")
    if depth is not None and not (_is_array(depth, "f") and depth.shape == rgb.shape[:2]):
        raise InputError(f"depth must be floats in metres with the shape {rgb.shape[:2]}, not {_describe(depth)}")


def _is_array(value: object, kind: str) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind == kind


def _describe(value: object) -> str:
    return f"{value.dtype} of shape {value.shape}" if isinstance(value, np.ndarray) else type(value).__name__
