"""Rewrites an ONNX graph into one that computes the same with less work.

YOLO keeps copying channels apart and together again, and a runtime that stores channels in blocks has to reorder
them for each copy. Convolutions are linear, so slices of their weights can do that job instead.
"""

from itertools import accumulate, count, pairwise
from typing import Any

import numpy as np
import onnx
from onnx import ModelProto, NodeProto, helper, numpy_helper

from curate.arrays import Floats

CHANNELS = 1  # the axis


def tune(model: ModelProto) -> ModelProto:
    """`model` must be slim already, with its constants folded."""
    for rule in (_slice_weights, _add_parts):
        model = onnx.shape_inference.infer_shapes(model)
        graph = _Graph(model)
        nodes = [new for node in model.graph.node for new in rule(graph, node) or [node]]
        del model.graph.node[:]
        model.graph.node.extend(nodes)
    ends = ([value.name for value in values] for values in (model.graph.input, model.graph.output))
    return onnx.utils.Extractor(model).extract_model(*ends)  # Drops the nodes and weights that nothing reads any more.


class _Graph:
    """What the rules ask about a model, and the means to add to it."""

    def __init__(self, model: ModelProto) -> None:
        self._initializers = model.graph.initializer
        self._makers = {name: node for node in model.graph.node for name in node.output}
        self._shapes = {value.name: value.type.tensor_type.shape for value in model.graph.value_info}
        self.constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in self._initializers}
        taken = self._makers.keys() | self.constants.keys()
        self._names = (name for number in count() if (name := f"tuned_{number}") not in taken)

    def maker(self, name: str, kind: str) -> NodeProto | None:
        node = self._makers.get(name)
        return node if node and node.op_type == kind else None

    def channels(self, name: str) -> int:
        return int(self._shapes[name].dim[CHANNELS].dim_value)

    def weights(self, node: NodeProto) -> list[Floats]:
        """The weights and any bias of a plain convolution, or nothing for another node."""
        is_plain = node.op_type == "Conv" and _attribute(node, "group") == 1
        known = all(name in self.constants for name in node.input[1:])
        return [self.constants[name] for name in node.input[1:]] if is_plain and known else []

    def node(self, like: NodeProto | str, *inputs: str | NodeProto | Floats) -> NodeProto:
        """A new node of this kind, or with this node's kind and attributes."""
        kind, attributes = (like, ()) if isinstance(like, str) else (like.op_type, like.attribute)
        name = next(self._names)
        node = helper.make_node(kind, list(map(self._name, inputs)), [name], name)
        node.attribute.extend(attributes)
        return node

    def _name(self, given: str | NodeProto | Floats) -> str:
        if not isinstance(given, np.ndarray):
            return given if isinstance(given, str) else str(given.output[0])
        name = next(self._names)
        self._initializers.append(numpy_helper.from_array(np.ascontiguousarray(given), name))
        return name


def _slice_weights(graph: _Graph, cut: NodeProto) -> list[NodeProto]:
    """Some channels of SiLU(convolution) are SiLU(convolution with some of the weights)."""
    product = graph.maker(cut.input[0], "Mul") if cut.op_type == "Slice" else None
    if not product or not all(name in graph.constants for name in cut.input[1:]):
        return []
    start, stop, *along = (graph.constants[name].tolist() for name in cut.input[1:])
    conv, gate = graph.maker(product.input[0], "Conv"), graph.maker(product.input[1], "Sigmoid")
    if along != [[CHANNELS]] or not (conv and gate and gate.input == conv.output and graph.weights(conv)):
        return []
    part = graph.node(conv, conv.input[0], *(values[start[0] : stop[0]] for values in graph.weights(conv)))
    gate = graph.node("Sigmoid", part)
    return _replacing(cut, [part, gate, graph.node("Mul", part, gate)])


def _add_parts(graph: _Graph, conv: NodeProto) -> list[NodeProto]:
    """A 1 x 1 convolution of joined parts is the sum of one for each. An enlarged part has it while still small."""
    joined = graph.maker(conv.input[0], "Concat") if graph.weights(conv) else None
    if not joined or _attribute(joined, "axis") != CHANNELS:
        return []
    if (_attribute(conv, "kernel_shape"), _attribute(conv, "strides")) != ([1, 1], [1, 1]):
        return []
    (weights, *bias), nodes = graph.weights(conv), list[NodeProto]()
    bounds = pairwise(accumulate(map(graph.channels, joined.input), initial=0))
    for part, (start, stop) in zip(joined.input, bounds, strict=True):
        sum_so_far = nodes[-1:]
        own = [weights[:, start:stop], *(() if sum_so_far else bias)]
        resize = graph.maker(part, "Resize")
        if resize and _attribute(resize, "mode") == b"nearest" and len(resize.input) == 3:  # by scales, not sizes
            nodes += [small := graph.node(conv, resize.input[0], *own), graph.node(resize, small, *resize.input[1:])]
        else:
            nodes.append(graph.node(conv, part, *own))
        if sum_so_far:
            nodes.append(graph.node("Add", nodes[-1], *sum_so_far))
    return _replacing(conv, nodes)


def _replacing(old: NodeProto, nodes: list[NodeProto]) -> list[NodeProto]:
    nodes[-1].name, nodes[-1].output[0] = old.name, old.output[0]
    return nodes


def _attribute(node: NodeProto, name: str) -> Any:
    return next((helper.get_attribute_value(found) for found in node.attribute if found.name == name), None)
