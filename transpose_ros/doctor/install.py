"""Whether the libraries that the node needs can be imported."""

import platform
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import distributions

from transpose_ros.doctor.finding import Finding

_MESSAGES = ("sensor", "geometry", "diagnostic", "visualization", "tf2", "vision")


def check_runtime() -> Iterator[Finding]:
    import cv2
    import numpy as np

    wheels = {each.name: each.version for each in distributions() if (each.name or "").startswith("onnxruntime")}
    wheels = {name: version for name, version in wheels.items() if name in ("onnxruntime", "onnxruntime-gpu")}
    versions = {"Python": platform.python_version(), "numpy": np.__version__, "OpenCV": cv2.__version__, **wheels}
    yield Finding("ok", "install", ", ".join(" ".join(pair) for pair in versions.items()))
    if len(wheels) > 1:
        cure = "run `pip uninstall onnxruntime onnxruntime-gpu`, then install one of them"
        yield Finding("fault", "install", f"two builds of ONNX Runtime overwrite each other: {cure}")


def check_ros() -> Finding:
    """In a process of its own, since a library that was built for another numpy can end it."""
    modules = ["rclpy", *(f"{name}_msgs.msg" for name in _MESSAGES), "std_srvs.srv"]
    result = subprocess.run([sys.executable, "-c", f"import {', '.join(modules)}"], capture_output=True, text=True)
    if not result.returncode:
        return Finding("ok", "ROS", "rclpy and the node's messages can be imported")
    cause = (result.stderr.strip().splitlines() or [f"the import ended with status {result.returncode}"])[-1]
    if cause.endswith("'rclpy'"):
        cure = "the library and this command work, but for the node, source ROS's setup.bash"
        return Finding("warning", "ROS", f"{sys.executable} has no rclpy: {cure}")
    cure = "run `rosdep install`, and on Humble or Jazzy `pip install 'numpy<2'`"
    return Finding("fault", "ROS", f"{cause}: {cure}")
