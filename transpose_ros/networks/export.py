"""Each network as an ONNX graph."""

import math
from contextlib import nullcontext
from copy import deepcopy
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxscript import optimizer
from torch import Tensor, nn

from transpose_ros.networks.fusion.fusionnet import FusionNet
from transpose_ros.networks.fusion.head import rotation_from
from transpose_ros.networks.fusion.pnp import solve
from transpose_ros.networks.precision import in_bytes, in_halves
from transpose_ros.networks.transpose import TransPose
from transpose_ros.perception.estimator import CROPS
from transpose_ros.perception.model import gpu_graph
from transpose_ros.perception.runtime import INPUT, SPANS, CropOutputs, Outputs
from transpose_ros.perception.species import SPECIES

WIDTH, HEIGHT = 640, 480
_OPSET = 18
_FAILED_SOLVE = 0.5  # radians from the voted rotation
_LEAST_HALVED = 1024  # elements; smaller constants hold biases and pixel grids, which need their precision


class Deployed(nn.Module):
    """The network with the outputs that `perception` reads: the reference that the graph is held to."""

    def __init__(self, network: TransPose) -> None:
        super().__init__()
        self.network = network
        self.eval()

    def forward(self, rgb: Tensor) -> Outputs:
        prediction = self.network(rgb)
        guess = prediction.guesses[-1][0]
        return Outputs(
            scores=guess.log_probabilities[:, :-1].exp(),
            boxes=guess.box,
            centres=guess.centre,
            sizes=guess.log_size.exp(),
            spreads=guess.log_spreads.exp(),
            visible=guess.visible_logit.sigmoid(),
            axes=guess.axis,
            bends=guess.bend,
            concentrations=guess.log_concentrations.exp(),
            stretches=guess.log_stretch.exp(),
            depth=prediction.depth[0],
        )


class DeployedFusion(nn.Module):
    """The same for FusionNet, with its solver."""

    shaped: Tensor

    def __init__(self, network: FusionNet) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("shaped", torch.tensor([float(not each.symmetric) for each in SPECIES]))
        self.eval()

    def forward(self, crops: Tensor, spans: Tensor) -> CropOutputs:
        reading = self.network(crops, spans)
        solved, _ = solve(reading.matches, reading.start, steps=1)
        voted = reading.start.rotation
        agrees = (solved.rotation * voted).sum((1, 2)) > 1 + 2 * math.cos(_FAILED_SOLVE)
        shaped = (reading.logits[:, :-1].softmax(-1) * self.shaped).sum(-1) > 0.5
        # A banana's shape varies, so its solved rotation is no better than the voted one. Their mean has the best axis.
        both = voted + solved.rotation
        rotations = torch.where((agrees & shaped)[:, None, None], rotation_from(both[..., 2], both[..., 0]), voted)
        return CropOutputs(
            log_scores=reading.logits.log_softmax(-1),
            centres=reading.centre,
            sizes=reading.size,
            spreads=reading.log_spreads.exp(),
            rotations=rotations,
            stem_log_odds=(reading.stem * rotations[..., 2]).sum(-1),
            concentrations=reading.log_concentrations.exp(),
        )


def export_graph(network: TransPose, path: Path, width: int = WIDTH, height: int = HEIGHT) -> None:
    """A rounded network gives two graphs: one for CPUs at `path`, and one for GPUs beside it."""
    inputs = {INPUT: torch.zeros(1, height, width, 3, dtype=torch.uint8)}
    with network.roundings.marked() if network.roundings else nullcontext():
        model = _traced(Deployed(network), inputs, Outputs._fields)
    if network.roundings:
        in_halves((for_gpus := deepcopy(model)).graph)
        _save(for_gpus, gpu_graph(path))
        in_bytes(model.graph)
    _save(model, path)


def export_fusion_graph(network: FusionNet, path: Path) -> None:
    side = network.config.crop
    inputs = {INPUT: torch.zeros(CROPS, side, side, 3, dtype=torch.uint8), SPANS: torch.ones(CROPS)}
    _save(_traced(DeployedFusion(network), inputs, CropOutputs._fields), path)


def _traced(module: nn.Module, inputs: dict[str, Tensor], outputs: tuple[str, ...]) -> onnx.ModelProto:
    # ONNX Runtime folds batch norms as it loads. Folding them here would change the stored weights, which are exact in
    # half precision.
    program = torch.onnx.export(
        module,
        tuple(inputs.values()),
        input_names=list(inputs),
        output_names=outputs,
        opset_version=_OPSET,
        dynamo=True,
        optimize=False,
        verbose=False,
    )
    assert program is not None
    # It cannot fold CastLike, though, which would leave every convolution's bias variable and the graph twice as slow.
    optimizer.fold_constants(program.model, input_size_limit=_LEAST_HALVED, output_size_limit=_LEAST_HALVED)
    optimizer.remove_unused_nodes(program.model)
    return program.model_proto


def _save(model: onnx.ModelProto, path: Path) -> None:
    optimizer.remove_unused_nodes(model)
    _halve_weights(model.graph)
    del model.graph.value_info[:]
    for part in (model.graph, *model.graph.node, *model.graph.input, *model.graph.output, *model.graph.initializer):
        del part.metadata_props[:]  # stack traces, with this machine's paths
    onnx.save(model, path)


def _halve_weights(graph: onnx.GraphProto) -> None:
    """Store large weights in half precision, each behind a cast back to float."""
    for weight in graph.initializer:
        values, name = numpy_helper.to_array(weight), weight.name
        if values.dtype == np.float32 and values.ndim > 1 and values.size >= _LEAST_HALVED:
            weight.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            graph.node.insert(0, helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT))
