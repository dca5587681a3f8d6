"""What the hook shims run: `python -m agentpack_git.hook_entry drain|detached|pre-push`. It loads no click."""

import os
import sys
from contextlib import suppress

from agentpack_git import system
from agentpack_git.api import hooks

BLOCKED = 86
"""The one status that stops a push. A crash, or a Python that cannot start, gives another."""


def main(arguments: list[str]) -> int:
    if arguments not in (["drain"], ["detached"], ["pre-push"]):
        print("usage: python -m agentpack_git.hook_entry drain|detached|pre-push", file=sys.stderr)
        return 2
    if arguments == ["pre-push"]:
        return _pre_push()
    if arguments == ["detached"]:
        system.detach()
    hooks.drain(wait=arguments == ["drain"], common_dir=os.environ.get("AGENTPACK_COMMON_DIR"))
    return 0


def _pre_push() -> int:
    try:
        allowed = hooks.check_push(system.fsdecode(sys.stdin.buffer.read()), _tell)
    except KeyboardInterrupt:
        return BLOCKED
    return 0 if allowed else BLOCKED


def _tell(line: str) -> None:
    """Print a line without buffering it. If stderr is closed, Python's failure to flush would change our status."""
    if sys.stderr:
        with suppress(OSError):
            os.write(sys.stderr.fileno(), f"{line}\n".encode(errors="backslashreplace"))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
