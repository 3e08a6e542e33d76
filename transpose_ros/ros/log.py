"""A log that a lasting fault cannot flood."""

import re
import threading
import time
from collections import Counter
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.impl.rcutils_logger import RcutilsLogger

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR

_REPEAT = 30.0  # seconds before the log repeats a line
_MOST_LINES = 10  # of one subject within that time, for faults whose wording changes with every frame
_LONGEST = 1000  # characters; a message's own strings are quoted, and may be of any length
_MEASURE = re.compile(r"[-+]?\d+\.\d+")


class Problem(NamedTuple):
    level: bytes
    text: str


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST // 2]} ... {text[-_LONGEST // 2 :]}"


class ThrottledLog:
    """rclpy throttles by line of code, so one lasting fault would hide every other. Thread-safe."""

    def __init__(self, logger: RcutilsLogger) -> None:
        self._logger, self._lock = logger, threading.Lock()
        self._logged: dict[tuple[str, str], float] = {}

    def write(self, subject: str, *problems: Problem) -> None:
        for level, text in problems:
            if not self._is_due(subject, line := shortened(text)):
                continue
            if level == ERROR:
                self._logger.error(line)
            else:
                self._logger.warning(line)

    def _is_due(self, subject: str, line: str) -> bool:
        now, fault = time.monotonic(), (subject, _MEASURE.sub("", line))  # a lag that grows is still the same fault
        with self._lock:
            self._logged = {each: then for each, then in self._logged.items() if now - then < _REPEAT}
            if fault in self._logged or Counter(each for each, _ in self._logged)[subject] >= _MOST_LINES:
                return False
            self._logged[fault] = now
            return True
