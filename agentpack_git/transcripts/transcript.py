"""One conversation as its transcript tells it: turns, with the user's words, the agent's answer and its tool calls.

Each agent's reader fills a `Transcript` through the methods below. A silent hook loads this module at every stop, so it
has plain classes: `dataclasses` takes half as long to load as Python does to start.
"""

from __future__ import annotations

import re

from agentpack_git import system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

READ, EDIT, SHELL, SEARCH, QUESTION, PLAN, OTHER = "read", "edit", "shell", "search", "question", "plan", "other"

_TOOLS = {
    READ: "read view read_file",
    EDIT: "edit multiedit notebookedit write create replace write_file apply_patch",
    SHELL: "bash powershell shell shell_command exec_command run_shell_command",
    SEARCH: "grep glob rg list list_directory grep_search search_file_content",
    QUESTION: "askuserquestion mcp__conductor__askuserquestion ask_user question request_user_input",
    PLAN: "exitplanmode exit_plan_mode plan_exit",
}
"""The names that the agents give to each kind of tool, in lower case."""
_KINDS = {name: kind for kind, names in _TOOLS.items() for name in names.split()}
_OUR_SEARCHES = ("pack_context", "find_code", "trace_code", "retrieve_context")
"""Each agent puts a prefix of its own before the name of an MCP tool."""
USUAL_TOKEN_LENGTH = 3.3
"""Characters. This is the average in real conversations, for where an agent has not counted."""
_CHARACTERS_PER_TOKEN = 3
"""On the low side for code, so that a conversation is never taken to be further from its limit than it is."""
_OUTPUT_KEPT = 6000
"""Characters kept of the end of a command's output, which is where a check gives its verdict."""
_WRAPPER = (
    r"(?s)(?<![^\s>])<(system[-_]\w+|ide_\w+|(?:hook|session|environment)_context|user-prompt-submit-hook|state_snapshot)>"
    r"(.*?)</\1>"
)
_ATTACHED = "--- Content from referenced files ---"
"""After this, Gemini CLI adds the files that a prompt names."""
_EDITORS_CONTEXT, _REQUEST = "# Context from my IDE setup:", "## My request for Codex:"
"""Between these, Codex's editor extension lists the open files and quotes the selection."""
_OUR_BRIEFS = (
    "it holds the code that this task needs.",
    "holds the task, if there is one yet, and the code that it needs. Do it.",
)
"""The ends of the lines with which `wrap` starts an agent."""


class Call:
    def __init__(self, kind: str, paths: list[str], time: float, folder: str) -> None:
        self.kind, self.time, self.folder = kind, time, folder
        self.paths = paths
        """The files that were read or edited, as the agent named them: in full, or from `folder`."""
        self.command = ""
        """The shell line, or the question that was put to the user."""
        self.lines: tuple[int, int] | None = None
        """The first and last line that were read, unless it was the whole file."""
        self.failed: bool | None = None
        """None until the result has come, and where the agent does not say."""
        self.output = ""
        self.size = 0
        """The characters of its result."""


class Step:
    """One request to the model."""

    def __init__(self, id: object, context: int, cached: int | None, written: int | None, output: int | None) -> None:
        self.id = str(id)
        """With its time, this tells it from other steps. A resumed or forked conversation repeats both."""
        self.context = int(context)
        """The tokens that the model read for it, cached or not."""
        self.cached, self.written, self.output = int(cached or 0), int(written or 0), int(output or 0)
        """The tokens that were read from the cache, written to it, and generated."""
        self.dollars = 0.0
        """Its cost, where the agent records that for each step."""
        self.time, self.branch = 0.0, ""
        self.previous = 0
        """The context of the step before it. It is 0 at the start and after a compaction."""
        self.is_subagent = False
        self.calls: list[Call] = []


class Turn:
    """A prompt, and all that followed until the next."""

    def __init__(self, time: float) -> None:
        self.time = time
        self.words: list[str] = []
        """What the user typed: the prompt, then whatever they said while the agent worked."""
        self.replies: list[tuple[str, str]] = []
        """The questions that the agent put through a tool, each with the user's reply."""
        self.texts: list[str] = []
        """What the agent wrote to the user."""
        self.is_finished = False
        """Whether `answer` ended the turn, as against being said on the way to a tool call."""
        self.is_interrupted = False
        self.is_rewound = False
        """Whether the user went back to before this turn, so that the agent no longer knows of it."""
        self.skill = ""
        """The skill or slash command whose text was loaded."""
        self.calls: list[Call] = []
        self.steps: list[Step] = []

    @property
    def answer(self) -> str:
        return self.texts[-1] if self.texts else ""


