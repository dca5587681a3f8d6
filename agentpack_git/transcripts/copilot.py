"""Copilot CLI's transcripts: `session-state/<session>/events.jsonl` in its home."""

from __future__ import annotations

import re

from agentpack_git.transcripts.lines import Reader
from agentpack_git.transcripts.transcript import Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentpack_git.transcripts.transcript import Json

_COUNTS = ("inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens")
_MOST_STEPS = 100_000
"""A larger count of requests is taken for damage."""


class CopilotReader(Reader):
    agent = "copilot"
    marks = (b'"user.message"', b'"ask_user"', b'"User ', b"User feedback", b'"exit_plan_mode"', b'"session.')

    def add(self, entry: Json) -> None:
        transcript, kind, data = self.transcript, entry["type"], entry["data"]
        is_subagent = bool(entry.get("agentId") or data.get("parentToolCallId"))
        if is_subagent and kind != "session.usage_record":
            return  # A subagent's events stand among its parent's.
        transcript.at(entry.get("timestamp"))
        if kind in ("session.start", "session.resume", "session.context_changed"):
            transcript.id, place = str(data.get("sessionId") or transcript.id), data.get("context", data)
            transcript.at(None, place["cwd"], place.get("branch"))
        elif kind == "user.message" and data.get("source") in (None, "user"):
            transcript.prompted(data["content"])
        elif kind == "assistant.message":
            transcript.answered(data["content"])
        elif kind == "session.usage_record":
            step = Step(entry.get("id"), *(data["usage"].get(name, 0) for name in _COUNTS))
            step.is_subagent = is_subagent
            transcript.stepped(step, in_turn=not is_subagent)
        elif kind == "session.shutdown" and not any(turn.steps for turn in transcript.turns):
            self._share_out(list(data["modelMetrics"].values()))
        elif kind == "tool.execution_start":
            arguments = data.get("arguments") or {}
            arguments = {"input": arguments} if isinstance(arguments, str) else arguments
            transcript.called(data["toolCallId"], data["toolName"], arguments)
        elif kind == "tool.execution_complete":
            output = (data.get("result") or {}).get("content", "")
            has_failed = not data["success"] or bool(re.search(r"exit code [1-9-]\d*>\s*$", output))
            call = transcript.returned(data["toolCallId"], output, has_failed)
            if (error := data.get("error") or {}).get("code") in ("denied", "rejected"):
                transcript.rejected(call, error["message"].partition("this tool call. User feedback: ")[2])
        elif kind == "session.mode_changed":
            transcript.in_plan_mode = data["newMode"] == "plan"
        elif kind == "abort":
            transcript.interrupted()

    def _share_out(self, models: list[Json]) -> None:
        """Earlier releases record only the totals so far, at each exit. Those are shared equally among the steps."""
        count = min(sum(model["requests"]["count"] for model in models), _MOST_STEPS)
        totals = [sum(model["usage"].get(name, 0) for model in models) for name in _COUNTS]
        self.transcript.steps.clear()
        for number in range(count):
            self.transcript.stepped(Step(number, *((total + number) // count for total in totals)), in_turn=False)
