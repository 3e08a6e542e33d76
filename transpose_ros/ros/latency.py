"""Time the real node from an image's publication to its poses' arrival: `python -m transpose_ros.ros.latency`."""

import itertools
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from builtin_interfaces.msg import Time
from sensor_msgs.msg import Image

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.errors import InputError
from transpose_ros.ros import clip
from transpose_ros.ros.client import IN_LOCKSTEP, Client, NoAnswerError, image_message, info_message, time_at
from transpose_ros.ros.process import NodeProcess

_NODE = "pose_node, publish to poses"
_WARM_UP = 3  # untimed runs of each contender
_PAUSE = 0.01  # seconds between runs, in which the last one's threads come to rest
_PERIOD = 0.1  # seconds between stamps, as in the clip
_PEER_TYPES = {"tensor(float)": np.float32, "tensor(uint8)": np.uint8}


def main(
    images: Annotated[
        list[Path] | None, typer.Argument(help="Of a still camera. Default: the demo clip, which moves.")
    ] = None,
    camera: Annotated[Path, typer.Option(help="The images' calibration.", show_default=False)] = clip.CALIBRATION,
    frames: Annotated[int, typer.Option(min=1, help="Timed frames.")] = 300,
    rounds: Annotated[int, typer.Option(min=1, help="The frames are split into rounds; peers run once in each.")] = 20,
    peer: Annotated[list[Path] | None, typer.Option(exists=True, help="An ONNX file to time on the CPU.")] = None,
    threads: Annotated[int, typer.Option(min=1, help="For the node and the peers alike.")] = 2,
    device: Annotated[str, typer.Option(help="The node's device.")] = "cpu",
    model: Annotated[Path | None, typer.Option(help="The node's model folder.")] = None,
) -> None:
    """Print the node's latency and peak memory. A peer's time is that of its network alone, on random input."""
    arguments = ["-p", f"threads:={threads}", "-p", f"device:={device}", *(["-p", f"model:={model}"] if model else [])]
    try:
        info = info_message(Camera.from_yaml(camera))
        feed = _feed(images)
        peers = {str(path): _load_peer(path, threads) for path in peer or ()}
        with NodeProcess([*arguments, *IN_LOCKSTEP]) as node, Client(node) as client:

            def ask() -> None:
                image, stamp, camera_pose = next(feed)
                client.ask(image, info, ["fruit_poses"], stamp, camera_pose)

            times = _measure(ask, peers, frames, rounds)
            memory = node.peak_memory_mb
    except (InputError, NoAnswerError) as error:
        raise SystemExit(str(error)) from error
    for name, taken in times.items():
        median, p99 = np.percentile(taken, [50, 99])
        print(f"{name}: median {median:.1f} ms, p99 {p99:.1f} ms, {len(taken)} runs")
    print(f"pose_node, peak memory: {memory:.0f} MB")


def _feed(paths: list[Path] | None) -> Iterator[tuple[Image, Time, np.ndarray]]:
    """Images with their stamps and poses, forwards and backwards without end, so that the camera never jumps."""
    posed = [(path, np.eye(4)) for path in paths] if paths else [(shot.path, shot.camera_pose) for shot in clip.shots()]
    views = [(image_message(path), pose) for path, pose in posed]
    endless = enumerate(itertools.cycle(views + views[::-1]))
    return ((image, time_at(number * _PERIOD), pose) for number, (image, pose) in endless)


def _measure(
    node: Callable[[], object], peers: dict[str, Callable[[], object]], frames: int, rounds: int
) -> dict[str, list[float]]:
    """Milliseconds for each contender. They take turns, so that a change in the machine's load meets them all."""
    runs = {_NODE: node, **peers}
    for run, _ in itertools.product(runs.values(), range(_WARM_UP)):
        run()
    times: dict[str, list[float]] = {name: [] for name in runs}
    for turn in np.array_split([_NODE] * frames, rounds):
        for name in [*turn, *peers]:
            time.sleep(_PAUSE)
            start = time.perf_counter()
            runs[name]()
            times[name].append(1e3 * (time.perf_counter() - start))
    return times


def _load_peer(path: Path, threads: int) -> Callable[[], object]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Threads that spin on after a run would take cores from the next contender.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    inputs = session.get_inputs()
    if any(entry.type not in _PEER_TYPES or not all(isinstance(n, int) for n in entry.shape) for entry in inputs):
        raise InputError(f"{path}: a peer's inputs must be float32 or uint8, and of fixed shape")
    random = np.random.default_rng(0).random
    feed = {entry.name: random(entry.shape).astype(_PEER_TYPES[entry.type]) for entry in inputs}
    return lambda: session.run(None, feed)


if __name__ == "__main__":
    typer.run(main)
