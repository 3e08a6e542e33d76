"""Whether a model loads, finds the demo clip's fruit where they are, and gives the same on a GPU."""

import statistics
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from transpose_ros.doctor.finding import Finding
from transpose_ros.perception.camera import Camera
from transpose_ros.perception.errors import DeviceError, ModelError
from transpose_ros.perception.estimator import PoseEstimator
from transpose_ros.perception.images import read_rgb
from transpose_ros.ros import clip
from transpose_ros.ros.advice import on_time

_EVERY, _RUNS = 8, 15
_NEAR_TRUTH = 0.25  # of the range; one view leaves about 13%
_NEAR_CPU = 0.03  # of the range; 8-bit rounding alone moves a fruit by about 1%
_MOST_FRUIT = 0.8  # the rest may be hidden, or have scores at the threshold


def check_model(model: Path | None, device: str, threads: int | None) -> Iterator[Finding]:
    try:
        on_cpu = estimator = PoseEstimator(model, "cpu", threads=threads)
    except ModelError as error:
        yield Finding("fault", "model", str(error))
        return
    camera, shots = Camera.from_yaml(clip.CALIBRATION), clip.shots()[::_EVERY]
    images = [read_rgb(shot.path) for shot in shots]

    def positions(estimator: PoseEstimator) -> list[np.ndarray]:
        return [np.reshape([fruit.position for fruit in estimator.estimate(rgb, camera)], (-1, 3)) for rgb in images]

    found = positions(on_cpu)
    truths = [(shot.centres - shot.camera_pose[:3, 3]) @ shot.camera_pose[:3, :3] for shot in shots]
    if (share := _share_near(found, truths, _NEAR_TRUTH)) >= _MOST_FRUIT:
        yield Finding("ok", "model", f"it finds {sum(map(len, found))} fruit in the demo clip, {share:.0%} in place")
    else:
        cure = "export or install it again"
        yield Finding("fault", "model", f"it finds no apples in the demo clip, or misplaces them: {cure}")

    try:
        estimator = on_cpu if device == "cpu" else PoseEstimator(model, device, threads=threads)
    except DeviceError as error:
        yield Finding("fault", "device", str(error))
    else:
        yield Finding(
            "warning" if device == "auto" and estimator.device == "cpu" else "ok", "device", estimator.device_note
        )
    if estimator.device != "cpu":
        on_gpu = positions(estimator)
        share = min(_share_near(on_gpu, found, _NEAR_CPU), _share_near(found, on_gpu, _NEAR_CPU))
        text = f"{share:.0%} of its poses agree with the CPU's"
        cure = "set device to cpu, and update the driver and ONNX Runtime"
        yield Finding("ok", "device", text) if share >= _MOST_FRUIT else Finding("fault", "device", f"{text}: {cure}")

    seconds = statistics.median(timeit.repeat(lambda: estimator.estimate(images[0], camera), number=1, repeat=_RUNS))
    slow = on_time(seconds, 0, estimator.device)
    yield Finding("warning" if slow else "ok", "speed", slow or f"a 640x480 image takes {1e3 * seconds:.1f} ms")


def _share_near(positions: list[np.ndarray], others: list[np.ndarray], tolerance: float) -> float:
    """Of the positions in all images, those with one of the same image's others within this share of their range."""
    near = [
        cdist(ours, theirs).min(axis=1, initial=np.inf) < tolerance * np.linalg.norm(ours, axis=1)
        for ours, theirs in zip(positions, others, strict=True)
    ]
    return float(np.concatenate(near).sum() / max(sum(map(len, near)), 1))
