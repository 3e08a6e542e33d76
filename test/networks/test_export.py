import itertools
from collections import Counter

import numpy as np
import onnx
import pytest
import torch

from transpose_ros.networks.export import Deployed, DeployedFusion, export_fusion_graph
from transpose_ros.networks.fusion.config import fusion_config
from transpose_ros.networks.fusion.fusionnet import FusionNet
from transpose_ros.networks.staging import staged_model
from transpose_ros.networks.weights import load_fusion_weights, load_weights
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.model import FUSION_GRAPH, GPU_GRAPH, GRAPH, shipped_model
from transpose_ros.perception.providers import Bound, on_cpu
from transpose_ros.perception.runtime import CropOutputs, Outputs, Runtime
from transpose_ros.training.batches import Folders
from transpose_ros.training.fusion.batches import CropMix
from transpose_ros.training.fusion.sources import FruitSources


def found(outputs):
    """The queries that hold a fruit, from left to right."""
    columns = [np.asarray(each) for each in outputs]
    rows = np.flatnonzero(columns[0].max(axis=1) > 0.5)
    return Outputs(*(each[rows[columns[2][rows, 0].argsort()]] for each in columns[:-1]), columns[-1])


@pytest.mark.parametrize("graph", [GRAPH, GPU_GRAPH])
def test_the_shipped_graphs_agree_with_the_shipped_weights_in_pytorch(first_frame, graph):
    """One map's last bit can round the next one the other way, so they agree only to the noise of rounding."""
    with torch.no_grad():
        expected = found(Deployed(load_weights(shipped_model())[0])(torch.from_numpy(first_frame.rgb)[None]))
    actual = found(Runtime(shipped_model() / graph, "cpu").run(first_frame.rgb[None]))
    assert len(actual.scores) == len(expected.scores) == 5
    assert actual.scores == pytest.approx(expected.scores, abs=0.05)
    assert np.abs((actual.centres - expected.centres) / expected.sizes[:, None]).max() < 0.02
    assert actual.sizes == pytest.approx(expected.sizes, rel=0.025)
    assert (actual.axes * expected.axes).sum(axis=1).min() > 0.97
    assert np.median(np.abs(actual.depth - expected.depth)[0]) < 0.03


def test_without_the_rounding_of_its_maps_pytorch_gives_the_gpu_graphs_values(first_frame):
    network, _ = load_weights(shipped_model())
    with torch.no_grad(), network.roundings.marked():
        expected = found(Deployed(network)(torch.from_numpy(first_frame.rgb)[None]))
    actual = found(Runtime(shipped_model() / GPU_GRAPH, "cpu").run(first_frame.rgb[None]))
    for name, ours, theirs in zip(Outputs._fields, actual, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-2, atol=2e-2, err_msg=name)


def test_fixed_buffers_give_each_input_its_own_answer(first_frame):
    plain = on_cpu(shipped_model() / GRAPH, 1)
    bound, inputs = Bound(plain.session, "", "cpu"), [{"rgb": first_frame.rgb[None, ::way]} for way in (1, -1)]
    for answer, given in zip([bound.run(each) for each in inputs], inputs, strict=True):
        assert all(np.array_equal(answer[name], value) for name, value in plain.run(given).items())


def test_the_same_holds_for_fusionnet_and_its_solver(render_folder):
    network, _ = load_fusion_weights(shipped_model())
    batches = CropMix(FruitSources(Folders([render_folder]), [], None), network.config, 4, seed=0).batches(0, 0, 1)
    runtime, labels = Runtime(shipped_model() / FUSION_GRAPH, "cpu", outputs=CropOutputs), set()
    for batch in itertools.islice(batches, 8):
        labels |= set(batch.label.tolist())
        with torch.no_grad():
            expected = DeployedFusion(network)(*batch.inputs)
        for ours, theirs in zip(runtime.run(*(each.numpy() for each in batch.inputs)), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=2e-3, atol=5e-3)
    assert 2 in labels  # a banana


def test_fusionnets_paper_configuration_exports_and_agrees_with_pytorch(first_frame, tmp_path):
    torch.manual_seed(0)
    network = FusionNet(fusion_config("paper"), 5)
    network.load_state_dict({name: value.half() for name, value in network.state_dict().items()})
    export_fusion_graph(network, tmp_path / FUSION_GRAPH)
    inputs = np.array([first_frame.rgb[:256, left : left + 256] for left in (0, 99, 200, 380)]), np.ones(4, np.float32)
    with torch.no_grad():
        expected = DeployedFusion(network)(*map(torch.from_numpy, inputs))
    actual = Runtime(tmp_path / FUSION_GRAPH, "cpu", outputs=CropOutputs).run(*inputs)
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=2e-3, atol=5e-3)


@pytest.mark.parametrize("graph", [GRAPH, GPU_GRAPH, FUSION_GRAPH])
def test_the_shipped_graph_holds_no_paths(graph):
    assert b"site-packages" not in (shipped_model() / graph).read_bytes()


@pytest.mark.parametrize("graph", [GPU_GRAPH, FUSION_GRAPH])
def test_the_shipped_graphs_keep_to_operators_that_a_cuda_graph_can_hold(shipped, graph, tmp_path):
    """From the CUDA provider's table in ONNX Runtime's docs/OperatorKernels.md, at opset 18."""
    allowed = """Add And Cast Clip Concat Conv Cos DepthToSpace Div Exp Expand Gather Gemm Greater GridSample
    LayerNormalization Less LogSoftmax MatMul Max MaxPool Min Mul Neg Pad Pow Reciprocal ReduceL2 ReduceMax ReduceMean
    ReduceSum Relu Reshape Resize Sigmoid Sin Slice Softmax Split Sqrt Squeeze Sub TopK Transpose Unsqueeze Where"""
    assert optimised(graph, "ORT_ENABLE_BASIC", tmp_path).keys() <= set(allowed.split())


def optimised(graph, level, folder):
    import onnxruntime  # after `shipped`, which turns its telemetry off

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    options.optimized_model_filepath = str(folder / graph)
    onnxruntime.InferenceSession(shipped_model() / graph, options, ["CPUExecutionProvider"])
    return Counter(node.op_type for node in onnx.load(folder / graph).graph.node)


def test_onnx_runtime_runs_all_but_the_heads_of_the_shipped_graph_on_integers(shipped, tmp_path):
    operators = optimised(GRAPH, "ORT_ENABLE_ALL", tmp_path)
    assert (operators["QLinearConv"], operators["QLinearAdd"], operators["Conv"]) == (58, 12, 5)
    assert "BatchNormalization" not in operators


def write(out, text, overwrite=False):
    with staged_model(out, overwrite) as folder:
        (folder / "manifest.json").write_text(text)
        if text == "fails":
            raise KeyboardInterrupt


def test_a_model_is_replaced_only_when_asked_and_only_whole(tmp_path):
    out = tmp_path / "model"
    write(out, "first")
    with pytest.raises(InputError, match="--overwrite"):
        write(out, "second")
    with pytest.raises(KeyboardInterrupt):
        write(out, "fails", overwrite=True)
    assert (out / "manifest.json").read_text() == "first"
    write(out, "third", overwrite=True)
    assert (out / "manifest.json").read_text() == "third"
    assert list(tmp_path.iterdir()) == [out]


def test_a_folder_with_other_files_is_never_replaced(tmp_path):
    write(tmp_path / "model", "first")
    (tmp_path / "model/notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not a model's"):
        write(tmp_path / "model", "second", overwrite=True)
    assert (tmp_path / "model/notes.txt").read_text() == "mine"
