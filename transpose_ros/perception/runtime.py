"""The networks' graphs in ONNX Runtime."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from transpose_ros.perception.errors import DeviceError, InputError, ModelError
from transpose_ros.perception.model import gpu_graph
from transpose_ros.perception.providers import GPU_DEVICES, Loaded, on_cpu, on_gpu

DEVICES = ("auto", *GPU_DEVICES, "cpu")
INPUT, SPANS = "rgb", "spans"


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
        self._outputs = outputs
        try:  # the CPU goes first, so that a damaged model is never blamed on the GPU
            self._take(on_cpu(graph, threads))
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(f"{graph}: not a graph of ours that can be loaded: {error}") from error
        self.device, self.note = "cpu", "running on the CPU, as asked"
        if device == "cpu":
            return
        wanted = "cuda" if device == "auto" else device
        try:
            self._take(loaded := on_gpu(gpu_graph(graph) if gpu_graph(graph).exists() else graph, wanted))
            self.device, self.note = wanted, f"running on {loaded.way}"
        except Exception as error:
            if device != "auto":
                raise DeviceError(
                    f"cannot run on {GPU_DEVICES[device]}: {error}. Set the device to auto or cpu to run without it"
                ) from error
            self.note = f"running on the CPU: {error}"

    def run(self, *inputs: np.ndarray) -> Any:
        return self._outputs(**self._loaded.run(dict(zip((INPUT, SPANS), inputs, strict=False))))

    def _take(self, loaded: Loaded) -> None:
        blank = self._outputs(**loaded.run(loaded.blanks))
        self._loaded, self.shape, self.scores = loaded, loaded.blanks[INPUT].shape, blank[0].shape[1]
