"""YCB-Video in its own layout. Of its 21 objects, one is a fruit."""

import zlib
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from transpose_ros.datasets.faults import OnFault, passing_to
from transpose_ros.datasets.labelled import Labelled, Thing, box_of
from transpose_ros.perception.files import reading
from transpose_ros.perception.images import read_image

MARK = "[!.]*-meta.mat"
BANANA = 10
# Measured on YCB's scan of the banana, in metres and the scan's frame. The columns are the axes of a banana's frame.
_AXES = np.array([[-0.9167, 0.2045, 0.3434], [0.3364, -0.0690, 0.9392], [0.2158, 0.9764, -0.0055]])
_CENTRE, _DIAMETER, _EXTENTS = (-0.0027, -0.0007, 0.0006), 0.0689, (0.0763, 0.0378, 0.1966)


def read_ycb_video(folder: Path, on_fault: OnFault) -> list[Labelled]:
    frames = []
    for path in sorted(folder.rglob(MARK)):
        with passing_to(on_fault):
            frames.append(_frame(path))
    return frames


def as_banana(thing: Thing, rotation: np.ndarray, centre: Any) -> Thing:
    """From the pose of the scan, whose centroid is at `centre`."""
    return thing._replace(
        name="banana",
        position=thing.position + rotation @ centre,
        rotation=rotation @ _AXES,
        diameter=_DIAMETER,
        extents=_EXTENTS,
    )


def _frame(path: Path) -> Labelled:
    colour, depth, label = (
        Path(f"{str(path).removesuffix('meta.mat')}{kind}.png") for kind in ("color", "depth", "label")
    )
    with reading(path, "a YCB-Video frame"):
        try:
            meta = loadmat(str(path), variable_names=["cls_indexes", "poses", "intrinsic_matrix", "factor_depth"])
        except (MatReadError, zlib.error) as error:
            raise ValueError(error) from error
        things = []
        for pose in np.atleast_3d(meta["poses"]).transpose(2, 0, 1)[meta["cls_indexes"].ravel() == BANANA]:
            shown = read_image(label, cv2.IMREAD_GRAYSCALE) == BANANA
            box = box_of(*cv2.boundingRect(shown.view(np.uint8)))
            things.append(as_banana(Thing("", box, position=pose[:, 3], mask=(label, BANANA)), pose[:, :3], _CENTRE))
        return Labelled(colour, tuple(things), meta["intrinsic_matrix"], depth, 1 / meta["factor_depth"].item())
