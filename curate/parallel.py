"""Runs per-image work on every core.

Threads suffice, since decoding, hashing and OpenCV release the GIL, and unlike processes they cost nothing to start.
"""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import cv2
from threadpoolctl import threadpool_limits

from curate.errors import InputError
from curate.terminal import progress

Item = TypeVar("Item")
Result = TypeVar("Result")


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


def parallel_map(function: Callable[[Item], Result], items: Collection[Item], title: str = "") -> Iterable[Result]:
    """Like `map`, in order. It runs only a little ahead of its reader, so memory is bounded and Ctrl-C is prompt."""

    def results() -> Iterator[Result]:
        workers = worker_count()
        pending: deque[Future[Result]] = deque()
        with ThreadPoolExecutor(workers) as pool:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 8 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    return progress(results(), len(items), title)
