"""What the node says about itself, in its log and on /diagnostics."""

import re
import statistics
import threading
import time
from collections import deque
from collections.abc import Sequence

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from std_msgs.msg import Header

from transpose_ros.perception.estimator import PoseEstimator
from transpose_ros.perception.fruit import Fruit, readiness
from transpose_ros.perception.tracking.tracker import FruitTracker
from transpose_ros.ros.inbox import Inbox
from transpose_ros.ros.messages import key_values
from transpose_ros.ros.subscription import MatchedSubscription

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR

_SILENCE = 3.0  # seconds without input before it is reported; discovery alone can take two
_REPEAT = 30.0  # seconds before the log repeats a line
_MAX_LINES = 10  # within that time, for faults whose wording changes with every frame
_MAX_HOLDUPS = 10  # those of the nearest fruit; fruit_status has all
_MEASURE = re.compile(r"[-+]?\d+\.\d+")


class Health:
    def __init__(
        self, node: Node, estimator: PoseEstimator, inbox: Inbox, images: MatchedSubscription, info_topic: str
    ) -> None:
        self._node, self._estimator, self._inbox = node, estimator, inbox
        self._images, self._info_topic = images, info_topic
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._lock = threading.Lock()  # frames are recorded in one thread and reported in another
        self._logged: dict[str, float] = {}
        self._frame_problems: list[tuple[bytes, str]] = []
        self._seconds: deque[float] = deque(maxlen=100)
        self._processed = self._refused = 0
        self._learnt: dict[str, str] = {}
        self._uncalibrated_since: float | None = None

    def record_frame(self, seconds: float, doubts: Sequence[str]) -> None:
        with self._lock:
            self._processed += 1
            self._seconds.append(seconds)
            self._frame_problems = [(WARN, doubt) for doubt in doubts]
            self._log(self._frame_problems)

    def record_refusal(self, reason: str) -> None:
        with self._lock:
            self._refused += 1
            self._frame_problems = [(ERROR, f"no poses for {self._images.topic}: {reason}")]
            self._log(self._frame_problems)

    def record_tracker(self, tracker: FruitTracker) -> None:
        offset, spread = tracker.stamp_offset
        self._learnt = {
            "stamp offset (ms)": f"{1e3 * offset:.1f}",
            "stamp offset spread (ms)": f"{1e3 * spread:.1f}",
            **{f"{label} diameter (mm)": f"{1e3 * size:.1f}" for label, size in tracker.crop_diameters.items()},
        }

    def warn(self, text: str) -> None:
        """Log something that does not last."""
        with self._lock:
            self._log([(WARN, text)])

    def report(self, fruits: Sequence[Fruit], paused: bool) -> None:
        with self._lock:
            silences = [] if paused else self._silences()
            self._log(silences)
            problems = [(WARN, "paused")] if paused else silences + self._frame_problems
            statuses = [self._input_status(problems), self._model_status(), self._tracker_status(fruits)]
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._publisher.publish(DiagnosticArray(header=header, status=statuses))

    def _silences(self) -> list[tuple[bytes, str]]:
        now, problems = time.monotonic(), []
        no_images = now - self._inbox.last_arrival > _SILENCE
        if no_images:
            problems.append((WARN, f"no images on {self._images.topic}: check the camera and the remapping of 'image'"))
        if self._inbox.info is None and self._inbox.received:
            self._uncalibrated_since = self._uncalibrated_since or now
            if now - self._uncalibrated_since > _SILENCE / 2:
                problems.append((ERROR, f"no camera_info on {self._info_topic}: poses need the camera's calibration"))
        elif self._inbox.info is None and no_images:
            problems.append((WARN, f"no camera_info on {self._info_topic}"))
        return problems

    def _input_status(self, problems: list[tuple[bytes, str]]) -> DiagnosticStatus:
        level, text = (OK, "working") if self._processed else (WARN, "waiting for an image and its camera_info")
        if problems:
            level, text = max(level for level, _ in problems), "; ".join(text for _, text in problems)
        values = {
            "image topic": self._images.topic,
            "camera_info topic": self._info_topic,
            "reliability": self._images.reliability,
            "images received": self._inbox.received,
            "images processed": self._processed,
            "images dropped": self._inbox.dropped,
            "images refused": self._refused,
        }
        return self._status("input", level, text, self._images.topic, values)

    def _model_status(self) -> DiagnosticStatus:
        values = {"device": self._estimator.device}
        if self._seconds:
            values["median time (ms)"] = f"{1e3 * statistics.median(self._seconds):.1f}"
            values["longest time (ms)"] = f"{1e3 * max(self._seconds):.1f}"
        return self._status("model", OK, self._estimator.device_note, self._estimator.device, values)

    def _tracker_status(self, fruits: Sequence[Fruit]) -> DiagnosticStatus:
        ready = sum(fruit.ready for fruit in fruits)
        holdups = {f"fruit {fruit.id}": readiness(fruit) for fruit in fruits[:_MAX_HOLDUPS]}
        values = {"fruit": len(fruits), "ready": ready, **self._learnt, **holdups}
        return self._status("tracker", OK, f"{ready} of {len(fruits)} fruit ready", self._images.topic, values)

    def _status(self, part: str, level: bytes, text: str, hardware: str, values: dict) -> DiagnosticStatus:
        return DiagnosticStatus(
            name=f"{self._node.get_fully_qualified_name().lstrip('/')}: {part}",
            level=level,
            message=text,
            hardware_id=hardware,
            values=key_values(values),
        )

    def _log(self, problems: list[tuple[bytes, str]]) -> None:
        # rclpy throttles by line of code, so one lasting fault would hide every other.
        now = time.monotonic()
        self._logged = {text: then for text, then in self._logged.items() if now - then < _REPEAT}
        for level, text in problems:
            fault = _MEASURE.sub("", text)  # a lag that grows is still the same fault
            if fault in self._logged or len(self._logged) >= _MAX_LINES:
                continue
            self._logged[fault] = now
            if level == ERROR:
                self._node.get_logger().error(text)
            else:
                self._node.get_logger().warning(text)
