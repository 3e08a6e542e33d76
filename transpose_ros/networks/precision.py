"""Rewrites an exported graph's rounded convolutions: in 8 bits for a CPU, or in half precision for a GPU.

The export marks each `Rounding` as a Clip with both limits. Everything outside them stays in single precision, since
half precision cannot hold a position in pixels.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from transpose_ros.networks.rounding import BYTE_STEP, BYTE_ZERO, grid, weight_levels
from transpose_ros.perception.runtime import INPUT

Node = onnx.NodeProto


class Filters(NamedTuple):
    """A convolution's weights and its batch norm, as one."""

    levels: np.ndarray  # int8
    steps: np.ndarray  # for each filter
    bias: np.ndarray


def in_bytes(graph: onnx.GraphProto) -> None:
    """Quantise and dequantise around each, which ONNX Runtime turns into integer operators as it loads."""
    edit = _Edit(graph)
    grids: dict[str, tuple[np.ndarray, np.ndarray]] = {}  # the step and zero of each rounded map
    paired, stem_channels = "", 0

    def round_to(source: str, name: str) -> None:
        step, zero = map(edit.constant, grids[name])
        levels = edit.add("QuantizeLinear", [source, step, zero])
        if source == paired:
            levels = _regrouped(edit, edit.add("Transpose", [levels], perm=[0, 2, 3, 1]), stem_channels)
        edit.add("DequantizeLinear", [levels, step, zero], name)

    for node, filters in edit.folded():
        if filters:
            if not grids:  # the first convolution, which can take the image's bytes as they are
                step, zero = np.array(BYTE_STEP, np.float32), np.array(BYTE_ZERO, np.uint8)
                planes = _regrouped(edit, INPUT, 4 * 3)
                node.input[0] = edit.add("DequantizeLinear", [planes, edit.constant(step), edit.constant(zero)])
                grids[node.input[0]] = step, zero
                paired, stem_channels, filters = node.output[0], len(filters.bias), _in_pairs(node, filters)
            bias_steps = filters.steps * grids[node.input[0]][0]
            bias = (filters.bias / bias_steps).round().astype(np.int32)
            node.input[1:] = [edit.scaled(filters.levels, filters.steps), edit.scaled(bias, bias_steps)]
        if limits := edit.limits(node):
            step, zero = (each.numpy() for each in grid(torch.tensor(limits)))
            grids[node.output[0]] = step, zero.astype(np.uint8)
            round_to(node.input[0], node.output[0])
        elif node.op_type == "Resize" and node.input[0] in grids:
            name = node.output[0]
            grids[name], node.output[0] = grids[node.input[0]], f"{name}.exact"
            edit.nodes.append(node)
            round_to(node.output[0], name)
        else:
            edit.nodes.append(node)
    edit.finish()


def _in_pairs(conv: Node, filters: Filters) -> Filters:
    """A 3x3 convolution of stride 2, made to read four pixels as one and to write two.

    ONNX Runtime's fast integer kernel needs the channels to come in fours, and is three times as fast as its other.
    """
    row = np.zeros((2, len(filters.bias), 3, 8, 3), np.int8)  # output pixel, filter, y, x, colour
    row[0, :, :, 3:6] = row[1, :, :, 5:8] = filters.levels.transpose(0, 2, 3, 1)
    del conv.attribute[:]
    conv.attribute.extend([helper.make_attribute("strides", [2, 1]), helper.make_attribute("pads", [1, 1, 1, 0])])
    return Filters(row.reshape(-1, 3, 2, 12).transpose(0, 3, 1, 2), np.tile(filters.steps, 2), np.tile(filters.bias, 2))


def _regrouped(edit: _Edit, pixels: str, channels: int) -> str:
    """Rows of pixels (1, H, W, C) as planes (1, channels, H, W * C / channels). ONNX Runtime moves no byte for it."""
    rows = edit.add("Reshape", [pixels, edit.constant(np.array([0, 0, -1, channels]))])
    return edit.add("Transpose", [rows], perm=[0, 3, 1, 2])


