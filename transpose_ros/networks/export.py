"""TransPose as one ONNX graph."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxscript import optimizer
from torch import Tensor, nn

from transpose_ros.networks.transpose import TransPose
from transpose_ros.perception.runtime import INPUT, Outputs

WIDTH, HEIGHT = 640, 480
_OPSET = 18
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


def export_graph(network: TransPose, path: Path, width: int = WIDTH, height: int = HEIGHT) -> None:
    image = torch.zeros(1, height, width, 3, dtype=torch.uint8)
    # ONNX Runtime folds batch norms as it loads. Folding them here would change the stored weights, which are exact in
    # half precision.
    program = torch.onnx.export(
        Deployed(network),
        (image,),
        input_names=[INPUT],
        output_names=Outputs._fields,
        opset_version=_OPSET,
        dynamo=True,
        optimize=False,
        verbose=False,
    )
    assert program is not None
    # It cannot fold CastLike, though, which would leave every convolution's bias variable and the graph twice as slow.
    optimizer.fold_constants(program.model, input_size_limit=_LEAST_HALVED, output_size_limit=_LEAST_HALVED)
    optimizer.remove_unused_nodes(program.model)
    model = program.model_proto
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
