"""The real node as a contender in a benchmark: from an image's publication to its poses' arrival."""

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack

from transpose_ros.perception.camera import Camera
from transpose_ros.ros.client import IN_LOCKSTEP, Client, info_message, time_at
from transpose_ros.ros.process import NodeProcess, parameter_arguments


class NodeContender:
    def __init__(self, stack: ExitStack, parameters: Mapping[str, object], camera: Camera, feed: Iterator) -> None:
        """`feed` gives each stamp with an image message and its camera's pose. The node lives as long as `stack`."""
        self._info, self._feed, start = info_message(camera), feed, time.perf_counter()
        self._node = stack.enter_context(NodeProcess([*parameter_arguments(**parameters), *IN_LOCKSTEP]))
        self._client = stack.enter_context(Client(self._node))
        self()
        self._first_pose = time.perf_counter() - start

    def __call__(self) -> None:
        stamp, (image, camera_pose) = next(self._feed)
        self._client.ask(image, self._info, ["fruit_poses"], time_at(stamp), camera_pose)

    def costs(self) -> tuple[float, float]:
        """The seconds from its start to its first poses, and its peak megabytes."""
        return self._first_pose, self._node.peak_memory_mb