def in_halves(graph: onnx.GraphProto) -> None:
    edit = _Edit(graph)
    halves: set[str] = set()
    for node, filters in edit.folded():
        maps = node.input[: 2 if node.op_type == "Add" else 1]
        follows = node.op_type in ("Add", "Resize") or edit.limits(node)
        if filters:
            weights = filters.levels * filters.steps[:, None, None, None]
            node.input[1:] = [edit.constant(each.astype(np.float16)) for each in (weights, filters.bias)]
            if maps[0] not in halves:
                node.input[0] = edit.add("Cast", maps, to=TensorProto.FLOAT16)
        elif not (follows and halves.issuperset(maps)):
            node.input[:] = [edit.add("Cast", [n], to=TensorProto.FLOAT) if n in halves else n for n in node.input]
            edit.nodes.append(node)
            continue
        elif limits := edit.limits(node):
            node.input[1:] = [edit.constant(np.array(each, np.float16)) for each in limits]
        halves.update(node.output)
        edit.nodes.append(node)
    edit.finish()


class _Edit:
    """A graph's new list of nodes."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.graph, self.nodes = graph, []  # type: ignore[var-annotated]
        self.values = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
        self.values |= {
            node.output[0]: numpy_helper.to_array(node.attribute[0].t)
            for node in graph.node
            if node.op_type == "Constant" and node.attribute[0].name == "value"
        }

    def add(self, operator: str, inputs: list[str], output: str = "", **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [output or f"made.{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def constant(self, value: np.ndarray) -> str:
        self.graph.initializer.append(numpy_helper.from_array(value, f"known.{len(self.graph.initializer)}"))
        return self.graph.initializer[-1].name

    def scaled(self, levels: np.ndarray, steps: np.ndarray) -> str:
        zeros = np.zeros(len(steps), levels.dtype)
        return self.add("DequantizeLinear", list(map(self.constant, (levels, steps, zeros))), axis=0)

    def limits(self, node: Node) -> list[float]:
        """Those of a rounding, and nothing for any other node."""
        marks = node.op_type == "Clip" and len(node.input) == 3 and all(node.input)
        return [float(self.values[name]) for name in node.input[1:]] if marks else []

    def folded(self) -> Iterator[tuple[Node, Filters | None]]:
        """Each node in turn. A rounded convolution takes in its batch norm, and its ReLU is left to the rounding."""
        makers = {name: node for node in self.graph.node for name in node.output}
        filters, gone = {}, set()
        for clip in filter(self.limits, self.graph.node):
            relu = makers[clip.input[0]] if makers[clip.input[0]].op_type == "Relu" else None
            if (norm := makers[(relu or clip).input[0]]).op_type == "BatchNormalization":
                assert not relu or self.limits(clip)[0] == 0
                gone |= {norm.output[0], clip.input[0]}
                clip.input[0] = norm.input[0]
                filters[norm.input[0]] = self._filters(makers[norm.input[0]], norm)
        return ((node, filters.get(node.output[0])) for node in list(self.graph.node) if node.output[0] not in gone)

    def finish(self) -> None:
        del self.graph.node[:]
        self.graph.node.extend(self.nodes)

    def _filters(self, conv: Node, norm: Node) -> Filters:
        levels, steps = (each.numpy() for each in weight_levels(torch.tensor(self.values[conv.input[1]])))
        gain, shift, mean, variance = (self.values[name] for name in norm.input[1:])
        gain = gain / np.sqrt(variance + helper.get_node_attr_value(norm, "epsilon"))
        signed = levels * np.sign(gain)[:, None, None, None]
        # A filter that has all but died needs a step that leaves its bias within 32 bits.
        steps = steps.ravel() * abs(gain)
        coarser = np.maximum(steps, 1e-6 * np.maximum(abs(shift - gain * mean), 1e-3))
        signed = (signed * (steps / coarser)[:, None, None, None]).round()
        return Filters(signed.astype(np.int8), coarser.astype(np.float32), shift - gain * mean)
