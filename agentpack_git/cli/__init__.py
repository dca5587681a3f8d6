"""The command line. This is the one place where an exception becomes a message and an exit status."""

from __future__ import annotations

import gc
import os
import sys

from agentpack_git import system
from agentpack_git.errors import AgentpackError, explained

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_INTERRUPTED = 130


def main() -> NoReturn:
    # A command is over before its garbage matters, and full collections took a tenth of a pack's time.
    gc.set_threshold(200_000, 50, 100)
    if sys.argv[1:2] in (["hook"], ["prompt-hook"]) and sys.argv[2:] not in (["-h"], ["--help"]):
        from agentpack_git.cli import agent_hook

        # A hook leaves nothing unwritten, and Python's orderly shutdown would add a fifth to a silent one's time.
        os._exit(agent_hook.run(sys.argv[1:]))
    import click

    from agentpack_git.cli.main_group import group
    from agentpack_git.cli.terminal import closed_pipe, use_utf8

    use_utf8()
    try:
        # Completion calls us by the script's name; people call us through git.
        completing = "_GIT_AGENTPACK_COMPLETE" in os.environ
        name = "git-agentpack" if completing else "git agentpack"
        # On Windows click would expand `*` and `$NAME` even in a quoted task, pattern or pathspec.
        status = group.main(prog_name=name, standalone_mode=False, windows_expand_args=False)
        sys.stdout.flush()
        sys.stderr.flush()
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "git agentpack"
        _fail(error.format_message(), f"see `{command} -h`", error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), "", error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(_INTERRUPTED)
    except Exception as error:
        if system.is_closed_pipe(error):
            sys.exit(closed_pipe())
        if os.environ.get("AGENTPACK_DEBUG") and not isinstance(error, AgentpackError | OSError):
            raise
        failure = explained(error)
        _fail(failure.message, failure.hint, failure.exit_code)
    # All is written by now, and taking the modules apart would add a twentieth to a pack's time.
    os._exit(status if isinstance(status, int) else 0)


def _fail(message: str, hint: str, status: int) -> NoReturn:
    from agentpack_git.text import one_line

    print(f"error: {one_line(message, 1000)}", file=sys.stderr)
    if hint:
        print(f"hint: {one_line(hint, 1000)}", file=sys.stderr)
    sys.exit(status)
