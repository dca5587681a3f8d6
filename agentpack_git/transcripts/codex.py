"""Codex's transcripts: `sessions/YEAR/MONTH/DAY/rollout-*.jsonl` in its home.

Later releases run tools from a script, and report each command and edit as a finished item. Earlier ones record calls.
"""

from __future__ import annotations

import json
import re

from agentpack_git.transcripts.lines import Reader
from agentpack_git.transcripts.transcript import Step, text_in, typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentpack_git.transcripts.transcript import Call, Json

_NOT_TYPED = (
    *("# AGENTS.md instructions", "<user_instructions>", "<turn_aborted>", "<subagent_notification>", "<hook_"),
    *("<user_shell_command>", "<user_action>", "<image", "</image>", "Warning: apply_patch was requested"),
)
"""How the parts open that Codex itself sends in the user's name. Some hold the output of a command or a review."""
_EXIT_CODE = r'(?m)^(?:Process exited with code|Exit code:) (-?\d+)$|"exit_code": ?(-?\d+)'
_COPYING_SECONDS = 1
"""A fork opens with a copy of its parent's entries, which are all stamped within this time of its start."""


class CodexReader(Reader):
    agent = "codex"
    marks = (b'"user"', b"update_plan", b"request_user_input", b'\\"answers\\"', b"<proposed_plan>")

    _total: object = None
    """The tokens used so far. The count is written again, unchanged, whenever the rate limits change."""
    _is_fork = False
    _own_calls = 0
    """How many calls the latest step made."""

    def __init__(self, id: str) -> None:
        super().__init__(id)
        self._running: dict[str, Call] = {}
        """The commands that outlasted their call, by the id of their shell session."""
        self._waits: dict[str, str] = {}
        """The shell session that each later call has asked about."""

    def add(self, entry: Json) -> None:
        transcript, payload = self.transcript, entry["payload"]
        transcript.at(entry.get("timestamp"))
        if entry["type"] == "session_meta" and not transcript.folders:
            transcript.id = str(payload.get("id") or transcript.id)
            transcript.at(None, payload["cwd"], (payload.get("git") or {}).get("branch"))
            transcript.is_subagent = "subagent" in (payload.get("source") or "")
            self._is_fork = bool(payload.get("forked_from_id"))
            if transcript.is_subagent:
                transcript.parent = str(payload["source"]["subagent"]["thread_spawn"]["parent_thread_id"])
        elif entry["type"] == "turn_context":
            transcript.at(None, payload["cwd"])
        elif entry["type"] == "compacted":
            transcript.context = 0
        elif entry["type"] == "response_item":
            self._response(payload)
        elif entry["type"] == "event_msg":
            self._event(payload)

    def _response(self, item: Json) -> None:
        transcript, kind = self.transcript, item["type"]
        if kind == "message" and item["role"] == "assistant":
            self._answer(text_in(item["content"]))
            transcript.turn.is_finished = item.get("phase") != "commentary"
        elif kind == "message" and item["role"] == "user":
            parts = [part for part in item["content"] if not part.get("text", "").startswith(_NOT_TYPED)]
            if skill := re.match(r"<skill>\s*<name>(.*?)</name>", text_in(parts)):
                transcript.turn.skill = skill[1]
            else:
                self._prompt(text_in(parts))
        elif kind == "function_call":
            transcript.called(item["call_id"], item["name"], arguments := json.loads(item["arguments"]))
            self._waits[item["call_id"]] = str(arguments.get("session_id"))
        elif kind == "custom_tool_call":
            call = transcript.called(item["call_id"], item["name"], {"input": item["input"]})
            call.command = item["input"] if item["name"] == "exec" else ""
        elif kind.endswith("_call_output"):
            self._result(item["call_id"], text_in(item["output"]))

    def _result(self, id: str, output: str) -> None:
        head, _, printed = output.partition("\nOutput:\n")
        status = re.search(_EXIT_CODE, head)
        call = self.transcript.returned(id, output, (status[1] or status[2]) != "0" if status else None)
        # A command of more than a few seconds gives its status to a later call, which waits for it.
        if call and (waited_for := self._running.get(self._waits.pop(id, ""))):
            waited_for.failed, waited_for.output = call.failed, printed or waited_for.output
        elif call and (session := re.search(r"(?m)^Process running with session ID (\d+)$", head)):
            self._running[session[1]] = call

    def _event(self, event: Json) -> None:
        transcript, kind = self.transcript, event["type"]
        if kind == "user_message":
            self._prompt(event["message"])
        elif kind == "agent_message":
            self._answer(event["message"])
        elif kind == "task_started":
            transcript.limit = int(event.get("model_context_window") or 0)
            transcript.in_plan_mode = event.get("collaboration_mode_kind") == "plan"
        elif kind == "turn_aborted":
            transcript.interrupted()
        elif kind == "token_count" and event["info"]["total_token_usage"] != self._total:
            self._total = event["info"]["total_token_usage"]
            self._step(event["info"]["last_token_usage"])
        elif kind == "item_completed":
            self._finished(event["item"])

    def _step(self, used: Json) -> None:
        transcript, calls = self.transcript, self.transcript.turn.calls
        counts = (used.get(f"{kind}_tokens") for kind in ("cached_input", "cache_write_input", "output"))
        step = Step((transcript.id, self._total), used["input_tokens"], *counts)
        # The count comes after the calls of its step, which have been taken for those of the step before.
        if earlier := transcript.turn.steps:
            step.calls = earlier[-1].calls[self._own_calls :]
            del earlier[-1].calls[self._own_calls :]
        else:
            step.calls = calls.copy()
        self._own_calls = len(step.calls)
        transcript.stepped(step)
        if self._is_fork and transcript.time < transcript.began + _COPYING_SECONDS:
            transcript.steps.pop()

    def _finished(self, item: Json) -> None:
        transcript, id = self.transcript, item["id"]
        if item["type"] == "CommandExecution":
            transcript.called(id, "shell", item)
            transcript.returned(id, item.get("aggregated_output") or "", item["exit_code"] != 0)
        elif item["type"] == "FileChange":
            transcript.called(id, "apply_patch", {}).paths = list(item["changes"])
            transcript.returned(id, "", item["status"] != "completed")

    def _prompt(self, text: str) -> None:
        # A prompt is written twice: as what the model is sent, and as what the screen shows.
        transcript, text = self.transcript, typed(text)
        if transcript.turn.words != [text] or transcript.turn.answer or transcript.turn.calls:
            transcript.prompted(text)
            if transcript.plan_status == "proposed" and re.match(r"Implement the plan\b", text):
                transcript.plan_status = "approved"

    def _answer(self, text: str) -> None:
        self.transcript.answered(text)
        if plan := re.search(r"(?s)<proposed_plan>(.*)</proposed_plan>", text):
            self.transcript.proposed(plan[1])
