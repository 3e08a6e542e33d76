"""The networks' graphs in ONNX Runtime."""

import ctypes
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from transpose_ros.perception.errors import DeviceError, InputError, ModelError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read as the library loads

import onnxruntime

DEVICES = ("auto", "cuda", "cpu")
INPUT, SPANS = "rgb", "spans"
_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
_SLOWER = ["SkipLayerNormFusion"]  # on a CPU, than the operators that it replaces
_MOST_THREADS = 4  # by default: more gain little on so small a graph, and the robot needs its cores


class Outputs(NamedTuple):
    """TransPose's outputs for Q queries. Pixels are the input's, from its corner; vectors are in the ray's frame."""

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


class CropOutputs(NamedTuple):
    """FusionNet's outputs for B crops, in the terms of `crops`. Vectors are in each crop's frame."""

    log_scores: Any  # (B, classes + 1); the last is for anything else
    centres: Any  # (B, 2), as places
    sizes: Any  # (B,), as shares of the crop
    spreads: Any  # (B, 2), as in `Outputs`
    rotations: Any  # (B, 3, 3)
    stem_log_odds: Any  # (B,), that the stem is at +z and not at -z
    concentrations: Any  # (B, 2), of the axis as a line, and of the bend


class Runtime:
    """A loaded, warmed-up graph with fixed input shapes. `shape` is its images', and `scores` counts its scores."""

    def __init__(self, graph: Path, device: str = "auto", threads: int | None = None, outputs: Any = Outputs) -> None:
        if device not in DEVICES:
            raise InputError(f"unknown device '{device}': choose from {', '.join(DEVICES)}")
        if threads is not None and not (isinstance(threads, int) and 1 <= threads <= 256):
            raise InputError(f"threads must be a whole number from 1 to 256, not {threads!r}")
        self._outputs, self._options = outputs, onnxruntime.SessionOptions()
        self._options.intra_op_num_threads = threads or min(_usable_cores(), _MOST_THREADS)
        self._options.log_severity_level = 3
        self._options.add_session_config_entry("session.force_spinning_stop", "1")  # idle between frames

        # The CPU goes first, so that a damaged model is never blamed on the GPU.
        try:
            self._load(graph, [_CPU])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(f"{graph}: not a graph of ours that can be loaded: {error}") from error
        self.device, self.note = "cpu", "running on the CPU, as asked"
        if device != "cpu":
            fault = self._move_to_cuda(graph)
            if fault and device == "cuda":
                raise DeviceError(f"cannot run on CUDA: {fault}. Set the device to auto or cpu to run without it")
            self.device, self.note = ("cpu", f"running on the CPU: {fault}") if fault else ("cuda", "running on CUDA")

    def run(self, *inputs: np.ndarray) -> Any:
        return self._outputs(*self._session.run(self._outputs._fields, dict(zip((INPUT, SPANS), inputs, strict=False))))

    def _load(self, graph: Path, providers: list) -> None:
        session = onnxruntime.InferenceSession(
            str(graph),
            self._options,
            providers,
            enable_fallback=False,
            disabled_optimizers=_SLOWER if providers == [_CPU] else [],
        )
        if len(providers) > len(session.get_providers()):  # it falls back on the CPU without an error
            raise DeviceError("its libraries did not load; `pip install 'onnxruntime-gpu[cuda,cudnn]'` brings them")
        self.shape = session.get_inputs()[0].shape
        blanks = {
            each.name: np.ones(each.shape, np.uint8 if each.name == INPUT else np.float32)
            for each in session.get_inputs()
        }
        for _ in range(2):  # the first run plans its memory, and the second claims it
            self.scores = session.run(self._outputs._fields, blanks)[0].shape[1]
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
