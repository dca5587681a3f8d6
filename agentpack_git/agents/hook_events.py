"""What the agents send to a hook, in one form, and the answers that each of them takes.

Every hook loads this, mostly to find that it has nothing to say. So it imports neither `re` nor `dataclasses`, either
of which takes as long to load as Python does to start.
"""

from __future__ import annotations

import os
from _json import make_scanner
from types import SimpleNamespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Answer = dict[str, Any] | None

START = "start"
PROMPT = "prompt"
BEFORE_COMMAND = "before a command"
AFTER_COMMAND = "after a command"
EDIT = "edit"
STOP = "stop"

SHELL_TOOLS = {"claude": "Bash", "codex": "Bash", "gemini": "run_shell_command", "opencode": "bash"}
EDIT_TOOLS = {
    "claude": ("Edit", "MultiEdit", "Write"),
    "codex": ("apply_patch",),
    "gemini": ("replace", "write_file"),
    "opencode": ("edit", "multiedit", "write", "apply_patch"),
}
CONTEXT_CHARACTERS = 9000
"""From 10,000 on, Claude Code shows the model only a preview of what a hook adds."""

# Our script for opencode uses Claude Code's names.
_KINDS = {
    "SessionStart": START,
    "UserPromptSubmit": PROMPT,
    "BeforeAgent": PROMPT,
    "Stop": STOP,
    "AfterAgent": STOP,
}
_AFTER_TOOL = ("PostToolUse", "AfterTool")
_PATCH_HEADS = ("*** Update File: ", "*** Add File: ", "*** Move to: ")


class HookEvent:
    def __init__(self, agent: str, given: dict[str, Any]) -> None:
        """With no `agent`, it is told from the event, as for `prompt-hook`."""
        self.given = given
        self.name = _text(given, "hook_event_name") if "hook_event_name" in given else "UserPromptSubmit"
        self.agent = agent or ("gemini" if self.name == "BeforeAgent" else "claude")
        if self.agent == "claude" and "COPILOT_CLI" in os.environ and "permission_mode" not in given:
            self.agent = "copilot"  # It runs Claude Code's hooks, but has its own answers and permissions.
        self.session = _text(given, "session_id")
        self.folder = _text(given, "cwd")
        self.prompt = _text(given, "prompt")
        self.arguments = _object(given, "tool_input")
        self.command = _text(self.arguments, "command")
        self.kind = self._kind()

    @property
    def in_background(self) -> bool:
        return bool(self.arguments.get("run_in_background") or self.arguments.get("is_background"))

    @property
    def working_folder(self) -> str:
        """Where the model asked for a command to run, if not in `folder`."""
        return _text(self.arguments, "dir_path") or _text(self.arguments, "workdir")

    @property
    def escapes_html(self) -> bool:
        """Gemini CLI turns `<` and `>` into HTML entities in what a hook adds."""
        return self.agent == "gemini"

    def _kind(self) -> str:
        tool = _text(self.given, "tool_name")
        if self.name == "PreToolUse" and tool == SHELL_TOOLS.get(self.agent):
            return BEFORE_COMMAND
        if self.name in _AFTER_TOOL and tool == SHELL_TOOLS.get(self.agent):
            return AFTER_COMMAND
        if self.name in _AFTER_TOOL and tool in EDIT_TOOLS.get(self.agent, ()):
            return EDIT
        return _KINDS.get(self.name, "")

    def edits(self) -> dict[str, list[str]]:
        """For each edited path, the texts that were put in. None are given for a file that was written whole."""
        if path := _text(self.arguments, "file_path") or _text(self.arguments, "filePath"):
            several = self.arguments.get("edits")
            parts = several if isinstance(several, list) else [self.arguments]
            texts = (_text(part, "new_string") or _text(part, "newString") for part in parts)
            return {path: [text for text in texts if text]}
        return _patched(self.command or _text(self.arguments, "patchText"))

    def result(self) -> ShellResult | None:
        """None where the command has not ended by itself, or the agent does not pass on all that it printed."""
        response = _object(self.given, "tool_response")
        if self.agent == "gemini":
            return _gemini_result(_text(response, "llmContent"))
        if self.agent == "opencode" and type(response.get("exit")) is int:
            return ShellResult(response["exit"], _text(response, "output"), _text(response, "outputPath"))
        ended = not (response.get("interrupted") or response.get("backgroundTaskId") or response.get("isImage"))
        if self.agent == "claude" and "stdout" in response and ended:  # It sends no such event after a failure.
            output = "\n".join(filter(None, (_text(response, "stdout"), _text(response, "stderr"))))
            return ShellResult(0, output, _text(response, "persistedOutputPath"))
        return None

    def adding(self, text: str) -> dict[str, Any]:
        """The answer that gives the model more to read."""
        if self.agent == "copilot":
            return {"additionalContext": text}
        if self.agent == "gemini" and self.kind == START:  # This joins the prompt, where `@word` attaches a file.
            from agentpack_git.agents.launch import without_mentions
            from agentpack_git.agents.table import AGENTS

            text = without_mentions(AGENTS[self.agent], text)
        return self._specific(additionalContext=text)

    def rewriting(self, command: str) -> dict[str, Any]:
        """The answer that runs another command. `permissions` says when that is safe."""
        return self._specific(permissionDecision="allow", updatedInput={**self.arguments, "command": command})

    def replacing(self, output: str, status: int) -> dict[str, Any]:
        """The answer that shows the model other output."""
        if self.agent == "gemini":
            # Its model gets this as an error, whatever the status, and its own file tools refuse ignored files.
            ending = f"Exit Code: {status}" if status else "Exit Code: 0. The command succeeded; this is its summary."
            reason = f"<untrusted_context>\n{output}</untrusted_context>\n{ending}\nRead a raw log with the shell."
            return {"decision": "deny", "reason": reason}
        return self._specific(
            updatedToolOutput={"stdout": output, "stderr": "", "interrupted": False, "isImage": False}
        )

    def refusing(self, reason: str) -> dict[str, Any]:
        """The answer that has an agent go on where it would stop."""
        return {"decision": "deny" if self.agent == "gemini" else "block", "reason": reason}

    def _specific(self, **fields: object) -> dict[str, Any]:
        return {"hookSpecificOutput": {"hookEventName": self.name, **fields}}


