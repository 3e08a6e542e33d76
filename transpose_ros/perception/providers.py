"""Any graph of fixed shapes, loaded in ONNX Runtime for a CPU or for a GPU."""

import ctypes
import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from transpose_ros.perception.errors import DeviceError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read as the library loads

import onnxruntime

GPU_DEVICES = {"cuda": "CUDA", "tensorrt": "TensorRT"}
_PROVIDERS = {"cuda": "CUDAExecutionProvider", "tensorrt": "TensorrtExecutionProvider"}
_CPU = "CPUExecutionProvider"
_CURES = {"cuda": "`pip install 'onnxruntime-gpu[cuda,cudnn]'` brings them", "tensorrt": "install TensorRT"}
_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}
_SLOWER = ["SkipLayerNormFusion"]  # on a CPU, than the operators that it replaces
_MOST_THREADS = 4  # by default: more gain little on so small a graph, and the robot needs its cores

Arrays = dict[str, np.ndarray]


class Loaded:
    """A session, with `blanks` that fit its inputs. `way` says in words how it runs."""

    def __init__(self, session: onnxruntime.InferenceSession, way: str) -> None:
        self.session, self.way = session, way
        self.blanks = {each.name: _blank(each) for each in session.get_inputs()}
        self._names = [each.name for each in session.get_outputs()]

    def warmed(self) -> "Loaded":
        for _ in range(3):  # the first runs plan memory, claim it, and record a CUDA graph
            self.run(self.blanks)
        return self

    def run(self, inputs: Arrays) -> Arrays:
        return dict(zip(self._names, self.session.run(None, inputs), strict=True))


class Bound(Loaded):
    """Its inputs and outputs stay at fixed places in a device's memory, as a CUDA graph needs."""

    def __init__(self, session: onnxruntime.InferenceSession, way: str, device: str = "cuda") -> None:
        super().__init__(session, way)
        self._binding = session.io_binding()
        self._thread = ThreadPoolExecutor(1)  # ONNX Runtime records a CUDA graph for each thread that calls it
        self._buffers = {
            each.name: onnxruntime.OrtValue.ortvalue_from_numpy(_blank(each), device, 0)
            for each in (*session.get_inputs(), *session.get_outputs())
        }
        for name, buffer in self._buffers.items():
            (self._binding.bind_ortvalue_input if name in self.blanks else self._binding.bind_ortvalue_output)(
                name, buffer
            )

    def run(self, inputs: Arrays) -> Arrays:
        return self._thread.submit(self._run, inputs).result()

    def _run(self, inputs: Arrays) -> Arrays:
        for name, values in inputs.items():
            self._buffers[name].update_inplace(np.ascontiguousarray(values))
        self._binding.synchronize_inputs()  # the copies went by another stream
        self.session.run_with_iobinding(self._binding)
        return {name: self._buffers[name].numpy().copy() for name in self._names}


def on_cpu(graph: Path, threads: int | None = None) -> Loaded:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return Loaded(_session(graph, threads or min(cores, _MOST_THREADS), {_CPU: {}}, _SLOWER), "the CPU").warmed()


def on_gpu(graph: Path, device: str) -> Loaded:
    """Raises an error that says why it cannot be, where ONNX Runtime would take the CPU in silence."""
    if _PROVIDERS[device] not in onnxruntime.get_available_providers():
        raise DeviceError(f"this build of ONNX Runtime has no {GPU_DEVICES[device]} provider")
    _require_driver()
    if hasattr(onnxruntime, "preload_dlls"):  # a Jetson's own build may be older
        onnxruntime.preload_dlls()

    def load(recorded: bool) -> Loaded:
        cuda = {"cudnn_conv_algo_search": "HEURISTIC", "enable_cuda_graph": int(recorded)}
        first = {_PROVIDERS[device]: _engine_cache(graph)} if device == "tensorrt" else {}
        session = _session(graph, 1, first | {_PROVIDERS["cuda"]: cuda, _CPU: {}})
        if _PROVIDERS[device] not in session.get_providers():
            raise DeviceError(f"its libraries did not load; {_CURES[device]}")
        return Bound(session, GPU_DEVICES[device] + ", as one CUDA graph" * recorded).warmed()

    if device == "cuda":
        with suppress(Exception):  # some builds cannot record every operator, and any other fault comes again below
            return load(recorded=True)
    return load(recorded=False)


def _session(
    graph: Path, threads: int, providers: dict, left_out: list[str] | None = None
) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4  # faults are raised too
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle between frames
    return onnxruntime.InferenceSession(
        str(graph), options, list(providers.items()), enable_fallback=False, disabled_optimizers=left_out or []
    )


def _require_driver() -> None:
    try:
        status = ctypes.CDLL("libcuda.so.1").cuInit(0)
    except OSError:
        raise DeviceError("there is no NVIDIA driver (libcuda.so.1)") from None
    if status:
        raise DeviceError(f"the NVIDIA driver finds no usable GPU (CUDA error {status})")


def _engine_cache(graph: Path) -> dict:
    """TensorRT's options. It would take an old engine for a new graph of the same name, so each has its own folder."""
    name = f"{onnxruntime.__version__}-{hashlib.sha256(graph.read_bytes()).hexdigest()[:16]}"
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "transpose_ros", "tensorrt", name)
    folder.mkdir(parents=True, exist_ok=True)
    return {"trt_engine_cache_enable": True, "trt_timing_cache_enable": True, "trt_engine_cache_path": str(folder)}


def _blank(entry: onnxruntime.NodeArg) -> np.ndarray:
    if entry.type not in _TYPES or not all(isinstance(side, int) for side in entry.shape):
        raise ValueError(f"'{entry.name}' must hold floats or bytes in a fixed shape, not {entry.type} {entry.shape}")
    return np.ones(entry.shape, _TYPES[entry.type])
