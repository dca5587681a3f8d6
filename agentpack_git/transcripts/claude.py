"""Claude Code's transcripts: `projects/<the folder, with dashes>/<session>.jsonl` in its home."""

from __future__ import annotations

import json
import re

from agentpack_git.transcripts.lines import Reader
from agentpack_git.transcripts.transcript import PLAN, QUESTION, USUAL_TOKEN_LENGTH, Step, Turn, text_in, typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentpack_git.transcripts.transcript import Json

_REJECTION, _USER_SAID = "The user doesn't want to", "the user said:\n"
_PLAN_PROMPT = "Implement the following plan:"
_NOT_TYPED = ("<local-command", "<bash-", "<task-notification", "<teammate-message", "Stop hook feedback:")
_LAUNCH = r"(?s)(?:Command [^\n]{0,80}background(?:ed by user)? with ID|Async agent launched.*?agentId): (\w+)"
_WIDE_LIMIT = 1_000_000
"""The tokens that a model can read whose name ends in `[1m]`."""


class ClaudeReader(Reader):
    agent = "claude"
    marks = (b"AskUserQuestion", b"ExitPlanMode", b'"queue', b"TodoWrite", b'"name":"mcp__', b"agentpack handoff")

    def __init__(self, id: str) -> None:
        super().__init__(id)
        self.transcript.is_subagent = id.startswith("agent-")
        self._seen: set[str] = set()
        self._step: tuple[str, int] = ("", 0)
        self._generated = 0
        """The characters of the latest step's reply so far."""
        self._command = ""
        """A slash command that was typed. It is a prompt only if the model is then asked, unlike `/model`."""
        self._queued: list[str] = []
        self._turn_after: dict[str, Turn] = {}
        self._foreign: set[str] = set()
        """The ids of the calls of MCP tools. A server words its own errors, so one can look just like a rejection."""

    def is_telling(self, line: bytes) -> bool:
        # Nearly all of the user's entries are tools' results, and the few with words of their own have a text part.
        if b'"user"' not in (head := line[:1000]):
            return super().is_telling(line)
        is_answer = b"The user " in head or b"User has " in head or b"User responses" in head
        return is_answer or b'"tool_result"' not in line or line.rfind(b'{"type":"text","text":') >= 0

    def add(self, entry: Json) -> None:
        if (entry.get("isSidechain") and not self.transcript.is_subagent) or entry.get("uuid") in self._seen:
            return  # A resumed conversation repeats its entries.
        if uuid := entry.get("uuid"):
            self._seen.add(uuid)
        transcript, kind = self.transcript, entry["type"]
        if kind in ("user", "assistant"):
            transcript.at(entry.get("timestamp"), entry.get("cwd"), entry.get("gitBranch"))
            transcript.parent = str(entry.get("sessionId", "")) if transcript.is_subagent else ""
        if mode := entry.get("permissionMode"):
            transcript.in_plan_mode = mode == "plan"
        if kind == "user":
            self._from_user(entry)
        elif kind == "assistant":
            self._from_model(entry["message"])
        elif kind == "attachment":
            self._attachment(entry["attachment"])
        elif kind == "queue-operation":
            self._queue(entry["operation"], text_in(entry.get("content")))
        elif kind == "cost-state":
            transcript.bills[transcript.time] = float(entry["totalCostUSD"])
        elif entry.get("subtype") == "compact_boundary":
            transcript.context = 0

    def finish(self) -> None:
        for text in self._queued:
            self._interject(text)

    def _from_user(self, entry: Json) -> None:
        transcript, content = self.transcript, entry["message"]["content"]
        parts = [] if isinstance(content, str) else content
        results = [part for part in parts if part.get("type") == "tool_result"]
        for result in results:
            self._result(result, entry.get("toolUseResult"))
        text = text_in(content)
        if entry.get("isCompactSummary") or not text:
            return
        if text.lstrip().startswith(("Stop hook feedback", "<task-notification")):
            transcript.turn.is_finished = False  # The agent is set to work again.
        if entry.get("isMeta"):
            if not text.startswith(_NOT_TYPED):
                self._load_command()
        elif text.startswith("[Request interrupted"):
            transcript.interrupted()
        elif results:
            self._interject(text.removeprefix("Tool loaded."))
        elif typed(text).startswith(_NOT_TYPED):
            self._command = ""
            self._interject(text)
        elif typed(text).startswith("<command-"):
            self._command = " ".join(re.findall(r"(?s)<command-(?:name|args)>(.*?)</command-", text)).strip()
        elif typed(text):
            self._prompt(text, entry.get("parentUuid"))

    def _prompt(self, text: str, parent: str | None) -> None:
        transcript, self._command = self.transcript, ""
        self._queued = [queued for queued in self._queued if queued != text]
        if text.startswith(_PLAN_PROMPT):
            plan = text.removeprefix(_PLAN_PROMPT).partition("If you need specific details from before exiting")[0]
            transcript.proposed(plan, "approved")
            transcript.plan_file = ""
            text = _PLAN_PROMPT
        # A second prompt after the same entry means that the user has rewound the conversation to there.
        if parent in self._turn_after:
            for turn in transcript.turns[transcript.turns.index(self._turn_after[parent]) :]:
                turn.is_rewound = True
        transcript.prompted(text)
        if parent:
            self._turn_after[parent] = transcript.turn

    def _load_command(self) -> None:
        if self._command:
            self.transcript.prompted(self._command)
            self.transcript.turn.skill, self._command = self._command.split()[0], ""

    def _interject(self, text: str) -> None:
        if typed(text).startswith(_NOT_TYPED):
            self.transcript.background -= set(re.findall(r"<task-id>(.*?)</task-id>", text))
        else:
            self.transcript.interjected(text)

    def _queue(self, operation: str, text: str) -> None:
        """What is typed while the agent works waits in a queue. It leaves as the next prompt, or in mid-turn."""
        if operation == "enqueue":
            self._queued.append(text)
        elif operation == "popAll":
            self._queued.clear()
        elif operation == "remove":
            self._interject(self._queued.pop(0))
        else:
            self._queued.pop(0)

    def _attachment(self, attachment: Json) -> None:
        if attachment["type"] == "queued_command":
            self._interject(text_in(attachment["prompt"]))
        elif attachment["type"] == "model":
            self.transcript.limit = _WIDE_LIMIT if attachment["identity"]["modelId"].endswith("[1m]") else 0

    def _from_model(self, message: Json) -> None:
        transcript = self.transcript
        if message.get("model") == "<synthetic>":
            return  # Claude Code wrote this itself, as when a usage limit is hit.
        self._load_command()
        usage = message.get("usage") or {}
        context = sum(usage.get(f"{kind}input_tokens") or 0 for kind in ("", "cache_read_", "cache_creation_"))
        # One reply of the model takes several lines, each with the same id and usage.
        is_same_reply, self._step = self._step == (message.get("id"), context), (message.get("id", ""), context)
        if not is_same_reply:
            cached, written = usage.get("cache_read_input_tokens"), usage.get("cache_creation_input_tokens")
            transcript.stepped(Step(message.get("id"), context, cached, written, 0))
            self._generated = 0
        content = message["content"]
        self._count_output(message, int(usage.get("output_tokens") or 0))
        if text := text_in(content):
            goes_on = is_same_reply and transcript.turn.is_finished
            transcript.answered(f"{transcript.turn.texts.pop()}\n\n{text}" if goes_on else text)
        for part in [] if isinstance(content, str) else content:
            if part["type"] == "tool_use":
                self._call(part["id"], part["name"], part.get("input") or {})

    def _count_output(self, message: Json, counted: int) -> None:
        """Older releases write a reply before it has ended, with the count as it stood when the stream began."""
        if message.get("stop_reason", "") is None:
            for part in message["content"]:
                generated = part.get("text") or part.get("thinking") or json.dumps(part.get("input", ""))
                self._generated += len(generated)
            counted = max(counted, round(self._generated / USUAL_TOKEN_LENGTH))
        self.transcript.steps[-1].output = counted

    def _call(self, id: str, tool: str, arguments: Json) -> None:
        transcript = self.transcript
        transcript.called(id, tool, arguments)
        if tool.startswith("mcp__"):
            self._foreign.add(id)
        elif tool == "TaskUpdate" and (known := transcript.todos.get(task := str(arguments["taskId"]))):
            transcript.todos[task] = str(arguments.get("subject", known[0])), str(arguments.get("status", known[1]))
        elif tool in ("TaskStop", "KillShell"):
            transcript.background -= set(map(str, arguments.values()))

    def _result(self, result: Json, recorded: object) -> None:
        transcript, text, failed = self.transcript, text_in(result.get("content")), bool(result.get("is_error"))
        call = transcript.returned(result["tool_use_id"], text, failed)
        # A command's output can open with the same words, but then it is no error, or "Exit code" stands before them.
        if failed and text.startswith(_REJECTION):
            transcript.rejected(call, "" if result["tool_use_id"] in self._foreign else text.partition(_USER_SAID)[2])
        details = recorded if isinstance(recorded, dict) else _details_in(text)
        if call and call.kind == QUESTION and details.get("answers") and not failed:
            transcript.turn.replies[-1:] = [(str(asked), str(reply)) for asked, reply in details["answers"].items()]
        elif call and call.kind == PLAN and details.get("plan"):
            transcript.plan = str(details["plan"])  # The user may have edited it before approving.
        elif text.startswith("Task #") and "task" in details:
            transcript.todos[str(details["task"]["id"])] = str(details["task"]["subject"]), "pending"
        elif started := details.get("backgroundTaskId") or _launched(details):
            transcript.background.add(str(started))
            if call:
                call.failed = None
        elif "retrieval_status" in details and details["task"]["status"] != "running":
            transcript.background.discard(details["task"]["task_id"])


def _details_in(text: str) -> Json:
    """What a result's text says of work in the background, for a transcript that has no details beside it."""
    launch = text.startswith(("Command ", "Async ")) and re.match(_LAUNCH, text)
    return {"backgroundTaskId": launch[1]} if launch else {}


def _launched(details: Json) -> object:
    """The id of a subagent or a workflow that goes on after its tool has returned."""
    is_launched = details.get("isAsync") or details.get("status") == "async_launched"
    return is_launched and (details.get("agentId") or details.get("taskId"))
