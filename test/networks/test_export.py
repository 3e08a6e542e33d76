import itertools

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
from transpose_ros.perception.model import FUSION_GRAPH, GRAPH, shipped_model
from transpose_ros.perception.runtime import CropOutputs, Outputs, Runtime
from transpose_ros.training.batches import Folders
from transpose_ros.training.fusion.batches import CropMix
from transpose_ros.training.fusion.sources import FruitSources


def test_the_shipped_graph_agrees_with_the_shipped_weights_in_pytorch(first_frame):
    with torch.no_grad():
        expected = Deployed(load_weights(shipped_model())[0])(torch.from_numpy(first_frame.rgb)[None])
    actual = Runtime(shipped_model() / GRAPH, "cpu").run(first_frame.rgb[None])
    assert actual.scores[:5].max(axis=1).min() > 0.3
    for name, ours, theirs in zip(Outputs._fields, actual, expected, strict=True):
        # Rounding can reorder the empty queries, whose scores are all but equal.
        np.testing.assert_allclose(ours[:10], theirs[:10], rtol=1e-3, atol=2e-3, err_msg=name)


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


@pytest.mark.parametrize("graph", [GRAPH, FUSION_GRAPH])
def test_the_shipped_graph_holds_no_paths(graph):
    assert b"site-packages" not in (shipped_model() / graph).read_bytes()


def test_onnx_runtime_folds_every_batch_norm_of_the_shipped_graph(shipped, tmp_path):
    import onnxruntime  # after `shipped`, which turns its telemetry off

    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / GRAPH)
    onnxruntime.InferenceSession(shipped_model() / GRAPH, options, ["CPUExecutionProvider"])
    operators = {node.op_type for node in onnx.load(tmp_path / GRAPH).graph.node}
    assert "Conv" in operators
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