class ShellResult:
    def __init__(self, status: int, output: str, file: str = "") -> None:
        self.status = status
        self.output = output
        self.file = file
        """Holds all of the output, where the agent has cut `output`."""


def read(agent: str, payload: str) -> HookEvent | None:
    given = parse_object(payload)
    return None if given is None else HookEvent(agent, given)


def parse_object(text: str) -> dict[str, Any] | None:
    """None for anything but a JSON object. This uses the parser behind `json.loads`, since `json` imports `re`."""
    options: Any = SimpleNamespace(
        strict=True, object_hook=None, object_pairs_hook=None, parse_float=float, parse_int=int, parse_constant=str
    )
    text = text.strip("\ufeff \t\r\n")
    try:
        value, end = make_scanner(options)(text, 0)
    except Exception:
        return None
    return value if isinstance(value, dict) and end == len(text) else None


def _patched(patch: str) -> dict[str, list[str]]:
    """The files of an `apply_patch`, each with the lines that its hunks have around and between their changes."""
    found: dict[str, list[str]] = {}
    hunks: list[str] = []
    for line in patch.splitlines(keepends=True):
        if line.startswith(_PATCH_HEADS):
            hunks = found[line.partition(": ")[2].strip()] = [""]
        elif hunks and line.startswith("@@"):
            hunks.append("")
        elif hunks and line.startswith(("+", " ")):
            hunks[-1] += line[1:]
    return {path: [text for text in texts if text] for path, texts in found.items()}


def _gemini_result(content: str) -> ShellResult | None:
    content = content.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    if not content.startswith("Output: "):
        return None
    rest, _, last = content.rpartition("\n")
    if last.startswith("Process Group PGID: "):
        content = rest
        rest, _, last = content.rpartition("\n")
    if last.startswith(("Signal: ", "Background PIDs: ")):
        return None
    status = last.removeprefix("Exit Code: ")
    if status != last and status.isdecimal():
        return ShellResult(int(status), rest.removeprefix("Output: "))
    return ShellResult(0, content.removeprefix("Output: "))


def _text(value: object, key: str) -> str:
    found = value.get(key) if isinstance(value, dict) else None
    return found if isinstance(found, str) else ""


def _object(value: dict[str, Any], key: str) -> dict[str, Any]:
    found = value.get(key)
    return found if isinstance(found, dict) else {}
