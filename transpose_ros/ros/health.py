"""What the node says about itself, in its log and on /diagnostics."""

import statistics
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from std_msgs.msg import Header

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.estimator import PoseEstimator
from transpose_ros.perception.fruit import Fruit, readiness
from transpose_ros.perception.tracking.tracker import FruitTracker
from transpose_ros.ros import advice
from transpose_ros.ros.inputs import Inputs
from transpose_ros.ros.log import ERROR, OK, WARN, Problem, ThrottledLog, shortened
from transpose_ros.ros.messages import key_values
from transpose_ros.ros.parameters import Parameters
from transpose_ros.ros.transforms import nanoseconds

REFUSALS = ("image", "calibration", "TF", "tracking")

_MAX_HOLDUPS = 10  # those of the nearest fruit; fruit_status has all
_LEAST_TIMED = 5  # images, before one slow start counts as a pace


class Health:
    def __init__(
        self, node: Node, log: ThrottledLog, settings: Parameters, estimator: PoseEstimator, inputs: Inputs
    ) -> None:
        self._node, self._log, self._settings, self._estimator, self._inputs = node, log, settings, estimator, inputs
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._lock = threading.Lock()  # frames are recorded in one thread and reported in another
        self._frame_problems: list[Problem] = []
        self._seconds: deque[tuple[float, float]] = deque(maxlen=100)  # of work, and of waiting
        self._counts: Counter[str] = Counter()
        self._last_refusal = ""
        self._age: float | None = None
        self._offset = 0.0, 0.0
        self._diameters: dict[str, float] = {}
        self._unsound, self._unsound_at = 0, -float("inf")
        self._fallback: list[Problem] = []
        if estimator.device == "cpu" and settings.get("device") is None:
            cure = "Run `transpose doctor` to get a GPU going, or set device to cpu"
            self._fallback.append(Problem(WARN, f"{estimator.device_note}. {cure}"))
            log.write("advice", *self._fallback)
        else:
            node.get_logger().info(estimator.device_note)

    @contextmanager
    def refusing(self, cause: str) -> Iterator[None]:
        """Count and report an InputError as an image refused for this one of REFUSALS, and pass it on."""
        try:
            yield
        except InputError as error:
            problem = Problem(ERROR, shortened(f"no poses for {self._inputs.images.topic}: {error}"))
            with self._lock:
                self._counts[cause] += 1
                self._frame_problems, self._last_refusal = [problem], shortened(str(error))
            self._log.write(cause, problem)
            raise

    def record_pause(self) -> None:
        with self._lock:
            self._counts["paused"] += 1

    def record_stamp(self, stamp: Time) -> None:
        self._age = (self._node.get_clock().now().nanoseconds - nanoseconds(stamp)) / 1e9

    def record_frame(self, seconds: float, waited: float, doubts: Sequence[str]) -> None:
        problems = [Problem(WARN, shortened(doubt)) for doubt in doubts]
        with self._lock:
            self._counts["processed"] += 1
            self._seconds.append((seconds - waited, waited))
            self._frame_problems = problems
            if self._estimator.unsound > self._unsound:
                self._unsound, self._unsound_at = self._estimator.unsound, self._counts["processed"]
        self._log.write("doubts", *problems)

    def record_tracker(self, tracker: FruitTracker) -> None:
        self._offset, self._diameters = tracker.stamp_offset, tracker.crop_diameters

    def report(self, fruits: Sequence[Fruit], paused: bool) -> None:
        now = self._node.get_clock().now()
        silences = [Problem(WARN, "paused")] if paused else self._inputs.silences(time.monotonic())
        if not paused:
            self._log.write("silences", *silences)
        with self._lock:
            statuses = [
                self._input_status(silences if paused else silences + self._frame_problems),
                self._model_status(),
                self._tracker_status(fruits),
                self._setup_status(now.nanoseconds / 1e9),
            ]
        self._publisher.publish(DiagnosticArray(header=Header(stamp=now.to_msg()), status=statuses))

    def _input_status(self, problems: list[Problem]) -> DiagnosticStatus:
        inputs, inbox, counts = self._inputs, self._inputs.inbox, self._counts
        if not problems and not counts["processed"]:
            problems = [Problem(WARN, "waiting for an image and its camera_info")]
        values = {
            "image topic": inputs.images.topic,
            "camera_info topic": inputs.infos.topic,
            "reliability": inputs.images.reliability,
            "images received": inbox.received,
            "images processed": counts["processed"],
            "images dropped": inbox.dropped + counts["paused"],
            "dropped for a newer image": inbox.dropped - inbox.uncalibrated,
            "dropped for want of camera_info": inbox.uncalibrated,
            "dropped while paused": counts["paused"],
            "images refused": sum(counts[cause] for cause in REFUSALS),
            **{f"refused for {cause}": counts[cause] for cause in REFUSALS},
            "last refusal": self._last_refusal,
        }
        return self._status("input", problems, "working", values)

    def _model_status(self) -> DiagnosticStatus:
        device, note = self._estimator.device, self._estimator.device_note
        values: dict[str, object] = {"device": device, "unsound outputs dropped": self._unsound}
        warnings: list[str | None] = []
        if self._seconds:
            totals = [sum(each) for each in self._seconds]
            values["median time (ms)"] = f"{1e3 * statistics.median(totals):.1f}"
            values["longest time (ms)"] = f"{1e3 * max(totals):.1f}"
        if len(self._seconds) >= _LEAST_TIMED:
            working, waiting = map(statistics.median, zip(*self._seconds, strict=True))
            warnings.append(advice.on_time(working, waiting, device))
        if self._counts["processed"] - self._unsound_at <= len(self._seconds):
            warnings.append("a network gave NaN or a zero rotation, so fruit were dropped: run `transpose doctor`")
        return self._status("model", self._fallback + self._warned(warnings), note, values, device)

    def _tracker_status(self, fruits: Sequence[Fruit]) -> DiagnosticStatus:
        ready, (offset, spread) = sum(fruit.ready for fruit in fruits), self._offset
        values = {
            "fruit": len(fruits),
            "ready": ready,
            "stamp offset (ms)": f"{1e3 * offset:.1f}",
            "stamp offset spread (ms)": f"{1e3 * spread:.1f}",
            **{f"{label} diameter (mm)": f"{1e3 * size:.1f}" for label, size in self._diameters.items()},
            **{f"fruit {fruit.id}": readiness(fruit) for fruit in fruits[:_MAX_HOLDUPS]},
        }
        problems = self._warned([advice.on_stamp_offset(offset, spread)])
        return self._status("tracker", problems, f"{ready} of {len(fruits)} fruit ready", values)

    def _setup_status(self, now: float) -> DiagnosticStatus:
        sim_time = self._node.get_parameter("use_sim_time").value
        problems = self._warned([advice.on_clock(now, self._age, sim_time)] if self._age is not None else [])
        values = {} if self._age is None else {"image age (ms)": f"{1e3 * self._age:.1f}"}
        # These were logged at the start.
        problems += [Problem(WARN, text) for text in self._settings.ignored]
        return self._status("setup", problems, "no fault found", values)

    def _warned(self, warnings: list[str | None]) -> list[Problem]:
        problems = [Problem(WARN, text) for text in warnings if text]
        self._log.write("advice", *problems)
        return problems

    def _status(
        self, part: str, problems: list[Problem], otherwise: str, values: dict, hardware: str | None = None
    ) -> DiagnosticStatus:
        return DiagnosticStatus(
            name=f"{self._node.get_fully_qualified_name().lstrip('/')}: {part}",
            level=max((problem.level for problem in problems), default=OK),
            message="; ".join(problem.text for problem in problems) or otherwise,
            hardware_id=hardware or self._inputs.images.topic,
            values=key_values(values),
        )
