"""Two guards against a loop that goes nowhere. Both live in memory, need no repository, and are safe across threads."""

import threading
from collections import Counter, deque
from collections.abc import Hashable
from typing import Self, overload

HISTORY_DEPTH = 6
DEFAULT_MAX_ITERATIONS = 20


class OscillationDetector:
    """Remembers the last few states of each task, so that a return to one of them is noticed.

    >>> detector = OscillationDetector()
    >>> [detector.check_and_record("task", state) for state in "ABA"]
    [True, True, False]

    With a single task, leave it out: `detector.check_and_record(state)`.
    """

    def __init__(self, depth: int = HISTORY_DEPTH) -> None:
        if depth < 1:
            raise ValueError("depth must be at least 1")
        self.depth = depth
        self._states: dict[Hashable, deque[Hashable]] = {}
        self._lock = threading.Lock()

    @overload
    def check_and_record(self, task: Hashable, /) -> bool: ...
    @overload
    def check_and_record(self, task: Hashable, state: Hashable) -> bool: ...
    def check_and_record(self, task: Hashable, state: Hashable = ...) -> bool:
        """True if the state is new, and it is remembered. False for a repeat, and nothing changes."""
        if state is ...:
            task, state = None, task
        with self._lock:
            states = self._states.setdefault(task, deque(maxlen=self.depth))
            if state in states:
                return False
            states.append(state)
            return True

    def history(self, task: Hashable = None) -> tuple[Hashable, ...]:
        """What is remembered, oldest first."""
        with self._lock:
            return tuple(self._states.get(task, ()))

    def reset(self, task: Hashable = None) -> None:
        """Forget one task, or with no argument all of them."""
        with self._lock:
            self._states = {} if task is None else {key: kept for key, kept in self._states.items() if key != task}


class IterationBudget:
    """Allows each task a number of iterations. Take a slot before the work, and give it back if nothing came of it.

    >>> budget = IterationBudget(1)
    >>> budget.try_consume("task"), budget.try_consume("task")
    (True, False)

    With a single task, leave it out: `budget.try_consume()`.
    """

    def __init__(self, max_iterations: int = DEFAULT_MAX_ITERATIONS) -> None:
        if max_iterations < 0:
            raise ValueError("max_iterations must not be negative")
        self.max_iterations = max_iterations
        self._used: Counter[Hashable] = Counter()
        self._lock = threading.Lock()

    @classmethod
    def with_max(cls, max_iterations: int) -> Self:
        """A fresh budget that allows each task this many iterations."""
        return cls(max_iterations)

    def try_consume(self, task: Hashable = None) -> bool:
        """Take a slot. False if none is left."""
        with self._lock:
            if self._used[task] >= self.max_iterations:
                return False
            self._used[task] += 1
            return True

    def refund(self, task: Hashable = None) -> None:
        """Give a slot back. The count never goes below zero."""
        with self._lock:
            self._used[task] = max(self._used[task] - 1, 0)

    def used(self, task: Hashable = None) -> int:
        return self._used[task]

    def remaining(self, task: Hashable = None) -> int:
        return max(self.max_iterations - self._used[task], 0)

    def reset(self, task: Hashable = None) -> None:
        """Start one task afresh, or with no argument all of them."""
        with self._lock:
            if task is None:
                self._used.clear()
            else:
                self._used.pop(task, None)