class Transcript:
    def __init__(self, agent: str, id: str) -> None:
        self.agent, self.id = agent, id
        self.folders: list[str] = []
        """The folders that it worked in, the latest last."""
        self.branch = ""
        self.branch_time = 0.0
        """When the transcript last named its branch. Some name it once, at the start, and some never."""
        self.began = self.time = 0.0
        """The times of its first and its latest entry."""
        self.is_timed = True
        """False if the times are not wanted. Loading `datetime` takes a twentieth of a silent hook's time."""
        self.is_subagent = False
        self.parent = ""
        """For a subagent, the id of the conversation that started it."""
        self.is_whole = True
        """False if only a part of a long transcript was read."""
        self.turns: list[Turn] = []
        self.plan, self.plan_status = "", ""
        """The latest plan, and whether it is `proposed`, `approved` or `rejected`."""
        self.plan_file, self.plan_time = "", 0.0
        self.in_plan_mode = False
        self.todos: dict[str, tuple[str, str]] = {}
        """The text and status of each item on the agent's list, by its id."""
        self.background: set[str] = set()
        """The ids of the commands and subagents that were started in the background and have not reported back."""
        self.context = 0
        """The tokens that the next step will read: those of the latest, and an estimate of what has come since."""
        self.limit = 0
        """The most tokens that the model can read, where the transcript says so."""
        self.steps: list[Step] = []
        """Those of all turns, and any that belong to none, such as a subagent's."""
        self.bills: dict[float, float] = {}
        """The dollars that the agent had counted for the conversation and its subagents, by the time of the count."""
        self._waiting: dict[str, list[Call]] = {}

    @property
    def turn(self) -> Turn:
        if not self.turns:
            self.turns.append(Turn(self.time))
        return self.turns[-1]

    def at(self, time: str | float | None, folder: str | None = None, branch: str | None = None) -> None:
        """Say when and where the next entry was written. A time is in ISO form, or in milliseconds."""
        if time and self.is_timed:
            from datetime import datetime

            self.time = datetime.fromisoformat(time).timestamp() if isinstance(time, str) else time / 1000
            self.began = self.began or self.time
        if folder and isinstance(folder, str) and [folder] != self.folders[-1:]:
            self.folders.append(folder)
        if branch and isinstance(branch, str):
            self.branch, self.branch_time = branch, self.time

    def prompted(self, text: str) -> None:
        """Begin a turn."""
        if words := typed(text):
            self._grow(text)
            if self.turns and words in self.turn.words and self.turn.words.index(words):
                self.turn.words.remove(words)  # It was typed ahead, and has only now been sent.
            self.turns.append(Turn(self.time))
            self.turn.words.append(words)

    def interjected(self, text: str) -> None:
        """Add what the user said while the agent was working."""
        if (words := typed(text)) and words not in self.turn.words:
            self.turn.words.append(words)

    def answered(self, text: str) -> None:
        if text := text.strip():
            self.turn.texts += [text] if text != self.turn.answer else []
            self.turn.is_finished, self.turn.is_interrupted = True, False

    def interrupted(self) -> None:
        self.turn.is_interrupted, self.turn.is_finished = True, False

    def rejected(self, call: Call | None, words: str) -> None:
        """The user did not let a tool run. Unless they said what to do instead, that stops the turn."""
        if call:
            call.command = ""  # A check that never ran has not failed.
        if words:
            self.interjected(words)
        else:
            self.interrupted()

    def stepped(self, step: Step, *, in_turn: bool = True) -> None:
        step.time, step.branch = self.time, self.branch
        self.steps.append(step)
        if in_turn:
            earlier = next(turn.steps[-1] for turn in reversed(self.turns) if turn.steps) if self.context else None
            step.previous, self.context = earlier.context if earlier else 0, step.context
            self.turn.steps.append(step)

    def called(self, id: str, tool: str, arguments: Json) -> Call:
        tool = tool.lower()
        kind = SEARCH if tool.endswith(_OUR_SEARCHES) else _KINDS.get(tool, OTHER)
        folder = "".join(self.folders[-1:])
        if named := _first(arguments, "workdir", "dir_path"):
            folder = system.joined(folder, str(named))
        call = Call(kind, _paths(arguments) if kind in (READ, EDIT) else [], self.time, folder)
        self.turn.is_finished = False
        if kind == SHELL:
            command = _first(arguments, "command", "cmd")
            call.command = str(command[-1] if isinstance(command, list) else command)
            if tool == "powershell" or (system.IS_WINDOWS and tool != "bash"):
                from agentpack_git.shell.commands import from_powershell

                call.command = from_powershell(call.command)
        elif kind == READ:
            call.lines = _lines(arguments)
        elif kind == QUESTION:
            questions = arguments.get("questions") or [arguments]
            call.command = " ".join(str(one["question"]) for one in questions)
        elif kind == PLAN:
            self.proposed(str(_first(arguments, "plan", "summary")))
            self.plan_file = str(_first(arguments, "planFilePath", "plan_path", "plan_filename"))
        elif tool in ("enterplanmode", "enter_plan_mode", "plan_enter"):
            self.in_plan_mode = True
        elif tool in ("skill", "activate_skill"):
            self.turn.skill = str(_first(arguments, "skill", "name"))
        elif tool in ("todowrite", "write_todos", "update_plan"):
            items = enumerate(_first(arguments, "todos", "plan") or ())
            self.todos = {
                str(number): (str(_first(item, "content", "description", "step")), str(item["status"]))
                for number, item in items
            }
        self.turn.calls.append(call)
        if self.turn.steps:
            self.turn.steps[-1].calls.append(call)
        self._waiting.setdefault(id, []).append(call)
        return call

    def returned(self, id: str, output: str, failed: bool | None) -> Call | None:
        """Give a call its result. Published transcripts may have one id for many calls, which then return in order."""
        self._grow(output)
        if not self._waiting.get(id):
            return None
        call = self._waiting[id].pop(0)
        call.failed, call.size = failed, len(output)
        if call.kind == SHELL:
            call.output = output[-_OUTPUT_KEPT:]
        elif call.kind == QUESTION and not failed:
            self.turn.replies.append((call.command, output))
        elif call.kind == PLAN:
            self.plan_status, self.in_plan_mode = ("rejected", True) if failed else ("approved", False)
        return call

    def _grow(self, text: str) -> None:
        self.context += len(text) // _CHARACTERS_PER_TOKEN if self.context else 0

    def proposed(self, plan: str, status: str = "proposed") -> None:
        self.plan, self.plan_status, self.plan_time = plan.strip() or self.plan, status, self.time

    def said(self) -> list[Turn]:
        """The turns that hold something and that the user has not taken back."""
        return [turn for turn in self.turns if (turn.words or turn.answer or turn.calls) and not turn.is_rewound]

    def running_skill(self) -> str:
        """The skill of the latest turn, or an earlier one that has been asking the user questions ever since."""
        for age, turn in enumerate(turn for turn in reversed(self.said()) if turn.answer or turn.skill):
            if age and "?" not in turn.answer[-300:]:
                break
            if turn.skill:
                return turn.skill
        return ""


