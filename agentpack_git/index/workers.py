"""Spreading the work of filling the cache over several processes.

Each worker is a new Python that runs this module. `multiprocessing` would either fork, which is unsafe on macOS and
beside threads, or run the caller's main script again, with the repository's own files on Python's path.
"""

import gc
import operator
import os
import subprocess
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import islice
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST = 4
"""The most workers. Each costs memory, and beyond four they wait for the process that stores their results."""


class Work(NamedTuple):
    jobs: Sequence[Callable[[], Any]]
    take: Callable[[Iterator[Any]], object]
    """Is called in this process, and must read all the results of the jobs."""
    worthwhile: bool = False


def do(*works: Work) -> None:
    """The same workers do them all. So they keep what they have learnt, and go on while earlier results are stored."""
    jobs = [job for work in works for job in work.jobs]
    with closing(spread(operator.call, jobs, worthwhile=any(work.worthwhile for work in works))) as results:
        for work in works:
            work.take(islice(results, len(work.jobs)))


def spread(job: Callable[[T], R], items: Sequence[T], *, worthwhile: bool) -> Generator[R]:
    """`map(job, items)`, in other processes where that pays. The job, the items and the results are pickled."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count, done = min(cores, _MOST, len(items)), 0
    if worthwhile and count > 1:
        import pickle

        # A sandbox may forbid a worker or kill it. An error of the job's own is raised when it is done again here.
        with suppress(OSError, EOFError, pickle.UnpicklingError), ExitStack() as stack:
            workers = [_start(stack) for _ in range(count)]
            for number, worker in enumerate(workers):
                assert worker.stdin
                with worker.stdin:
                    pickle.dump((job, items[number::count]), worker.stdin)
            while done < len(items):
                results = workers[done % count].stdout
                assert results
                yield pickle.load(results)
                done += 1
    yield from map(job, items[done:])


def _start(stack: ExitStack) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-P", "-m", __name__]
    worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    stack.enter_context(worker)
    stack.callback(worker.kill)
    return worker


def _work() -> None:
    """A thread does the job, so that it goes on while a result waits to be read. If no one is left to read, we end."""
    import pickle
    from concurrent.futures import ThreadPoolExecutor

    gc.set_threshold(200_000, 50, 100)  # As in a command, which is over before its garbage matters.
    job, items = pickle.load(sys.stdin.buffer)
    with ThreadPoolExecutor(1) as thread:
        try:
            for result in thread.map(lambda item: pickle.dumps(job(item)), items):
                sys.stdout.buffer.write(result)
                sys.stdout.buffer.flush()
        finally:
            thread.shutdown(cancel_futures=True)


if __name__ == "__main__":
    _work()
