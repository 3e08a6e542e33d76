"""A clip in which the camera slides past apples on a tree, for trying the tracker."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import yaml

from transpose_ros.perception.camera import Camera
from transpose_ros.scenes import textures
from transpose_ros.scenes.assets import Assets
from transpose_ros.scenes.bop import write_jpeg
from transpose_ros.scenes.compose import aim
from transpose_ros.scenes.dataset import Series, make_empty_folder
from transpose_ros.scenes.frames import Frame, photograph
from transpose_ros.scenes.fruit import Variety
from transpose_ros.scenes.grids import unit
from transpose_ros.scenes.orchard import orchard
from transpose_ros.scenes.peel import peel
from transpose_ros.scenes.scene import Light, Scene, rigid
from transpose_ros.scenes.sensor import Sensor
from transpose_ros.scenes.shading import Stage
from transpose_ros.scenes.shapes import species_named

TRAVEL = 0.165  # metres from the first frame to the last
_DISTANCE = 0.5
_APPLES = 5
_DAYLIGHT = Light(
    sun_direction=unit((-0.6, 0.5, 0.7)),
    sun=np.array([0.8, 0.76, 0.68]),
    softness=0.06,
    window_direction=unit((-1, -0.3, 0.4)),
    window=0.25,
    sky=np.array([0.6, 0.63, 0.68]),
    ground=np.array([0.27, 0.29, 0.2]),
)


def sweep_frames(seed: int, count: int, size: tuple[int, int], assets: Assets) -> Iterator[Frame]:
    """Frames of one still tree, from evenly spaced places, left to right."""
    rng = np.random.default_rng(seed)
    width, height = size
    focal = 615 * width / 640
    view = aim(Camera(focal, focal, width / 2, height / 2, width, height), _DISTANCE, pitch=0, roll=0)
    apple = species_named("apple")
    skin = peel(rng, apple.name, True, assets.peel.get(apple.name, []))
    variety = Variety(apple, [skin], True, view.pixels_across(apple.diameter))
    surfaces = orchard(rng, view, variety, _APPLES, assets, in_the_open=True)
    stage = Stage(Scene(surfaces, _DAYLIGHT, textures.far_foliage(rng, (height, width), assets.twigs), view))
    for offset in np.linspace(-TRAVEL / 2, TRAVEL / 2, count):
        yield photograph(stage, view.camera, view.pose @ rigid(np.eye(3), (offset, 0, 0)), Sensor(), rng)


def render_sweep(series: Series, frames: int, on_frame: Callable[[], object] = lambda: None) -> None:
    """Write numbered JPEGs, `camera.yaml` and `truth.json`."""
    assets = series.load_assets()
    make_empty_folder(series.out)
    truth = []
    for number, frame in enumerate(sweep_frames(series.seed, frames, series.size, assets)):
        name = f"{number:03d}.jpg"
        write_jpeg(series.out / name, frame)
        truth.append(json.dumps({"image": name, **_truth(frame)}))
        on_frame()
    calibration = yaml.safe_dump(_calibration(frame.camera), sort_keys=False, default_flow_style=None, width=120)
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
        "camera_name": "sweep",
        "camera_matrix": matrix(camera.matrix),
        "distortion_model": "plumb_bob",
        "distortion_coefficients": matrix(np.zeros((1, 5))),
        "rectification_matrix": matrix(np.eye(3)),
        "projection_matrix": matrix(camera.matrix @ np.eye(3, 4)),
    }
