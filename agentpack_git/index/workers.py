"""Spreading the work of filling the cache over several processes."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST = 4
"""The most workers. Each costs memory, and beyond four they wait for the process that stores their results."""

_job: Callable[[Any], Any]
"""In a worker, what it does with each item. The job is inherited by the fork, so it need not be pickled."""


def spread(job: Callable[[T], R], items: Sequence[T], *, worthwhile: bool) -> Iterator[R]:
    """`map(job, items)`, in forked processes where that is safe and pays."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    count, done = min(cores, _MOST, len(items)), 0
    if worthwhile and count > 1 and _may_fork():
        from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
        from multiprocessing import get_context

        pool = None
        try:
            pool = ProcessPoolExecutor(count, get_context("fork"), _adopt, (job, os.getpid()))
            for result in pool.map(_work, items):
                done += 1
                yield result
        except (OSError, NotImplementedError, BrokenProcessPool):  # Sandboxes forbid semaphores, or kill a worker.
            pass
        finally:
            if pool:
                pool.shutdown(cancel_futures=True)
    yield from map(job, items[done:])


def _may_fork() -> bool:
    from multiprocessing import current_process

    # A fork would copy other threads' locks in their held state, and a pool's worker may have no children.
    return threading.active_count() == 1 and not current_process().daemon


def _adopt(job: Callable[[Any], Any], parent: int) -> None:
    import signal
    import time

    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to report.
    threading.Thread(target=leave_with_parent, daemon=True).start()


def _work(item: Any) -> Any:
    return _job(item)
