"""pose_node: images in, poses of fruit out."""

import math
import threading
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from transpose_ros.perception.drawing import annotate
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.estimator import PoseEstimator
from transpose_ros.perception.fruit import Fruit
from transpose_ros.perception.mask import GripperMask
from transpose_ros.perception.pipeline import Pipeline
from transpose_ros.perception.tracking.tracker import FruitTracker
from transpose_ros.ros import stereo
from transpose_ros.ros.health import Health
from transpose_ros.ros.inputs import Inputs
from transpose_ros.ros.listener import TransformListener
from transpose_ros.ros.log import WARN, Problem, ThrottledLog
from transpose_ros.ros.outputs import Outputs, held_up
from transpose_ros.ros.parameters import AUTO, Parameters
from transpose_ros.ros.services import offer_services
from transpose_ros.ros.shots import Shot, ShotReader

_NO_NEW_IMAGE = "no image with a new stamp has come"


class PoseNode(Node):
    """An executor fills the inbox while another thread calls `step`, so a slow model stalls no subscription."""

    def __init__(self, parameter_files: Sequence[Path] = ()) -> None:
        super().__init__("pose_node")
        self._settings = settings = Parameters(self)
        mask = GripperMask.read(path) if (path := settings.get("gripper_mask")) else None
        estimator = PoseEstimator(
            model=settings.get("model"),
            device=settings.get("device", AUTO),
            threads=settings.get("threads"),
            crops=int(settings.number("crops")),
        )
        settings.complete([each.name for each in estimator.manifest.species], parameter_files)
        self._pipeline = Pipeline(estimator, FruitTracker(), mask)
        fixed_frame = settings.get("fixed_frame")
        self._outputs = Outputs(self, hears_tf=bool(fixed_frame))
        # Held from the network's run to the last result, so that none contradicts a service that has answered.
        self._lock = threading.Lock()
        self._paused = False
        self._fresh_until = math.inf  # on the steady clock

        self._log = ThrottledLog(self.get_logger())
        listener = TransformListener(self, fixed_frame, self._log) if fixed_frame else None
        self._inputs = Inputs(self, settings)
        self._health = Health(self, self._log, settings, estimator, self._inputs)
        self._reader = ShotReader(self._inputs, settings, listener, self._health.refusing, self._start_afresh)
        offer_services(self, self.reset, self.pause, self.skip)
        # A steady clock, so that a paused simulation still gets its diagnostics.
        self.create_timer(1.0, self._look_around, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self.get_logger().info(f"ready for {', '.join(each.topic for each in self._inputs.subscriptions)}")

    def step(self, timeout: float) -> None:
        """Process the newest image, waiting up to `timeout` seconds for one."""
        fresh_for = self._fresh_until - time.monotonic()
        image = self._inputs.inbox.take(min(timeout, fresh_for) if fresh_for > 0 else timeout)
        if image is None:
            if time.monotonic() >= self._fresh_until:
                self.withdraw(_NO_NEW_IMAGE)
        elif self._paused:
            self._health.record_pause()
        else:
            try:
                self._process(image)
            except InputError:  # which `Health.refusing` has reported
                self.withdraw("the last image was refused")

    def withdraw(self, holdup: str) -> None:
        with self._lock:
            self._outputs.withdraw(holdup)

    def reset(self) -> None:
        with self._lock:
            self._pipeline.tracker.reset()
            self._outputs.withdraw("the tracks were reset")

    def pause(self, paused: bool) -> None:
        with self._lock:
            self._paused = paused
            if paused:
                self._outputs.withdraw("the node is paused")

    def skip(self, fruit_id: int) -> bool:
        with self._lock:
            self._outputs.withdraw("skipped", fruit_id)
            return self._pipeline.tracker.skip(fruit_id)

    def _process(self, image: Image | CompressedImage) -> None:
        start, settings = time.perf_counter(), self._settings
        self._health.record_stamp(image.header.stamp)
        shot = self._reader.read(image)
        header = Header(stamp=shot.header.stamp, frame_id=settings.get("fixed_frame", shot.header.frame_id))
        with self._lock:
            if self._paused:
                return self._health.record_pause()
            with self._health.refusing("tracking"):
                fruits = self._find_fruit(shot)
            if self._outputs.header is None or header.stamp != self._outputs.header.stamp:
                self._fresh_until = time.monotonic() + settings.number("ready_timeout")
            elif time.monotonic() >= self._fresh_until:  # a frozen driver repeats its last image
                fruits = held_up(fruits, _NO_NEW_IMAGE)
                shot.doubts.append(
                    "images repeat one stamp, so no fruit is ready: restart the driver, or have it stamp them"
                )
            self._outputs.publish(header, fruits, settings.get("tf_prefix", self.get_namespace()))
            self._health.record_tracker(self._pipeline.tracker)
        viewpoint = shot.mount if shot.camera_pose is None else shot.camera_pose
        self._outputs.publish_picture(shot.header, lambda: annotate(shot.rgb, fruits, shot.camera, viewpoint))
        self._health.record_frame(time.perf_counter() - start, shot.waited, shot.doubts)

    def _find_fruit(self, shot: Shot) -> list[Fruit]:
        pipeline, settings = self._pipeline, self._settings
        pipeline.estimator.min_score = settings.get("min_score", pipeline.estimator.manifest.min_score)
        pipeline.tracker.settings, pipeline.wanted = settings.choices()
        fruits = pipeline.process(shot.rgb, shot.camera, shot.stamp_ns / 1e9, shot.camera_pose, shot.depth)
        if pipeline.restart:
            self._note_restart(pipeline.restart)
        if not all(np.isfinite(np.r_[f.position, f.orientation, f.size, f.covariance.ravel()]).all() for f in fruits):
            pipeline.tracker.reset()
            raise InputError("a pose came out as NaN or infinity, so the tracks were reset: check TF and calibration")
        return stereo.moved(fruits, shot.mount) if shot.camera_pose is None and shot.mount is not None else fruits

    def _start_afresh(self, reason: str) -> None:
        self._note_restart(reason)
        self.reset()

    def _note_restart(self, reason: str) -> None:
        self._log.write("restarts", Problem(WARN, f"{reason}: starting afresh"))

    def _look_around(self) -> None:
        self._inputs.match()
        self._health.report(self._outputs.fruits, self._paused)
