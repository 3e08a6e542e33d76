"""One image in, each fruit's pose out."""

from numbers import Real
from pathlib import Path

import numpy as np

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.errors import InputError, ModelError
from transpose_ros.perception.fruit import Fruit
from transpose_ros.perception.letterbox import letterbox
from transpose_ros.perception.model import GRAPH, Manifest, shipped_model
from transpose_ros.perception.placement import place
from transpose_ros.perception.refinement import DepthMap
from transpose_ros.perception.runtime import Runtime
from transpose_ros.perception.sightings import Sightings, sight


class PoseEstimator:
    """Finds fruit in single images.

    Args:
        model: a model folder; the shipped one by default.
        device: "auto", "cuda" or "cpu". `device` and `device_note` then say which was taken, and why.
        min_score: the least score that gives a pose; the model's own threshold by default.
        threads: CPU threads for the network; by default one for each core, up to 4.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        device: str = "auto",
        min_score: float | None = None,
        threads: int | None = None,
    ) -> None:
        if min_score is not None and not (isinstance(min_score, Real) and 0 <= min_score <= 1):
            raise InputError(f"min_score must be a number from 0 to 1, not {min_score!r}")
        folder = shipped_model() if model is None else Path(model).expanduser()
        self.manifest = Manifest.read(folder)
        self.min_score = self.manifest.min_score if min_score is None else min_score
        self._runtime = Runtime(folder / GRAPH, device, threads)
        if self._runtime.classes != len(self.manifest.species):
            raise ModelError(
                f"{folder}: the graph has {self._runtime.classes} classes, which the manifest does not list"
            )
        self.device, self.device_note = self._runtime.device, self._runtime.note

    def estimate(self, rgb: np.ndarray, camera: Camera, depth: np.ndarray | None = None) -> list[Fruit]:
        """The fruit in a uint8 HxWx3 image, nearest first, in the camera's optical frame.

        `depth` is an optional float HxW image of z in metres, aligned to `rgb`. Zero, NaN and infinity are holes.
        """
        seen, depth_map = self.look(rgb, camera)
        if depth is not None and not (_is_array(depth, "f") and depth.shape == rgb.shape[:2]):
            raise InputError(f"depth must be floats in metres with the shape {rgb.shape[:2]}, not {_describe(depth)}")
        return place(seen, depth_map, self.manifest, depth)

    def look(self, rgb: np.ndarray, camera: Camera) -> tuple[Sightings, DepthMap]:
        """The first half of `estimate`: what the networks see, before any size is assumed."""
        if not (_is_array(rgb, "u") and rgb.itemsize == 1 and rgb.ndim == 3 and rgb.shape[2] == 3 and rgb.size):
            raise InputError(f"the image must be a uint8 array of height x width x 3 (RGB), not {_describe(rgb)}")
        camera = camera.resized(rgb.shape[1], rgb.shape[0])
        canvas, zoom = letterbox(rgb, self._runtime.width, self._runtime.height)
        outputs = self._runtime.run(canvas)
        seen = sight(outputs, zoom, camera, self.min_score, self.manifest.spread_scales)
        return seen, DepthMap(outputs.depth, zoom, camera)


def _is_array(value: object, kind: str) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind == kind


def _describe(value: object) -> str:
    return f"{value.dtype} of shape {value.shape}" if isinstance(value, np.ndarray) else type(value).__name__
