"""The hooks' log. They run detached, so this is the only place where they can say that something went wrong."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agentpack_git.errors import AgentpackError
from agentpack_git.redact import redact
from agentpack_git.state import State, replace_file
from agentpack_git.text import one_line, split_lines

LOG = "logs/hooks.log"
"""Plain text, since the shims also send it whatever a broken install prints."""

_KEPT_LINES = 200


def record(state: State, hook: str, message: str) -> None:
    line = f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {hook}: {one_line(redact(message), 500)}"
    with suppress(AgentpackError, OSError), state.lock("hooks-log"):
        replace_file(state.prepare(LOG), "\n".join((*recent(state, _KEPT_LINES), line, "")).encode(errors="replace"))


def recent(state: State, limit: int = 5) -> list[str]:
    """The last lines, oldest first."""
    return [one_line(redact(line), 600) for line in split_lines(state.read(LOG) or "")[-limit:] if line.strip()]


@contextmanager
def logged(state: State, hook: str) -> Iterator[None]:
    """One step's failure is logged, and the next step still runs."""
    try:
        yield
    except AgentpackError as error:
        record(state, hook, "; ".join(filter(None, (error.message, error.hint))))
    except Exception as error:
        import traceback

        frame = traceback.extract_tb(error.__traceback__)[-1]
        record(state, hook, f"{type(error).__name__}: {error} ({os.path.basename(frame.filename)}:{frame.lineno})")
