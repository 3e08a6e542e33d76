"""Times the pipeline stage by stage, and other contenders between its frames."""

import itertools
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.pipeline import Pipeline
from transpose_ros.perception.providers import on_cpu, on_gpu

Times = dict[str, list[float]]  # milliseconds, by name
Run = Callable[[], object]

WHOLE = "image to poses"
_WARM_UP = 3  # untimed runs of each contender
_PAUSE = 0.01  # seconds between runs, in which the last one's threads come to rest
_PERIOD = 0.1  # seconds between stamps, as in the demo clip
_COLD_START = """
import sys
from transpose_ros.cli.main import app
app(["detect", *sys.argv[1:]], standalone_mode=False)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


class View(NamedTuple):
    rgb: np.ndarray
    camera_pose: np.ndarray


def endless(views: list[Any]) -> Iterator[tuple[float, Any]]:
    """Stamps and views, forwards and backwards, so that the camera never jumps."""
    return zip(itertools.count(_PERIOD, _PERIOD), itertools.cycle(views + views[::-1]), strict=False)


class Stages:
    """A contender that also notes where each frame's time went."""

    def __init__(self, pipeline: Pipeline, camera: Camera, views: list[View]) -> None:
        self._pipeline, self._camera, self._feed = pipeline, camera, endless(views)
        self._frames: list[dict[str, float]] = []
        estimator = pipeline.estimator
        self._watch("TransPose", estimator.runtime, "run")
        if estimator.second_look:
            self._watch("FusionNet", estimator.second_look.runtime, "run")
        self._watch("letterbox, sightings and crops", estimator, "look")
        self._watch("metres and colours", estimator, "estimate")
        self._watch("tracker", pipeline.tracker, "update")

    def __call__(self) -> None:
        stamp, (rgb, camera_pose) = next(self._feed)
        self._frames.append(defaultdict(float))
        self._pipeline.process(rgb, self._camera, stamp, camera_pose)

    def times(self) -> Times:
        frames = self._frames[_WARM_UP:]
        return {name: [frame[name] for frame in frames] for name in dict.fromkeys(itertools.chain(*frames))}

    def _watch(self, name: str, owner: object, method: str) -> None:
        """Count a method's time, less that of the watched ones that it calls."""
        call = getattr(owner, method)

        def timed(*arguments: Any, **options: Any) -> Any:
            frame = self._frames[-1]
            counted, start = sum(frame.values()), time.perf_counter()
            result = call(*arguments, **options)
            own = 1e3 * (time.perf_counter() - start) - (sum(frame.values()) - counted)
            frame[name] += own
            return result

        setattr(owner, method, timed)


def race(ours: dict[str, Run], peers: dict[str, Run], frames: int, rounds: int) -> Times:
    """All take turns, so that a change in the machine's load meets them all. A peer runs once in each round."""
    runs = ours | peers
    for run, _ in itertools.product(runs.values(), range(_WARM_UP)):
        run()
    times: Times = {name: [] for name in runs}
    for turn in np.array_split(range(frames), min(rounds, frames)):
        for name in [*np.repeat(list(ours), len(turn)), *peers]:
            time.sleep(_PAUSE)
            start = time.perf_counter()
            runs[name]()
            times[name].append(1e3 * (time.perf_counter() - start))
    return times


def peer(path: Path, device: str, threads: int | None) -> Run:
    """Another network alone, on random input, run as ours are."""
    try:
        loaded = on_cpu(path, threads) if device == "cpu" else on_gpu(path, device)
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise InputError(f"{path}: cannot be timed: {error}") from error
    random = np.random.default_rng(0).random
    inputs = {name: random(blank.shape).astype(blank.dtype) for name, blank in loaded.blanks.items()}
    return lambda: loaded.run(inputs)


def cold_start(detect_arguments: Iterable[object]) -> tuple[float, float]:
    """The seconds and peak megabytes of a new process that prints one image's poses."""
    command, start = [sys.executable, "-c", _COLD_START, *map(str, detect_arguments)], time.perf_counter()
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    return time.perf_counter() - start, int(printed.split()[-1]) * 1024 / 1e6
