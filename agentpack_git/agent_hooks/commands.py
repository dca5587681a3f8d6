"""The hook after a shell command. It notes where the command may have changed files, and summarises a long test log.

The command itself is never changed, so a summary is given only where the agent lets a hook replace a result.
"""

import json
import os
import re

from agentpack_git import system
from agentpack_git.agent_hooks.events import Answer, HookEvent, ShellResult, Workplace
from agentpack_git.git import glance
from agentpack_git.shell import tools
from agentpack_git.shell.commands import split
from agentpack_git.store import places

_LONG_TOKENS = 2000
"""A log of up to so many tokens is left as it is: one step back to the raw log would cost more than a summary saves."""
_LONG_CHARACTERS = 2 * _LONG_TOKENS
"""A shorter log hardly has that many tokens, so the tokenizer is not loaded to count them."""
_LEADING_CD = r"^(?:cd [^&;]+&& *)+"
_READ_BYTES = 1 << 16
_MOST_WORDS = 200
"""So many words of a line are tried as paths. Each costs a few system calls."""


def on_command(event: HookEvent, here: Workplace) -> Answer:
    if tools.only_looks(event.command):
        return None
    is_check = tools.is_check(event.command)
    here.conversation.add("check" if is_check else "command", roots=_work_trees(event, here))
    if not is_check or not (result := event.result()):
        return None
    if not tools.asks_for_output(event.command) and _is_long(result) and not here.skips("commands"):
        return _recorded(event, result, here)
    # A recorded failure leads the next packs until a pass of the same command is recorded too.
    if not result.status and _has_failure_on_record(here) and not here.skips("commands"):
        _recorded(event, ShellResult(0, ""), here)
    return None


def _work_trees(event: HookEvent, here: Workplace) -> list[str]:
    """The roots of the work tree that the command ran in, and of those that any of its words leads into."""
    commands = split(event.command)
    words = [(one.folder, word) for one in commands for word in (*one.words, *dict(one.redirections).values())]
    roots = {here.tree.root}
    for folder, word in words[:_MOST_WORDS]:
        parts = (os.path.expanduser(os.path.expandvars(part)) for part in (folder, word.rpartition("=")[2]))
        roots.add(glance.root_of(system.real_path(system.joined(event.command_folder, *parts))))
    return sorted(filter(None, roots))


def _is_long(result: ShellResult) -> bool:
    if result.file or len(result.output) < _LONG_CHARACTERS:
        return bool(result.file)
    from agentpack_git import tokens

    return tokens.counter().count(result.output[:_READ_BYTES]) > _LONG_TOKENS


def _has_failure_on_record(here: Workplace) -> bool:
    """Whether the latest run of some command failed. `check_log` could tell, but is slow to load."""
    try:
        with open(os.path.join(here.tree.root, places.STATE, places.CHECKS), "rb") as log:
            return any({record["command"]: record["status"] for record in map(json.loads, log)}.values())
    except OSError:
        return False
    except (ValueError, LookupError, TypeError):  # The log is damaged, so it may hold a failure.
        return True


def _recorded(event: HookEvent, result: ShellResult, here: Workplace) -> Answer:
    """Record the command just as if `run` had run it. The answer is its summary, if that is worth having."""
    from pathlib import Path

    from agentpack_git.agents.table import shell_bytes
    from agentpack_git.checks.run import run_check
    from agentpack_git.git.repo import discover
    from agentpack_git.process import Exit, Sink

    def replay(write: Sink) -> Exit:
        if result.file:
            with open(result.file, "rb") as file:
                while chunk := file.read(_READ_BYTES):
                    write(chunk)
        else:
            write(result.output.encode(errors="replace"))
        return Exit(result.status, 0.0)

    # The record names the checks alone, and the folder that any `cd` before them led to.
    line, entered = re.sub(_LEADING_CD, "", event.command.strip()), split(event.command)[-1].folder
    # Claude Code's shell stays where `cd` took it, so its event names that folder already.
    entered = "" if event.agent.name == "claude" else entered
    folder = Path(system.real_path(system.joined(event.command_folder, entered)))
    folder = folder if folder.is_dir() and glance.root_of(str(folder)) else Path(event.folder)
    repo = discover(folder)
    done = run_check(repo, line, cwd=folder, source=replay, max_bytes=shell_bytes)
    if not done.record.log or done.summary.tokens >= done.summary.raw_tokens * 0.9:
        return None
    # The agent's next command may well start in another folder, so the raw log is named by its full path there.
    log, text = repo.root / done.record.log, done.summary.text
    is_at_root = folder.as_posix() == here.tree.root
    return event.replacing(
        text if is_at_root else text.replace(system.relative_path(log, folder), log.as_posix()), result.status
    )
