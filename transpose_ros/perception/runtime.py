"""TransPose's graph in ONNX Runtime."""

import ctypes
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from transpose_ros.perception.errors import DeviceError, InputError, ModelError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read as the library loads

import onnxruntime

DEVICES = ("auto", "cuda", "cpu")
INPUT = "rgb"
_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
_MOST_THREADS = 4  # by default: more gain little on so small a graph, and the robot needs its cores


class Outputs(NamedTuple):
    """The graph's outputs for Q queries. Pixels are the input's, from its corner; vectors are in the ray's frame."""

    scores: Any  # (Q, classes)
    boxes: Any  # (Q, 4)
    centres: Any  # (Q, 2), of the whole fruit
    sizes: Any  # (Q,), the apparent diameter of the sphere with the fruit's volume
    spreads: Any  # (Q, 2), the mean absolute errors of the centre (in sizes) and of the log size
    visible: Any  # (Q,)
    axes: Any  # (Q, 3)
    bends: Any  # (Q, 3)
    concentrations: Any  # (Q, 2), of the axis and the bend
    stretches: Any  # (Q, 3), the extents against the class's typical ones
    depth: Any  # (3, H / 4, W / 4): log(z / f), the log of its mean absolute error, and a logit for "on a fruit"


class Runtime:
    """A loaded, warmed-up graph with a fixed input shape."""

    def __init__(self, graph: Path, device: str = "auto", threads: int | None = None) -> None:
        if device not in DEVICES:
            raise InputError(f"unknown device '{device}': choose from {', '.join(DEVICES)}")
        if threads is not None and not (isinstance(threads, int) and 1 <= threads <= 256):
            raise InputError(f"threads must be a whole number from 1 to 256, not {threads!r}")
        self._options = onnxruntime.SessionOptions()
        self._options.intra_op_num_threads = threads or min(_usable_cores(), _MOST_THREADS)
        self._options.log_severity_level = 3
        self._options.add_session_config_entry("session.force_spinning_stop", "1")  # idle between frames

        # The CPU goes first, so that a damaged model is never blamed on the GPU.
        try:
            self._load(graph, [_CPU])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(f"{graph}: not a TransPose graph that can be loaded: {error}") from error
        self.device, self.note = "cpu", "running on the CPU, as asked"
        if device != "cpu":
            fault = self._move_to_cuda(graph)
            if fault and device == "cuda":
                raise DeviceError(f"cannot run on CUDA: {fault}. Set the device to auto or cpu to run without it")
            self.device, self.note = ("cpu", f"running on the CPU: {fault}") if fault else ("cuda", "running on CUDA")

    def run(self, rgb: np.ndarray) -> Outputs:
        return Outputs(*self._session.run(Outputs._fields, {INPUT: rgb[None]}))

    def _load(self, graph: Path, providers: list) -> None:
        session = onnxruntime.InferenceSession(str(graph), self._options, providers, enable_fallback=False)
        if len(providers) > len(session.get_providers()):  # it falls back on the CPU without an error
            raise DeviceError("its libraries did not load; `pip install 'onnxruntime-gpu[cuda,cudnn]'` brings them")
        _, self.height, self.width, _ = shape = session.get_inputs()[0].shape
        for _ in range(2):  # the first run plans its memory, and the second claims it
            self.classes = session.run(Outputs._fields, {INPUT: np.zeros(shape, np.uint8)})[0].shape[1]
        self._session = session

    def _move_to_cuda(self, graph: Path) -> str | None:
        """Returns why it could not."""
        if _CUDA not in onnxruntime.get_available_providers():
            return "this build of ONNX Runtime has no CUDA provider"
        try:
            status = ctypes.CDLL("libcuda.so.1").cuInit(0)
        except OSError:
            return "there is no NVIDIA driver (libcuda.so.1)"
        if status:
            return f"the NVIDIA driver finds no usable GPU (CUDA error {status})"
        try:
            if hasattr(onnxruntime, "preload_dlls"):  # a Jetson's own build may be older
                onnxruntime.preload_dlls()
            self._load(graph, [(_CUDA, {"cudnn_conv_algo_search": "HEURISTIC"}), _CPU])
        except Exception as error:
            return f"the CUDA provider failed: {error}"
        return None


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
