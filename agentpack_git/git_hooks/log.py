"""The hooks' log. They run detached, so this is the only place where they can say that something went wrong.

It is plain text, since the shims also send it whatever a broken install prints.
"""

import errno
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from agentpack_git.errors import AgentpackError
from agentpack_git.redact import redact
from agentpack_git.store import places
from agentpack_git.store.state import State
from agentpack_git.text import one_line, split_lines

_KEPT_LINES = 200


def record(state: State, hook: str, message: str) -> None:
    line = f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {hook}: {one_line(redact(message), 500)}"
    with suppress(AgentpackError, OSError), state.lock("hooks-log"):
        state.write(places.HOOKS_LOG, "\n".join((*recent(state, _KEPT_LINES), line, "")))


def recent(state: State, limit: int = 5) -> list[str]:
    """The last lines, oldest first."""
    lines = split_lines(state.read(places.HOOKS_LOG) or "")
    return [one_line(redact(line), 600) for line in lines[-limit:] if line.strip()]


def is_lack_of_space(error: BaseException | None) -> bool:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return True
    return error is not None and is_lack_of_space(error.__cause__)


@contextmanager
def logged(state: State, hook: str, *, unless: Callable[[Exception], bool] = lambda _: False) -> Iterator[None]:
    """One step's failure is logged, and the next step still runs."""
    try:
        yield
    except Exception as error:
        if unless(error):
            raise
        record(state, hook, _described(error))


def _described(error: Exception) -> str:
    if isinstance(error, AgentpackError):
        return "; ".join(filter(None, (error.message, error.hint)))
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({os.path.basename(frame.filename)}:{frame.lineno})"
