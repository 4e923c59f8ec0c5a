"""Times whole processes, as users meet them."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, NamedTuple


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def run_python(*arguments: object, python: object = sys.executable, statuses: tuple[int, ...] = (0,)) -> Cost:
    command, start = [str(python), *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)  # Linux only: it gives this one process's peak, in kilobytes
    if (code := os.waitstatus_to_exitcode(status)) not in statuses:
        raise subprocess.CalledProcessError(code, command)
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def run_curate(project: object, *arguments: object) -> Cost:
    return run_python("-m", "curate", "-C", project, *arguments, statuses=(0, 1) if "audit" in arguments else (0,))
