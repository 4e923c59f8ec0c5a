"""Makes the ONNX graph from which every format is converted."""

import io
import warnings
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import onnxslim
import torch
from onnx import ModelProto
from onnxruntime import quantization

from curate.arrays import Floats
from train.deploy.card import Card

OPSET = 17  # The oldest with everything that the networks use, so that old runtimes on boards can read it.
INPUT, OUTPUT = "images", "output0"  # as Ultralytics names them
BETWEEN_CONVOLUTIONS = ("Add", "Concat", "MaxPool", "Mul", "Relu", "Resize", "Sigmoid", "Slice", "Split")


def trace(module: torch.nn.Module, card: Card) -> ModelProto:
    file, example = io.BytesIO(), torch.zeros(1, 3, card.height, card.width)
    # The newer exporter takes many times as long. This one warns that it is old, and that the shape is fixed.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module,
            (example,),
            file,  # type: ignore[arg-type]
            input_names=[INPUT],
            output_names=[OUTPUT],
            opset_version=OPSET,
            dynamo=False,
        )
    slim: ModelProto = onnxslim.slim(onnx.load_from_string(file.getvalue()))
    return slim


def quantise(model: ModelProto, examples: Iterable[Floats], only_convolutions: bool) -> ModelProto:
    """To INT8, with each value's range taken from these inputs."""
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "model.onnx")
        quantization.quant_pre_process(model, path, skip_optimization=True, skip_symbolic_shape=True)
        quantization.quantize_static(
            path,
            path,
            _Examples(examples),
            op_types_to_quantize=["Conv", *(() if only_convolutions else BETWEEN_CONVOLUTIONS)],
            nodes_to_exclude=_head(model),
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # With all 8 bits, sums overflow on x86 processors that lack VNNI.
        )
        return onnx.load(path)


def with_card(model: ModelProto, card: Card) -> bytes:
    onnx.helper.set_model_props(model, card.as_metadata())
    data: bytes = model.SerializeToString()
    return data


class _Examples:
    def __init__(self, examples: Iterable[Floats]) -> None:
        self._feeds = ({INPUT: example} for example in examples)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._feeds, None)


def _head(model: ModelProto) -> list[str]:
    """The last convolutions and all that follows them, which must stay exact.

    There, pixels and confidences share a tensor, and one 8-bit scale for both rounds every confidence to 0.
    """
    head, feeds_convolution = [], set[str]()
    for node in reversed(model.graph.node):
        is_early = not feeds_convolution.isdisjoint(node.output)
        if not is_early:
            head.append(node.name)
        if is_early or node.op_type == "Conv":
            feeds_convolution.update(node.input)
    return head
