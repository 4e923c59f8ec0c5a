"""Removes what Ultralytics' training wastes on a CPU. The arithmetic is the same, up to rounding."""

import ctypes
import platform
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor
from torch.optim import Optimizer
from torch.overrides import TorchFunctionMode

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # From glibc's malloc.h.


def keep_freed_memory() -> None:
    """glibc returns large blocks to the system, so that each step would fault all its pages in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


@contextmanager
def lean_musgd(optimizer: Optimizer) -> Iterator[None]:
    """Meanwhile, MuSGD orthogonalises in float32 and without padding.

    It pads the matrices of a group to one size. That saves a GPU's kernel launches, and doubles a CPU's work.
    """
    groups = optimizer.param_groups
    optimizer.param_groups = [part for group in groups for part in _by_shape(group)]
    try:
        with _SkipBfloat16():
            yield
    finally:
        optimizer.param_groups = groups


def _by_shape(group: dict[str, Any]) -> list[dict[str, Any]]:
    if not group.get("use_muon"):
        return [group]
    alike = defaultdict(list)
    for parameter in group["params"]:
        alike[parameter.shape].append(parameter)
    return [group | {"params": parameters} for parameters in alike.values()]


class _SkipBfloat16(TorchFunctionMode):
    """Most CPUs emulate bfloat16, many times more slowly."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return args[0] if func is Tensor.bfloat16 else func(*args, **(kwargs or {}))
