"""Threads for work that numpy, numba, GDAL or scikit-learn do without the interpreter lock."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from .feedback import Feedback

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_threads(
    function: Callable[[Item], Answer],
    items: Sequence[Item],
    feedback: Feedback | None = None,
    workers: int | None = None,
) -> Iterator[Answer]:
    """Yield answers in order. Only a few run ahead of the consumer, which bounds memory."""
    from threadpoolctl import threadpool_limits

    workers = workers or core_count()
    pending: deque[Future[Answer]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        with threadpool_limits(1):
            for done in range(len(items)):
                ahead = items[done + len(pending) : done + workers + 1]
                pending.extend(pool.submit(function, item) for item in ahead)
                yield pending.popleft().result()
                if feedback:
                    feedback.progress((done + 1) / len(items))
    finally:
        pool.shutdown(cancel_futures=True)
