"""What the hook shims run: `python -m agentpack_git.hook_entry drain|detached|pre-push`. It skips click."""

import os
import sys
from contextlib import suppress

from agentpack_git.api import hooks
from agentpack_git.errors import AgentpackError, RepositoryError
from agentpack_git.git.repo import Repo, discover

BLOCKED = 86
"""The one status that stops a push. A crash, or a Python that cannot start, gives another."""


def main(arguments: list[str]) -> int:
    if arguments not in (["drain"], ["detached"], ["pre-push"]):
        print("usage: python -m agentpack_git.hook_entry drain|detached|pre-push", file=sys.stderr)
        return 2
    if arguments == ["detached"]:
        _detach()
    if arguments != ["pre-push"]:
        hooks.drain(wait=arguments == ["drain"], common_dir=os.environ.get("AGENTPACK_COMMON_DIR"))
        return 0
    try:
        repo = discover()
    except RepositoryError:  # A bare repository has hooks too, and no work to look at.
        return 0
    from agentpack_git.learning import failures
    from agentpack_git.store.state import State

    with failures.logged(State(repo.root), "pre-push"):
        return _pre_push(repo)
    _tell("warning: git agentpack could not check this push; see .agentpack/logs/hooks.log")
    return 0


def _detach() -> None:
    """Outlive the terminal, and hold no pipe that git's caller may be waiting on."""
    with suppress(OSError):
        os.setsid()
    os.closerange(3, 256)


def _pre_push(repo: Repo) -> int:
    from agentpack_git.loop import prepush

    try:
        updates = os.fsdecode(sys.stdin.buffer.read())
        verdict = prepush.check(repo, updates, _tell)
    except AgentpackError as error:
        _tell(f"warning: {error.message}\nhint: {error.hint}")
        raise
    except KeyboardInterrupt:
        return BLOCKED
    for line in verdict.lines:
        _tell(line)
    return 0 if verdict.ok else BLOCKED


def _tell(line: str) -> None:
    """A verdict never depends on being able to print it. What stayed in a buffer would change our exit status."""
    if sys.stderr:
        with suppress(OSError):
            os.write(sys.stderr.fileno(), f"{line}\n".encode(errors="backslashreplace"))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
