"""Send the real node malformed images, camera infos and transforms: `python -m transpose_ros.ros.fuzz`."""

import copy
import itertools
import time
from collections import Counter
from functools import partial
from random import Random
from typing import Annotated, Any

import cv2
import numpy as np
import typer
from builtin_interfaces.msg import Time
from std_srvs.srv import SetBool
from vision_msgs.msg import Detection3DArray

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.images import read_rgb
from transpose_ros.ros import clip, damage
from transpose_ros.ros.client import (
    OUTPUTS,
    WORLD,
    Client,
    NoAnswerError,
    compressed_message,
    info_message,
    jpeg_message,
    raw_message,
    status_values,
    tf_message,
    time_at,
)
from transpose_ros.ros.process import NodeProcess, parameter_arguments

_SIZE = 320, 240  # small enough for Fast DDS's shared memory
_MOST_IN_A_ROW = 9  # malformed messages before a good frame
_RIGHT = 0.01  # metres from where the node put a fruit before any malformed message
_MAX_WAIT = 0.01  # seconds
_WATCHED = ("fruit_detections", "fruit_stems", "fruit_poses", "fruit_markers", "/tf")
# Every fruit gets its second look, or a pose would depend on whose turn it was.
_SETTINGS = parameter_arguments(
    fixed_frame=WORLD, max_wait=_MAX_WAIT, crops=8, threads=1, device="cpu", depth_topic="depth"
)


