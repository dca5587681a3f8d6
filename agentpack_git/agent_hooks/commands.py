"""The hook that summarises test, build and lint commands.

Gemini CLI and opencode let a hook replace any command's output afterwards. Codex does not, and Claude Code only after a
success, so for them the line is rewritten first. The command still runs in the agent's own shell, with its folder,
variables and aliases. Only its output is piped to `summaries`, which exits with the command's status.
"""

from __future__ import annotations

import os
import sys

from agentpack_git.agent_hooks import place
from agentpack_git.shell import command_lines
from agentpack_git.store import places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentpack_git.agents.hook_events import Answer, HookEvent

HOOK = "commands"
SUMMARISE = "--summarise"

_SHORT_OUTPUT = 1000
"""Characters. A summary would save next to nothing."""
_POSIX_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")


def before(event: HookEvent) -> Answer:
    line = command_lines.parse(event.command)
    if not line or event.in_background or event.given.get("tool_target_is_remote") or not (here := place.of(event)):
        return None
    # Claude Code always uses bash or zsh. Codex uses the user's shell.
    if event.agent == "codex" and os.path.basename(os.environ.get("SHELL") or "sh") not in _POSIX_SHELLS:
        return None
    from agentpack_git.agents import permissions

    # By its path, since the agent's shell may have another PATH than its hooks have.
    # Python's variables are the command's, as after `export PYTHONPATH=src`, unless we were found by them ourselves.
    isolation = "-P" if "PYTHONPATH" in os.environ else "-EP"
    reader = f"{_quoted(sys.executable)} {isolation} -m agentpack_git hook {SUMMARISE}"
    report = f"printf '\\n%s%s\\n' {command_lines.status_mark(line.text)} \"$?\""
    own = [*line.preparations, *line.checks]
    if not permissions.allows_rewrite(event, here.root, own, ["true", report, reader]) or here.skips(HOOK):
        return None
    # The status is reported even where a failure ends its shell, as under `set -e` or on zsh's unmatched pattern.
    piped = f"{{ ({line.text}) && true; {report}; }} 2>&1 | {reader} {_quoted(line.text)}"
    if event.agent == "codex":  # It does not tell a hook that the model asked for a terminal.
        piped = f"if [ -t 1 ]; then {line.text}; else {piped}; fi"
    return event.rewriting(" && ".join((*line.preparations, piped)))


def after(event: HookEvent) -> Answer:
    line = command_lines.parse(event.command)
    result = event.result() if line and not event.in_background else None
    if not line or not result or not (here := place.of(event)):
        return None
    is_short = not result.file and len(result.output) < _SHORT_OUTPUT
    # A success is still recorded if it may end a recorded failure, which would otherwise feed the next packs.
    if (is_short and (result.status or not _has_last_failed(here.root))) or here.skips(HOOK):
        return None
    from agentpack_git.agent_hooks import summaries

    # Claude Code's shell stays where `cd` took it, so its event names that folder already.
    steps = [] if event.agent == "claude" else [step[3:] for step in line.preparations if step.startswith("cd ")]
    folder = os.path.join(here.folder, event.working_folder, *(step.strip("'\" ") for step in steps))
    text = summaries.of_result(line.text, result, os.path.realpath(folder if os.path.isdir(folder) else here.folder))
    return event.replacing(text, result.status) if text and not is_short else None


def _has_last_failed(root: str) -> bool:
    """Whether some recorded command's latest run failed."""
    from agentpack_git.agents.hook_events import parse_object

    try:
        with open(os.path.join(root, places.STATE, places.CHECKS), encoding="utf-8", errors="replace") as log:
            records = [record for line in log if (record := parse_object(line))]
    except OSError:
        return False
    return any({str(record.get("command")): record.get("status") for record in records}.values())


def _quoted(word: str) -> str:
    return "'" + word.replace("'", "'\\''") + "'"
