"""What the agents send to a hook, in one form; the answers that each of them takes; and where the event happens."""

import os

from agentpack_git import system
from agentpack_git.agents.table import AGENTS, HOOKED
from agentpack_git.git import glance
from agentpack_git.store.conversations import Conversation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentpack_git.git.repo import Repo
    from agentpack_git.transcripts.sources import Source

Answer = dict[str, object] | None

ADDED_BYTES = 9000
"""The most that a hook adds, in UTF-8. Codex cuts at 10,000 bytes, and Claude Code at 10,000 characters."""

_MOMENTS = {name: moment for agent in HOOKED.values() for name, moment in agent.hook_events.items()}
_PATCH_HEADS = ("*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: ")


class ShellResult:
    def __init__(self, status: int, output: str, file: str = "") -> None:
        self.status = status
        self.output = output
        self.file = file
        """The file that holds all of the output, if the agent has cut `output`."""


class HookEvent:
    def __init__(self, agent: str, given: dict[str, object], cwd: str = ".") -> None:
        """`given` is the agent's JSON. `prompt-hook` names no `agent`, which is then told from the event."""
        self.given = given
        self.name = _text(given, "hook_event_name") if "hook_event_name" in given else "UserPromptSubmit"
        agent = agent or ("gemini" if self.name == "BeforeAgent" else "claude")
        if agent == "claude" and "COPILOT_CLI" in os.environ and "permission_mode" not in given:
            agent = "copilot"  # Copilot CLI runs Claude Code's hooks, but takes other answers.
        self.agent = AGENTS[agent]
        self.session = _text(given, "session_id")
        self.subagent = _text(given, "agent_id")
        """A subagent's events have their parent's `session`, and differ only in this."""
        folder = system.native(_text(given, "cwd"))
        self.folder = system.real_path(folder if os.path.isdir(folder) else cwd)
        self.project = system.real_path(os.environ.get(f"{agent.upper()}_PROJECT_DIR") or self.folder)
        """The folder that the agent was started in. `folder` follows its shell."""
        self.prompt, self.transcript_path = _text(given, "prompt"), _text(given, "transcript_path")
        self._arguments = _object(given, "tool_input")
        self.command = _text(self._arguments, "command")
        moment, tool = _MOMENTS.get(self.name, ""), _text(given, "tool_name")
        if tool in self.agent.shell_tools and (
            tool == "PowerShell" or (system.IS_WINDOWS and self.agent.uses_powershell)
        ):
            from agentpack_git.shell.commands import from_powershell

            self.command = from_powershell(self.command)
        if moment == "tool":
            has_edited = tool in self.agent.edit_tools and self.name != "PostToolUseFailure"
            moment = "command" if tool in self.agent.shell_tools else "edit" if has_edited else ""
        self.kind = "compaction" if moment == "start" and given.get("source") == "compact" else moment
        """One of start, prompt, command, edit, stop, compacting, compaction and end, or "" for any other event."""

    @property
    def command_folder(self) -> str:
        """The folder in which the model asked for its command to run."""
        return system.joined(self.folder, _text(self._arguments, "dir_path") or _text(self._arguments, "workdir"))

    def edits(self) -> dict[str, list[str]]:
        """The texts that were put into each edited file, by its real path. A file that was written whole has none."""
        if name := _text(self._arguments, "file_path") or _text(self._arguments, "filePath"):
            several = self._arguments.get("edits")
            parts = several if isinstance(several, list) else [self._arguments]
            found = {name: [_text(part, "new_string") or _text(part, "newString") for part in parts]}
        else:
            found = _patched(self.command or _text(self._arguments, "patchText"))
        return {system.real_path(system.joined(self.folder, name)): list(filter(None, found[name])) for name in found}

    def result(self) -> ShellResult | None:
        """None if the command has not ended by itself, or if the agent does not let a hook replace this result."""
        response = _object(self.given, "tool_response")
        if self._arguments.get("run_in_background") or self._arguments.get("is_background"):
            return None
        if self.agent.name == "gemini":
            return _gemini_result(_text(response, "llmContent"))
        if self.agent.name == "opencode" and isinstance(status := response.get("exit"), int):
            return ShellResult(status, _text(response, "output"), _text(response, "outputPath"))
        has_ended = not (response.get("interrupted") or response.get("backgroundTaskId") or response.get("isImage"))
        if self.agent.name == "claude" and "stdout" in response and has_ended:  # Only a success has a response.
            output = "\n".join(filter(None, (_text(response, "stdout"), _text(response, "stderr"))))
            return ShellResult(0, output, _text(response, "persistedOutputPath"))
        return None

    def transcript(self) -> "Source":
        from agentpack_git.transcripts import sources

        return sources.of_hook(self.agent.name, self.transcript_path, self.session, self.folder)

    def background_work(self) -> list[str]:
        """The command of each task that still runs at a stop. A subagent has "" for its command."""
        tasks = self.given.get("background_tasks")
        return [
            _text(task, "command")
            for task in (tasks if isinstance(tasks, list) else ())
            if _text(task, "status") not in ("completed", "failed", "killed") and _text(task, "type") != "monitor"
        ]

    def adding(self, text: str) -> Answer:
        """The answer that gives the model more to read, or silence if `text` is empty."""
        if not text:
            return None
        if self.agent.name == "copilot":
            return {"additionalContext": text}
        return self._specific(additionalContext=text)

    def replacing(self, output: str, status: int) -> Answer:
        """The answer that shows the model other output."""
        if self.agent.name == "gemini":
            # Its model gets this as an error, whatever the status, and its own file tools refuse ignored files.
            ending = f"Exit Code: {status}" if status else "Exit Code: 0. The command succeeded; this is its summary."
            reason = f"<untrusted_context>\n{output}</untrusted_context>\n{ending}\nRead a raw log with the shell."
            return {"decision": "deny", "reason": reason}
        return self._specific(
            updatedToolOutput={"stdout": output, "stderr": "", "interrupted": False, "isImage": False}
        )

    def refusing(self, reason: str) -> Answer:
        """The answer that makes an agent go on where it would stop."""
        return {"decision": "deny" if self.agent.name == "gemini" else "block", "reason": reason}

    def _specific(self, **fields: object) -> Answer:
        return {"hookSpecificOutput": {"hookEventName": self.name, **fields}}


