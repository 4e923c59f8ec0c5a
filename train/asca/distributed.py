"""Training in the several processes that `torchrun` starts. Without it, there is one, and it leads."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.distributed as dist

PROCESSES = int(os.environ.get("WORLD_SIZE", "1"))
LOCAL_RANK = int(os.environ.get("LOCAL_RANK", "0")) if PROCESSES > 1 else 0
IS_LEADER = PROCESSES == 1 or os.environ.get("RANK") == "0"  # Only the leader writes and reports.


@contextmanager
def process_group(device: torch.device) -> Iterator[None]:
    if PROCESSES == 1 or dist.is_initialized():
        yield
        return
    dist.init_process_group("nccl" if device.type == "cuda" and dist.is_nccl_available() else "gloo")
    yield
    dist.destroy_process_group()  # Not after a failure, when it could wait for the others. torchrun ends them.


def wait_for_all() -> None:
    if PROCESSES > 1:
        dist.barrier()
