"""Gemini CLI's transcripts: `tmp/<project>/chats/session-*.jsonl` in its home. Earlier releases wrote plain JSON."""

from __future__ import annotations

import json
import os
import re

from agentpack_git.transcripts.lines import UNREADABLE, Reader
from agentpack_git.transcripts.transcript import Step, Transcript, text_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from agentpack_git.transcripts.transcript import Json


class GeminiReader(Reader):
    agent = "gemini"
    marks = (b'"user"', b"write_todos", b"ask_user", b"exit_plan_mode", b'"$rewindTo"')

    def __init__(self, id: str) -> None:
        super().__init__(id)
        self._messages: dict[object, Json] = {}
        """By id. A message is written again whenever it grows, and the last copy counts."""
        self._rewound: set[object] = set()
        """The ids of the messages that the user has taken back. They were paid for all the same."""

    def read(
        self,
        path: str,
        recent: int | None = None,
        older: Callable[[bytes], bool] | None = None,
        most: int | None = None,
    ) -> Transcript:
        self.transcript.parent = os.path.basename(os.path.dirname(path))  # This holds only for a subagent.
        if not path.endswith(".json"):
            return super().read(path, recent, older, most)
        try:
            with open(path, "rb") as file:
                self.add(json.load(file))
        except (OSError, *UNREADABLE):
            pass
        self.finish()
        return self.transcript

    def add(self, entry: Json) -> None:
        if "sessionId" in entry:
            self.transcript.id, self.transcript.is_subagent = str(entry["sessionId"]), entry.get("kind") == "subagent"
            self.transcript.at(entry.get("startTime"))
        elif "$rewindTo" in entry:
            ids = list(self._messages)
            self._rewound.update(ids[ids.index(entry["$rewindTo"]) :])
        for message in [entry] if "type" in entry else entry.get("$set", entry).get("messages", ()):
            self._messages[message.get("id", len(self._messages))] = message

    def finish(self) -> None:
        for message in self._messages.values():
            try:
                self._message(message)
            except UNREADABLE:
                continue

    def _message(self, message: Json) -> None:
        transcript, content = self.transcript, message.get("content")
        transcript.at(message.get("timestamp"))
        is_rewound = message.get("id") in self._rewound
        if used := message.get("tokens"):
            output = used.get("output", 0) + used.get("thoughts", 0)
            step = Step(message.get("id"), used["input"], used.get("cached"), 0, output)
            transcript.stepped(step, in_turn=not is_rewound)
        if is_rewound:
            return
        if message["type"] == "user":
            if not self._results(content):
                # `displayContent` is the prompt as it was typed, before the files that it names were put in.
                transcript.prompted(text_in(message.get("displayContent") or content))
        elif message["type"] == "gemini":
            transcript.answered(text_in(content))
            for call in message.get("toolCalls") or ():
                transcript.called(call["id"], call["name"], call.get("args") or {})
                self._results(call.get("result"))
        elif message["type"] == "info" and text_in(content).startswith("Request cancelled"):
            transcript.interrupted()

    def _results(self, parts: str | list[Json] | None) -> bool:
        """Take in the tools' results among `parts`, and say whether there were any."""
        results = [
            part["functionResponse"] for part in parts or () if isinstance(part, dict) and "functionResponse" in part
        ]
        for result in results:
            output = str(result["response"].get("output", ""))
            has_failed = "error" in result["response"] or bool(re.search(r"(?m)^Exit Code: [1-9-]", output))
            self.transcript.returned(result["id"], output, has_failed)
        return bool(results)