class Workplace:
    """The work tree, the folder and the conversation of an event."""

    def __init__(self, event: HookEvent, tree: glance.WorkTree) -> None:
        self.tree = tree
        self.folder = event.project if f"{event.folder}/".startswith(f"{event.project}/") else event.folder
        """The folder that the agent works in. Of the files outside it, a hook sends only those that Git tracks."""
        # The agent's shell may have moved into a submodule. Its conversation stays in the repository where it began.
        has_moved = self.folder != event.folder and glance.root_of(self.folder) != tree.root
        first = glance.work_tree(self.folder) if has_moved else None
        self.conversation = Conversation((first or tree).common_dir, event.session, event.subagent)
        self.conversation.open(event.agent.name, event.transcript_path, event.folder)

    def repo(self) -> "Repo":
        from agentpack_git.git.repo import discover

        return discover(self.tree.root)

    def skips(self, hook: str) -> bool:
        """Whether the settings switch this hook off."""
        from agentpack_git import config

        return hook in config.load(self.repo(), ["agents.skip_hooks"]).skip_hooks

    def sendable(self, paths: list[str]) -> list[str]:
        """Those of the work tree's `paths` that lie in the agent's folder, or that Git tracks."""
        outside = {path for path in paths if not system.joined(self.tree.root, path).startswith(f"{self.folder}/")}
        untracked = outside - glance.tracked(self.tree.root, outside) if outside else ()
        return [path for path in paths if path not in untracked]

    def log_added(self, hook: str, text: str, seconds: float = 0) -> None:
        """Count `text` in `stats` as what this hook has added to a conversation."""
        from agentpack_git import tokens
        from agentpack_git.store import events
        from agentpack_git.store.state import State

        count = tokens.counter().count(text) if text else 0
        events.log(State(self.repo().root), events.Added(hook=hook, tokens=count, seconds=seconds))


def _patched(patch: str) -> dict[str, list[str]]:
    """The files of an `apply_patch`, each with the text that its hunks leave behind."""
    found: dict[str, list[str]] = {}
    hunks: list[str] = []
    for line in patch.splitlines(keepends=True):
        if line.startswith(_PATCH_HEADS):
            hunks = found[line.partition(": ")[2].strip()] = [""]
        elif hunks and line.startswith("@@"):
            hunks.append("")
        elif hunks and line.startswith(("+", " ")):
            hunks[-1] += line[1:]
    return found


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


def _object(value: dict[str, object], key: str) -> dict[str, object]:
    found = value.get(key)
    return found if isinstance(found, dict) else {}
