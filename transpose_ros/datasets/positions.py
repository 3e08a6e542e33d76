"""`frames.json`: photos from a calibrated camera, with each fruit's box and measured position."""

from pathlib import Path, PureWindowsPath

import numpy as np

from transpose_ros.datasets.labelled import Labelled, Thing, finite, is_true, matrix_of


def is_positions(path: Path, content: object) -> bool:
    return path.name == "frames.json"


def read_positions(path: Path, frames: list[dict]) -> list[Labelled]:
    return [
        Labelled(
            path.parent / PureWindowsPath(frame["image"]).as_posix(),
            tuple(map(_fruit, frame["fruits"])),
            matrix_of(*finite(frame, "K", 4)),
            path.parent / PureWindowsPath(frame["depth"]).as_posix() if frame.get("depth") else None,
            complete=is_true(frame.get("labels_exhaustive", True)),
        )
        for frame in frames
    ]


def _fruit(fields: dict) -> Thing:
    box, position = finite(fields, "box_xyxy", 4), finite(fields, "centre_m", 3)
    return Thing(str(fields["class"]), box, position=position, diameter=float(fields.get("diameter_m") or np.nan))
