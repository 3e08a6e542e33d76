"""Writes frames in the format of the BOP benchmark, in which lengths are millimetres."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import trimesh
from scipy.spatial.distance import pdist

from transpose_ros.perception.species import SPECIES
from transpose_ros.scenes.frames import Frame, SeenFruit
from transpose_ros.scenes.grids import triangles
from transpose_ros.scenes.meshes import INFO, RigidObject
from transpose_ros.scenes.shapes import fruit_shape

DEPTH_SCALE = 0.2  # millimetres a step, which reaches 13 m
_OBJECT_IDS = {species.name: number for number, species in enumerate(SPECIES, 1)}

Records = dict[str, Any]  # one frame's entry in each of a scene's JSON files, by the file's name


def write_models(folder: Path) -> None:
    """Each class's typical shape at its typical size."""
    folder.mkdir(parents=True)
    info = {}
    for species in SPECIES:
        grid = fruit_shape(species.name) * species.diameter * 1000
        mesh = trimesh.Trimesh(grid.reshape(-1, 3), triangles(grid.shape))
        number = _OBJECT_IDS[species.name]
        mesh.export(folder / f"obj_{number:06d}.ply")
        entry = {"name": species.name, "diameter": pdist(mesh.vertices).max()}
        for axis, low, size in zip("xyz", mesh.bounds[0], mesh.extents, strict=True):
            entry |= {f"min_{axis}": low, f"size_{axis}": size}
        if species.symmetric:
            entry["symmetries_continuous"] = [{"axis": [0, 0, 1], "offset": [0, 0, 0]}]
        info[number] = entry
    (folder / INFO).write_text(json.dumps(info, indent=1))


def copy_models(folder: Path, objects: list[RigidObject]) -> None:
    folder.mkdir(parents=True)
    for thing in objects:
        shutil.copyfile(thing.path, folder / thing.path.name)
    (folder / INFO).write_text(json.dumps({thing.id: thing.info for thing in objects}, indent=1))


def write_frame(scene: Path, number: int, frame: Frame) -> Records:
    """Write a frame's images, and return what `write_records` needs."""
    write_jpeg(scene / "rgb" / f"{number:06d}.jpg", frame)
    steps = np.rint(frame.depth * (1000 / DEPTH_SCALE))
    _write_image(scene / "depth" / f"{number:06d}.png", np.where(steps < 2**16, steps, 0).astype(np.uint16))
    for index, fruit in enumerate(frame.fruits):
        for folder, mask in (("mask", fruit.mask), ("mask_visib", fruit.visible_mask)):
            _write_image(scene / folder / f"{number:06d}_{index:06d}.png", mask.view(np.uint8) * np.uint8(255))
    to_camera = np.linalg.inv(frame.camera_pose)
    return {
        "scene_camera.json": {
            "cam_K": frame.camera.matrix.ravel().tolist(),
            "depth_scale": DEPTH_SCALE,
            "cam_R_w2c": to_camera[:3, :3].ravel().tolist(),
            "cam_t_w2c": (to_camera[:3, 3] * 1000).tolist(),
        },
        "scene_gt_info.json": [_visibility(fruit) for fruit in frame.fruits],
        "scene_gt.json": [_pose(fruit) for fruit in frame.fruits],
    }


def write_records(scene: Path, frames: list[Records]) -> None:
    """Finish a scene. `scene_gt.json` appears last and whole, so a reader may take it as the sign of that."""
    for name in frames[0]:
        partial = scene / f"{name}.partial"
        partial.write_text(json.dumps({number: records[name] for number, records in enumerate(frames)}))
        partial.rename(scene / name)


def write_jpeg(path: Path, frame: Frame) -> None:
    _write_image(path, cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, frame.jpeg_quality))


def _write_image(path: Path, image: np.ndarray, options: Iterable[int] = ()) -> None:
    # cv2.imwrite reports a full disk only through its return value; Python raises.
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image, list(options))[1].tobytes())


def _pose(fruit: SeenFruit) -> dict[str, Any]:
    return {
        "obj_id": _OBJECT_IDS.get(fruit.body.label) or int(fruit.body.label),
        "cam_R_m2c": fruit.pose[:3, :3].ravel().tolist(),
        "cam_t_m2c": (fruit.pose[:3, 3] * 1000).tolist(),
        "diameter": fruit.body.diameter * 1000,
        "extents": (fruit.body.extents * 1000).tolist(),
    }


def _visibility(fruit: SeenFruit) -> dict[str, Any]:
    return {
        "bbox_obj": fruit.box,
        "bbox_visib": cv2.boundingRect(fruit.visible_mask.view(np.uint8)),
        "px_count_all": fruit.area,
        "px_count_valid": int(np.count_nonzero(fruit.mask)),
        "px_count_visib": int(np.count_nonzero(fruit.visible_mask)),
        "visib_fract": fruit.visible_share,
    }