def main(
    count: Annotated[int, typer.Option(min=1, help="Malformed messages.")] = 10_000,
    seed: Annotated[int, typer.Option(help="The same seed gives the same messages.")] = 0,
) -> None:
    """Half go to a node for raw images and half to one for compressed, rectified images. Fails on any fault."""
    random, tally = Random(seed), Counter[str]()
    for compressed, share in ((False, count - count // 2), (True, count // 2)):
        topic = "image_rect/compressed" if compressed else "image"
        arguments = ["-r", f"image:={topic}", *_SETTINGS]
        arguments += ["-r", "depth:=depth/compressedDepth"] * compressed
        with NodeProcess(arguments) as node, Client(node, ["/diagnostics"], image_topic=topic) as client:
            try:
                tally.update(_Trial(client, compressed, random).run(share))
            except NoAnswerError as error:
                raise SystemExit(str(error)) from error
            tally["crashes"] += node.stop() != 0 or "Traceback" in node.log
    for name, number in tally.items():
        print(f"{name}: {number}")
    if any(tally[name] for name in ("crashes", "messages with NaN", "good frames wrong")):
        raise SystemExit("the node failed the trial")


class _Trial:
    def __init__(self, client: Client, compressed: bool, random: Random) -> None:
        self._client, self._random = client, random
        self._tally = Counter({"malformed messages": 0, "good frames wrong": 0, "messages with NaN": 0})
        self._prefix = client.node.get_namespace().lstrip("/")  # of the fruit's frames
        self._stamps = (time_at(1000 + step / 10) for step in itertools.count())
        self._answers: list[Detection3DArray] = []
        rgb = cv2.resize(read_rgb(clip.IMAGES[0]), _SIZE, interpolation=cv2.INTER_AREA)
        camera = Camera.from_yaml(clip.CALIBRATION).resized(*_SIZE)
        self._info = info_message(camera)
        self._info.p = np.pad(camera.matrix, ((0, 0), (0, 1))).ravel()
        self._image, self._depth = _compressed_pair(rgb) if compressed else _raw_pair(rgb)
        depth_topic = "depth/compressedDepth" if compressed else "depth"
        self._depths = client.node.create_publisher(type(self._depth), depth_topic, 1)
        self._resume = client.node.create_client(SetBool, "pose_node/pause")
        for topic in _WATCHED:
            client.node.create_subscription(OUTPUTS[topic], topic, partial(self._inspect, topic), 10)

    def run(self, count: int) -> Counter[str]:
        self._client.wait_for(self._resume.service_is_ready)
        self._client.wait_for(lambda: self._answers, self._send)
        truth = self._good_frame()
        while left := count - self._tally["malformed messages"]:
            for _ in range(min(left, self._random.randint(1, _MOST_IN_A_ROW))):
                self._send(self._random.choice(("image", "image", "info", "info", "tf", "tf", "depth")))
                self._tally["malformed messages"] += 1
            found = self._good_frame()
            right = (
                len(found) == len(truth) > 0 and np.linalg.norm(found[:, None] - truth, axis=2).min(0).max() < _RIGHT
            )
            self._tally["good frames right" if right else "good frames wrong"] += 1
            if not right:
                print(f"after message {self._tally['malformed messages']}, {found.round(3).tolist()} is wrong")
        reports = self._client.received["/diagnostics"]
        reports.clear()
        counts = status_values(self._client.wait_for(lambda: reports)[-1])
        self._tally.update({name: int(counts[name]) for name in counts if name.startswith("images ")})
        return self._tally

    def _good_frame(self) -> np.ndarray:
        """The positions (N, 3) in its answer. One that has to be sent again is counted."""
        stamps: list[Time] = []
        self._answers.clear()
        answer = self._client.wait_for(
            lambda: next((each for each in self._answers if each.header.stamp in stamps), None),
            lambda: stamps.append(self._send()),
        )
        self._tally["good frames sent again"] += len(stamps) - 1
        points = [each.bbox.center.position for each in answer.detections]
        return np.reshape([(point.x, point.y, point.z) for point in points], (-1, 3))

    def _send(self, spoilt: str = "") -> Time:
        """One moment's messages, with this one of them spoilt."""
        client, stamp = self._client, next(self._stamps)
        parts = {"image": self._image, "info": self._info, "depth": self._depth}
        parts = {name: copy.deepcopy(message) for name, message in parts.items()}
        tf = tf_message(stamp, np.eye(4))
        parts["tf"] = tf.transforms[0]
        for message in parts.values():
            message.header.stamp = copy.copy(stamp)
        if spoilt:
            spoil: Any = {"info": damage.spoil_info, "tf": damage.spoil_transform}.get(spoilt, damage.spoil_image)
            spoil(parts[spoilt], self._random)
        client.tf.publish(tf)
        client.infos.publish(parts["info"])
        self._depths.publish(parts["depth"])
        self._catch_up()
        client.images.publish(parts["image"])
        client.spin_until(time.monotonic() + 1.5 * _MAX_WAIT)  # a refusal has no answer to wait for
        self._catch_up()
        return stamp

    def _catch_up(self) -> None:
        """The node keeps only the newest message. A service answers after those before it, and the frame in hand."""
        self._client.wait_for(self._resume.call_async(SetBool.Request(data=False)).result)

    def _inspect(self, topic: str, message: Any) -> None:
        if topic == "/tf":  # which carries the malformed ones too
            message = [each for each in message.transforms if each.child_frame_id.startswith(self._prefix)]
        self._tally["messages with NaN"] += not _is_finite(message)
        if topic == "fruit_detections":
            self._answers.append(message)


def _raw_pair(rgb: np.ndarray) -> tuple[Any, Any]:
    """The image, and a depth image that is all holes."""
    image, depth = raw_message(rgb), raw_message(np.zeros_like(rgb))
    depth.encoding = "16UC1"
    return image, depth


def _compressed_pair(rgb: np.ndarray) -> tuple[Any, Any]:
    png = cv2.imencode(".png", np.zeros(rgb.shape[:2], np.uint16))[1]
    return jpeg_message(rgb), compressed_message(bytes(12) + png.tobytes(), "16UC1; compressedDepth png")


def _is_finite(value: Any) -> bool:
    if isinstance(value, float | np.ndarray):
        return bool(np.isfinite(value).all())
    if isinstance(value, list):
        return all(map(_is_finite, value))
    fields = value.get_fields_and_field_types() if hasattr(value, "get_fields_and_field_types") else ()
    return all(_is_finite(getattr(value, name)) for name in fields)


if __name__ == "__main__":
    typer.run(main)
