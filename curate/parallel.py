"""Runs per-image work on every core, or on a cluster.

Threads suffice, since decoding, hashing and OpenCV release the GIL, and unlike processes they cost nothing to start.
"""

import gc
import os
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

import cv2
from threadpoolctl import threadpool_limits

from curate.errors import InputError
from curate.terminal import progress

Item = TypeVar("Item")
Result = TypeVar("Result")
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]

AHEAD_PER_WORKER = 8
OBJECTS_BETWEEN_COLLECTIONS = 20_000
cluster_map: ContextVar[Mapper | None] = ContextVar("cluster_map", default=None)


def worker_count() -> int:
    setting = os.environ.get("CURATE_WORKERS") or str(cv2.getNumberOfCPUs())
    if not setting.isdecimal() or int(setting) < 1:
        raise InputError(f"CURATE_WORKERS is {setting!r}. Set it to a whole number of at least 1, or unset it.")
    return int(setting)


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """Stop OpenCV, BLAS and OpenMP from starting threads of their own, which would only fight with ours."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(before)


@contextmanager
def rare_garbage_collection() -> Iterator[None]:
    """Each collection walks the rows of every image again, and they hold no cycles."""
    before = gc.get_threshold()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def parallel_map(
    function: Callable[[Item], Result], items: Collection[Item], title: str = "", batch: int = 1
) -> Iterable[Result]:
    """Like `map`, on this machine. Give a `batch` if one item is less work than handing it to a thread."""
    workers = worker_count()
    results = ordered_map(partial(apply_to_all, function), batches(items, batch), workers, AHEAD_PER_WORKER * workers)
    return progress(chain.from_iterable(results), len(items), title)


def shared_map(function: Callable[[Item], Result], items: Iterable[Item], total: int, title: str) -> Iterable[Result]:
    """Like `map`, on the cluster if one is in use. So the function, the items and the results must all pickle."""
    workers = worker_count()
    mapper = cluster_map.get() or partial(ordered_map, workers=workers, ahead=AHEAD_PER_WORKER * workers)
    return progress(mapper(function, items), total, title)


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int, ahead: int
) -> Iterator[Result]:
    with ThreadPoolExecutor(workers) as pool:
        yield from in_order((pool.submit(function, item) for item in items), ahead)


def in_order(futures: Iterable[Future[Result]], ahead: int) -> Iterator[Result]:
    """Their results. Work is started only a little ahead of the reader, so memory is bounded and Ctrl-C is prompt."""
    pending: deque[Future[Result]] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def apply_to_all(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    return [function(item) for item in items]
