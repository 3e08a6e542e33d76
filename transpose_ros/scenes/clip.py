"""A clip in which the camera goes to an apple on a tree, for trying the tracker."""

import json
from typing import Any

import numpy as np
import yaml

from transpose_ros.perception.camera import Camera
from transpose_ros.scenes import moves
from transpose_ros.scenes.bop import write_jpeg
from transpose_ros.scenes.dataset import Progress, Series, make_empty_folder
from transpose_ros.scenes.frames import Frame, photograph
from transpose_ros.scenes.sensor import Sensor
from transpose_ros.scenes.tree import random_tree

_DISTANCE = 0.5


def render_clip(series: Series, frames: int, progress: Progress = iter) -> None:
    """Write numbered JPEGs at even times through one pick, `camera.yaml` and `truth.json`."""
    assets, rng = series.load_assets(), np.random.default_rng(series.seed)
    make_empty_folder(series.out)
    stage = random_tree(rng, assets, distance=_DISTANCE, in_the_open=True, size=series.size)
    home = stage.scene.home
    centres = np.array([surface.fruit.pose[:3, 3] for surface in stage.scene.surfaces if surface.fruit])
    move = moves.pick(home.pose, centres[home.depth_of(centres).argmin()])
    truth = []
    for number, stamp in enumerate(progress(np.linspace(0, move.seconds, frames))):
        name, frame = f"{number:03d}.jpg", photograph(stage, home.camera, move.at(stamp), Sensor(), rng)
        write_jpeg(series.out / name, frame)
        truth.append(json.dumps({"image": name, "stamp": round(stamp, 6), **_truth(frame)}))
    calibration = yaml.safe_dump(_calibration(home.camera), sort_keys=False, default_flow_style=None, width=120)
    (series.out / "camera.yaml").write_text(calibration)
    (series.out / "truth.json").write_text("[\n" + ",\n".join(truth) + "\n]\n")


def _truth(frame: Frame) -> dict[str, Any]:
    fruits = [
        {
            "label": fruit.body.label,
            "position": fruit.pose[:3, 3].round(6).tolist(),
            "diameter": round(fruit.body.diameter, 6),
            "visible": round(fruit.visible_share, 3),
        }
        for fruit in frame.fruits
    ]
    return {"camera_pose": frame.camera_pose.round(6).tolist(), "fruits": fruits}


def _calibration(camera: Camera) -> dict[str, Any]:
    """In the format of ROS's camera_calibration."""

    def matrix(values: np.ndarray) -> dict[str, Any]:
        return {"rows": len(values), "cols": len(values[0]), "data": values.ravel().tolist()}

    return {
        "image_width": camera.width,
        "image_height": camera.height,
        "camera_name": "clip",
        "camera_matrix": matrix(camera.matrix),
        "distortion_model": "plumb_bob",
        "distortion_coefficients": matrix(np.zeros((1, 5))),
        "rectification_matrix": matrix(np.eye(3)),
        "projection_matrix": matrix(camera.matrix @ np.eye(3, 4)),
    }
