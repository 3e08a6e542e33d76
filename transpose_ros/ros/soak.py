"""Run the real node at 30 Hz for a long time, with fruit coming and going: `python -m transpose_ros.ros.soak`."""

import itertools
import statistics
import time
from collections.abc import Iterator
from typing import Annotated

import numpy as np
import typer
from geometry_msgs.msg import PoseArray
from sensor_msgs.msg import CompressedImage, Image

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.images import read_rgb
from transpose_ros.ros import clip
from transpose_ros.ros.client import (
    WORLD,
    Client,
    NoAnswerError,
    info_message,
    jpeg_message,
    raw_message,
    status_values,
)
from transpose_ros.ros.process import NodeProcess, parameter_arguments
from transpose_ros.ros.transforms import nanoseconds

_RATE = 30  # images a second
_BETWEEN_TREES = 30  # images without fruit, in which the camera drives on
_TREE_SPACING = 1.0  # metres
_WARM_UP = 0.1  # of the whole time
_OUTPUTS = ("fruit_detections", "fruit_markers", "fruit_status", "/tf", "/diagnostics")


def main(
    minutes: Annotated[float, typer.Option(min=0.01)] = 30,
    raw: Annotated[bool, typer.Option(help="Send rgb8, not JPEG.")] = False,
    device: Annotated[str, typer.Option(help="The node's device.")] = "cpu",
) -> None:
    """Print whether the node crashed, its memory after warm-up and at the end, and the age of its outputs."""
    topic = "image" if raw else "image/compressed"
    info, feed = info_message(Camera.from_yaml(clip.CALIBRATION)), _feed(raw)
    ages: list[float] = []  # milliseconds from an image's stamp to its poses' arrival
    inference: list[float] = []
    memory: list[float] = []
    highest_id = 0
    arguments = ["-r", f"image:={topic}", *parameter_arguments(fixed_frame=WORLD, device=device)]
    with NodeProcess(arguments) as node, Client(node, _OUTPUTS, image_topic=topic) as client:

        def note_age(poses: PoseArray) -> None:
            ages.append((time.time_ns() - nanoseconds(poses.header.stamp)) / 1e6)

        client.node.create_subscription(PoseArray, "fruit_poses", note_age, 10)
        try:
            image, pose = next(feed)
            client.ask(image, info, ["fruit_detections"], camera_pose=pose)
            start, count = time.monotonic(), round(60 * minutes * _RATE)
            for number, (image, pose) in enumerate(itertools.islice(feed, count), 1):
                client.send(image, info, camera_pose=pose)
                client.spin_until(start + number / _RATE)
                if not node.running:
                    raise NoAnswerError(node.log)
                if number % _RATE == 0 or number == count:
                    values = status_values(client.wait_for(lambda: client.received["/diagnostics"])[-1])
                    inference += [float(values["median time (ms)"])] if "median time (ms)" in values else []
                    memory.append(node.memory_mb)
                    found = client.received["fruit_detections"][-1].detections
                    highest_id = max([highest_id, *(int(each.id) for each in found)])
        except NoAnswerError as error:
            raise SystemExit(f"crashed: yes\n{error}") from error
        crashed = node.stop() != 0 or "Traceback" in node.log
    warm, usual = memory[int(_WARM_UP * len(memory))], statistics.median(inference)
    growth, (age, worst) = memory[-1] / warm - 1, np.percentile(ages, [50, 99])
    print(f"crashed: {'yes' if crashed else 'no'}")
    print(f"images: {count} sent, {len(ages)} answered, {values['images refused']} refused; {highest_id} fruit tracked")
    print(f"memory: {warm:.1f} MB after warm-up, {memory[-1]:.1f} MB at the end ({growth:+.1%})")
    print(f"inference time: median {usual:.1f} ms")
    print(f"output age: median {age:.1f} ms ({age / usual:.2f} inference times), p99 {worst:.1f} ms")


def _feed(raw: bool) -> Iterator[tuple[Image | CompressedImage, np.ndarray]]:
    """Images and camera poses along an endless row: the clip forwards and backwards at each tree."""
    message = raw_message if raw else jpeg_message
    views = [(message(read_rgb(shot.path)), shot.camera_pose) for shot in clip.shots()]
    bare = message(np.full_like(read_rgb(clip.IMAGES[0]), 120))
    for tree in itertools.count():
        stops = [(float(tree), *view) for view in views + views[::-1]]
        stops += [(tree + step / _BETWEEN_TREES, bare, views[0][1]) for step in range(_BETWEEN_TREES)]
        for place, image, pose in stops:
            along = np.eye(4)
            along[:3, 3] = _TREE_SPACING * place * views[0][1][:3, 0]
            yield image, along @ pose


if __name__ == "__main__":
    typer.run(main)
