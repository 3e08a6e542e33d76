"""`transpose bench`"""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Option, echo

from transpose_ros.cli.options import AsJson, Crops, Device, Model, Threads
from transpose_ros.cli.tables import print_tables
from transpose_ros.perception.estimator import CROPS, PoseEstimator
from transpose_ros.ros import clip

_NODE = "pose_node, publish to poses"
_ANY_LENS = 60  # degrees; a lens changes no time


def bench(
    images: Annotated[
        list[Path] | None, Argument(help="Of one size, from a still camera. By default the demo clip, which moves.")
    ] = None,
    peers: Annotated[list[Path] | None, Option("--peer", help="An ONNX file to time too. Can be repeated.")] = None,
    node: Annotated[bool, Option("--node", help="Also time the real node, over DDS on this machine.")] = False,
    frames: Annotated[int, Option(min=1, help="Timed frames.")] = 300,
    rounds: Annotated[int, Option(min=1, help="The frames are split into rounds, and peers run once in each.")] = 20,
    as_json: AsJson = False,
    model: Model = None,
    device: Device = "auto",
    threads: Threads = None,
    crops: Crops = CROPS,
) -> None:
    """Time each stage on this machine, with the memory and the time to start."""
    from transpose_ros import Camera, FruitTracker, Pipeline
    from transpose_ros.evaluation import bench as timing
    from transpose_ros.perception.images import read_rgb

    estimator = PoseEstimator(model, device, threads=threads, crops=crops)
    echo(estimator.device_note, err=True)
    posed = [(path, np.eye(4)) for path in images or ()] or [(shot.path, shot.camera_pose) for shot in clip.shots()]
    views = [timing.View(read_rgb(path), pose) for path, pose in posed]
    camera = Camera.from_fov(_ANY_LENS, *views[0].rgb.shape[1::-1]) if images else Camera.from_yaml(clip.CALIBRATION)
    rivals = {str(path): timing.peer(path, estimator.device, threads) for path in peers or ()}
    chosen = {"model": model, "device": estimator.device, "threads": threads, "crops": crops}
    chosen = {name: value for name, value in chosen.items() if value is not None}

    options = [f"--{name}={value}" for name, value in chosen.items()]
    costs = {"transpose detect": timing.cold_start([f"--fov={_ANY_LENS}", *options, "--", posed[0][0]])}
    ours: dict[str, timing.Run] = {}
    ours[timing.WHOLE] = stages = timing.Stages(Pipeline(estimator, FruitTracker()), camera, views)
    with ExitStack() as stack:
        if node:
            from transpose_ros.ros.client import image_message
            from transpose_ros.ros.latency import NodeContender

            feed = timing.endless([(image_message(path), pose) for path, pose in posed])
            ours[_NODE] = contender = NodeContender(stack, chosen, camera, feed)
        times = timing.race(ours, rivals, frames, rounds)
        if node:
            costs["pose_node"] = contender.costs()

    times = stages.times() | times
    columns = {
        "median": {name: float(np.median(each)) for name, each in times.items()},
        "p99": {name: float(np.percentile(each, 99)) for name, each in times.items()},
    }
    if together := sum(columns["median"][name] for name in rivals):
        columns["share of the peers' sum"] = {name: columns["median"][name] / together for name in ours}
    tables = {
        "milliseconds": columns,
        "a new process": {
            "seconds to the first pose": {name: seconds for name, (seconds, _) in costs.items()},
            "peak memory, MB": {name: memory for name, (_, memory) in costs.items()},
        },
    }
    echo(json.dumps(tables)) if as_json else print_tables(tables)
