"""Runs the per-image work and the pair checks on a Dask cluster whose workers see the same sources."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
from threadpoolctl import threadpool_limits

from curate.cache import LIBRARIES
from curate.errors import InputError
from curate.files import sha256
from curate.parallel import Item, Result, apply_to_all, batches, cluster_map, in_order

if TYPE_CHECKING:
    from distributed import Client

SECONDS_TO_CONNECT = 10
BATCH = 16  # items in a task, which costs the scheduler about as much as one image costs a worker
AHEAD_PER_THREAD = 4


@contextmanager
def use_cluster(scheduler: str) -> Iterator[None]:
    """Inside this block, curate's functions give their heavy work to the Dask scheduler at this address.

    The results are those of a local run, also if workers die. Trust the cluster: Dask exchanges pickles.
    """
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise InputError('A cluster needs Dask. In the repository, run: pip install ".[cluster]"') from error
    try:
        client = Client(scheduler, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}. Give tcp://HOST:PORT.") from error
    with client:
        _require_workers(client, scheduler)
        token = cluster_map.set(partial(_map, client))
        try:
            yield
        finally:
            cluster_map.reset(token)


def _require_workers(client: "Client", scheduler: str) -> None:
    try:
        client.wait_for_workers(1, timeout=SECONDS_TO_CONNECT)
    except TimeoutError as error:
        raise InputError(f"The scheduler at {scheduler} has no workers. Run: dask worker {scheduler}") from error
    try:
        client.run(_work, _release(), len, [])
    except ModuleNotFoundError as error:
        raise InputError(f'A worker of {scheduler} lacks {error.name}. Run there: pip install ".[cluster]"') from error


def _map(client: "Client", function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    from distributed import KilledWorker
    from distributed.client import FutureCancelledError

    ahead = AHEAD_PER_THREAD * max(sum(client.nthreads().values()), 1)
    # Bound into one callable, or Dask would search the items for tasks of its own.
    tasks = (partial(_work, _release(), function, batch) for batch in batches(items, BATCH))
    futures: Iterator[Any] = (client.submit(task, pure=False) for task in tasks)
    try:
        for results in in_order(futures, ahead):
            yield from results
    except FileNotFoundError as error:
        raise InputError(f"A worker cannot see {error.filename}. Give it the sources under the same paths.") from error
    except (KilledWorker, FutureCancelledError) as error:
        raise InputError(f"The cluster failed: {error} Run the command again; finished work is kept.") from error


def _work(release: str, function: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    """What a worker runs. Results of other code must never reach the cache, so each task checks."""
    if release != _release():
        raise InputError(f"A worker runs {_release()}, and this command {release}. Install the same on both.")
    _leave_threading_to_dask()
    return apply_to_all(function, items)


@cache
def _leave_threading_to_dask() -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)


@cache
def _release() -> str:
    digests = sorted(sha256(path.read_text("utf-8").encode()) for path in Path(__file__).parent.rglob("*.py"))
    return f"curate {sha256(''.join(digests).encode())[:8]} with {LIBRARIES}"
