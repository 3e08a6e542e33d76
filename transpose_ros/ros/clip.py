"""The rendered clip that comes with the package."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

FOLDER = Path(__file__).resolve().parents[1] / "demo_clip"
IMAGES = sorted(FOLDER.glob("*.jpg"))
CALIBRATION = FOLDER / "camera.yaml"
TRUTH = FOLDER / "truth.json"


class Shot(NamedTuple):
    path: Path
    stamp: float  # seconds
    camera_pose: np.ndarray  # 4x4, the optical frame in the world
    centres: np.ndarray  # (N, 3), the truth about the fruit in view, in the world


def shots() -> list[Shot]:
    found = []
    for entry in json.loads(TRUTH.read_text()):
        pose = np.array(entry["camera_pose"])
        seen = np.reshape([fruit["position"] for fruit in entry["fruits"]], (-1, 3))
        found.append(Shot(FOLDER / entry["image"], entry["stamp"], pose, seen @ pose[:3, :3].T + pose[:3, 3]))
    return found
