"""Share work among the cores, and show its progress where it is long."""

import contextlib
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from shapegym.core.errors import whole_number

Job = TypeVar("Job")
Result = TypeVar("Result")

PATIENCE = 2.0  # seconds before a progress bar appears


def count_workers(workers: int | None) -> int:
    if workers is not None:
        return whole_number("workers", workers, most=4096)
    allowed = getattr(os, "sched_getaffinity", None)  # a cluster's job may have part of a node
    return len(allowed(0)) if allowed else os.cpu_count() or 1


def parallel_map(
    work: Callable[[Job], Result], jobs: Sequence[Job], workers: int | None, title: str
) -> Iterator[Result]:
    """`work(job)` for each job, in order. Compiled kernels release the GIL, so threads suffice."""
    n_workers = min(count_workers(workers), len(jobs))
    with _progress(title, len(jobs)) as advance:
        for result in map(work, jobs) if n_workers <= 1 else _in_threads(work, jobs, n_workers):
            advance()
            yield result


def _in_threads(
    work: Callable[[Job], Result], jobs: Sequence[Job], n_workers: int
) -> Iterator[Result]:
    pool = ThreadPoolExecutor(n_workers)
    try:
        futures: deque[Future[Result]] = deque(pool.submit(work, job) for job in jobs)
        while futures:
            yield futures.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def _progress(title: str, total: int) -> Iterator[Callable[[], None]]:
    began, done, bar = time.monotonic(), 0, None
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules

    def advance() -> None:
        nonlocal done, bar
        done += 1
        if bar is None and watched and done < total and time.monotonic() - began > PATIENCE:
            from rich.console import Console
            from rich.progress import Progress

            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            bar.add_task(title, total=total)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    with contextlib.ExitStack() as stack:
        yield advance