def typed(prompt: str) -> str:
    """The user's own part of a prompt, without what an editor, a hook or the agent's host has wrapped round it."""
    prompt = prompt.partition(_ATTACHED)[0]
    if prompt.lstrip().startswith(_EDITORS_CONTEXT):
        prompt = prompt.rpartition(_REQUEST)[2]
    first, _, rest = prompt.partition("\n")
    if first.rstrip().endswith(_OUR_BRIEFS):
        prompt = rest.lstrip().removeprefix("Task: ")
    if "<" not in prompt:
        return prompt.strip()
    instructions = [text.strip() for tag, text in re.findall(_WRAPPER, prompt) if tag == "system_instruction"]
    # A host passes on what the user attached in such a wrapper, and that may be the whole request.
    words = [*(text for text in instructions if text.startswith("The user")), re.sub(_WRAPPER, "", prompt).strip()]
    return "\n".join(filter(None, words)) or "".join(instructions[-1:])


def text_in(content: str | list[Json] | None) -> str:
    """The text of a message that is either plain or a list of parts."""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content or () if part.get("text") and not part.get("thought"))


def _first(arguments: Json, *names: str) -> Any:
    return next((arguments[name] for name in names if arguments.get(name)), "")


def _paths(arguments: Json) -> list[str]:
    if path := _first(arguments, "file_path", "filePath", "path", "absolute_path", "notebook_path"):
        return [str(path)]
    patch = str(_first(arguments, "patchText", "patch", "input"))
    return re.findall(r"(?m)^\*\*\* (?:Add File|Update File|Move to): (.+)$", patch)


def _lines(arguments: Json) -> tuple[int, int] | None:
    first, last = arguments.get("view_range") or (_first(arguments, "offset", "start_line"), arguments.get("end_line"))
    if limit := arguments.get("limit"):
        last = (first or 1) + limit - 1 if isinstance(limit, int) and not isinstance(first or 1, str) else None
    return (first or 1, last) if isinstance(first or 1, int) and isinstance(last, int) and last > 0 else None
