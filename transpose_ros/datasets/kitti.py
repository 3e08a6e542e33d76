"""KITTI's depth maps: its own `val_selection_cropped`, or a list of files as Metric3D keeps one."""

from pathlib import Path

import numpy as np

from transpose_ros.datasets.faults import OnFault, passing_to
from transpose_ros.datasets.labelled import Labelled, matrix_of
from transpose_ros.perception.files import read_text, reading

MARK = "groundtruth_depth/[!.]*.png"
_STEPS_PER_METRE = 256


def read_kitti(folder: Path, on_fault: OnFault) -> list[Labelled]:
    frames = []
    for depth in sorted(folder.rglob(MARK)):
        image = depth.parents[1] / "image" / depth.name.replace("groundtruth_depth", "image")
        intrinsics = depth.parents[1] / "intrinsics" / image.with_suffix(".txt").name
        with passing_to(on_fault), reading(intrinsics, "a camera matrix"):
            matrix = np.array(read_text(intrinsics).split(), float).reshape(3, 3)
            frames.append(Labelled(image, (), matrix, depth, 1 / _STEPS_PER_METRE))
    return frames


def is_depth_list(path: Path, content: object) -> bool:
    return isinstance(content, dict) and "files" in content and "annotations" in path.name


def read_depth_list(path: Path, listed: dict) -> list[Labelled]:
    return [
        Labelled(
            path.parent / each["rgb"],
            (),
            matrix_of(*each["cam_in"]),
            path.parent / each["depth"],
            1 / each.get("depth_scale", _STEPS_PER_METRE),
        )
        for each in listed["files"]
    ]
