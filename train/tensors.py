"""A run's files of tensors. Each carries a record of its own, and none is pickled."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import msgspec
import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from curate.files import write_atomically
from train.runs import reading

T = TypeVar("T")
Tensors = Mapping[str, Tensor]


def write_tensors(path: Path, tensors: Tensors, record: msgspec.Struct) -> None:
    dense = {name: tensor.contiguous() for name, tensor in tensors.items()}
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, safetensors.torch.save(dense, {"record": msgspec.json.encode(record).decode()}))


def read_tensors(path: Path, kind: type[T]) -> tuple[Tensors, T]:
    with reading(path, SafetensorError), safe_open(path, "pt") as file:
        record = msgspec.json.decode((file.metadata() or {}).get("record", ""), type=kind)
        # Read, not mapped: Windows cannot replace a file while tensors map it.
        return safetensors.torch.load(path.read_bytes()), record
