"""Rendered scenes in BOP's format, as `transpose render` writes them: pose, depth and hidden parts."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.geometry import apparent_sizes, ray_frames
from transpose_ros.perception.images import read_image, read_rgb
from transpose_ros.perception.refinement import DEPTH_STRIDE
from transpose_ros.perception.species import SPECIES
from transpose_ros.training.sample import Sample, Targets

LEAST_VISIBLE = 0.1  # of an object that counts, as in the BOP benchmark

Item = TypeVar("Item")


@dataclass(frozen=True)
class Render:
    """One frame's truth, in metres and the optical frame."""

    scene: Path
    index: int
    matrix: np.ndarray  # (3, 3)
    depth_unit: float
    labels: np.ndarray  # (N,)
    positions: np.ndarray  # (N, 3)
    rotations: np.ndarray  # (N, 3, 3)
    diameters: np.ndarray  # (N,)
    extents: np.ndarray  # (N, 3)
    boxes: np.ndarray  # (N, 4), of the visible part
    visible: np.ndarray  # (N,)

    def rgb(self) -> np.ndarray:
        return read_rgb(self.scene / "rgb" / f"{self.index:06}.jpg")

    def camera(self, rgb: np.ndarray) -> Camera:
        return pinhole(self.matrix, rgb)

    def depth(self) -> np.ndarray:
        """z in metres; NaN where it is unknown."""
        stored = read_image(self.scene / "depth" / f"{self.index:06}.png", cv2.IMREAD_UNCHANGED)
        return np.where(stored > 0, stored * np.float32(self.depth_unit), np.float32("nan"))

    def mask(self, fruit: int) -> np.ndarray:
        return read_image(self.scene / "mask_visib" / f"{self.index:06}_{fruit:06}.png", cv2.IMREAD_GRAYSCALE) > 0

    def targets(self, camera: Camera) -> Targets:
        rays = self.positions / np.linalg.norm(self.positions, axis=1, keepdims=True)
        seen = ray_frames(rays).transpose(0, 2, 1) @ self.rotations
        typical = np.array([each.extents for each in SPECIES])[self.labels]
        symmetric = np.array([each.symmetric for each in SPECIES])[self.labels]
        return Targets(
            label=self.labels,
            box=self.boxes,
            centre=camera.project(self.positions) + 0.5,
            size=apparent_sizes(camera, self.positions, self.diameters),
            visible=self.visible,
            axis=seen[:, :, 2],
            bend=np.where(symmetric[:, None], np.nan, seen[:, :, 0]),
            stretch=self.extents / self.diameters[:, None] / typical,
        )

    def sample(self) -> Sample:
        rgb = self.rgb()
        camera = self.camera(rgb)
        depth = self._depth_target.astype(np.float32)
        depth[..., 0] -= np.log(camera.focal)
        return Sample(rgb, self.targets(camera), depth=depth)

    @cached_property
    def _depth_target(self) -> np.ndarray:
        """Log z and the fruit mask. No image shows a fruit's true size, so each is put where a typical one would be."""
        middles = (slice(DEPTH_STRIDE // 2, None, DEPTH_STRIDE),) * 2
        log_z = np.log(self.depth()[middles])
        on_fruit = np.zeros_like(log_z)
        for fruit, (label, diameter) in enumerate(zip(self.labels, self.diameters, strict=True)):
            mask = self.mask(fruit)[middles]
            log_z[mask] += np.log(SPECIES[label].diameter / diameter)
            on_fruit[mask] = 1
        return np.dstack([log_z, on_fruit]).astype(np.float16)


def pinhole(matrix: np.ndarray, rgb: np.ndarray) -> Camera:
    """The camera that BOP's `cam_K` (3, 3) gives for this image."""
    (fx, _, cx), (_, fy, cy), _ = matrix
    return Camera(fx, fy, cx, cy, rgb.shape[1], rgb.shape[0])


def read_renders(folder: Path) -> list[Render]:
    return read_scenes(folder, _frame)


def read_scenes(folder: Path, read: Callable[[Path, int, dict, list[dict], list[dict]], Item]) -> list[Item]:
    """Call `read` with the scene, number, camera, poses and visibilities of each frame in BOP's format."""
    frames = []
    for scene in sorted(path.parent for path in folder.rglob("scene_gt_info.json")):
        try:
            cameras, poses, infos = (
                json.loads((scene / f"scene_{name}.json").read_bytes()) for name in ("camera", "gt", "gt_info")
            )
            frames += [read(scene, int(key), cameras[key], poses[key], infos[key]) for key in poses]
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{scene}: not a scene as `transpose render` writes it: {error!r}") from error
    if not frames:
        raise InputError(f"{folder}: holds no rendered scene; make some with `transpose render`")
    return frames


def _frame(scene: Path, index: int, camera: dict, poses: list[dict], infos: list[dict]) -> Render:
    def column(rows: list[dict], key: str, *shape: int) -> np.ndarray:
        return np.array([row[key] for row in rows], float).reshape(len(rows), *shape)

    labels = column(poses, "obj_id").astype(int) - 1
    if not set(labels) <= set(range(len(SPECIES))):
        raise ValueError(f"frame {index} has an obj_id outside 1 to {len(SPECIES)}")
    corners, sizes = np.split(column(infos, "bbox_visib", 4), 2, axis=1)
    return Render(
        scene=scene,
        index=index,
        matrix=np.reshape(camera["cam_K"], (3, 3)),
        depth_unit=camera["depth_scale"] / 1000,
        labels=labels,
        positions=column(poses, "cam_t_m2c", 3) / 1000,
        rotations=column(poses, "cam_R_m2c", 3, 3),
        diameters=column(poses, "diameter") / 1000,
        extents=column(poses, "extents", 3) / 1000,
        boxes=np.hstack([corners, corners + sizes]),
        visible=column(infos, "visib_fract"),
    )
