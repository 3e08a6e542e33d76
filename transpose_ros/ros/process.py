"""The real node in a process of its own, for the demo, the benchmark and the tests."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Sequence
from pathlib import Path

# TF's topics are absolute. In the namespace, a made-up camera cannot enter the tree of a robot on this machine.
PRIVATE_TF = ("-r", "/tf:=tf", "-r", "/tf_static:=tf_static")


def parameter_arguments(**values: object) -> list[str]:
    return [word for name, value in values.items() for word in ("-p", f"{name}:={value}")]


class NodeProcess:
    """Runs in a fresh namespace, so that it meets no other node's topics. `arguments` follow --ros-args."""

    def __init__(self, arguments: Sequence[str] = ()) -> None:
        # Made-up images and poses must never reach a robot on the network. Clients made later inherit this too.
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
        if os.environ.get("ROS_DISTRO") == "humble":  # which knows only the older name
            os.environ["ROS_LOCALHOST_ONLY"] = "1"
        self.namespace = f"/trial_{uuid.uuid4().hex[:8]}"
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "output.txt")
        command = [sys.executable, "-m", "transpose_ros.ros.main", "--ros-args", "-r", f"__ns:={self.namespace}"]
        command += [*arguments, *PRIVATE_TF]
        with self._log.open("w") as log:
            environment = {**os.environ, "ROS_LOG_DIR": self._folder.name}
            self._process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
        self.pid = self._process.pid

    def __enter__(self) -> NodeProcess:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.stop()
        finally:
            self._process.kill()
            self._folder.cleanup()

    @property
    def log(self) -> str:
        return self._log.read_text()

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    @property
    def peak_memory_mb(self) -> float:
        return self._megabytes("VmHWM")

    @property
    def memory_mb(self) -> float:
        return self._megabytes("VmRSS")

    def stop(self, how: signal.Signals = signal.SIGINT) -> int:
        self._process.send_signal(how)
        return self.wait()

    def wait(self) -> int:
        """The exit status."""
        return self._process.wait(timeout=120)

    def _megabytes(self, field: str) -> float:
        (kibibytes,) = re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        return int(kibibytes) * 1024 / 1e6
