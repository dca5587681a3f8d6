"""opencode's transcripts: the tables `session`, `message` and `part` of `opencode.db` in its data folder."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from agentpack_git.transcripts.lines import UNREADABLE
from agentpack_git.transcripts.transcript import OTHER, Step, Transcript

_PARTS = """
    SELECT message.id, message.data, part.data FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id
"""


def sessions(database: str) -> list[tuple[str, str, float, str | None]]:
    """The id, the folder and the time of the latest change of each conversation, and a subagent's parent."""
    return list(_rows(database, "SELECT id, directory, time_updated / 1000.0, parent_id FROM session"))


def read(database: str, id: str) -> Transcript:
    transcript = Transcript("opencode", id)
    for folder, parent in _rows(database, "SELECT directory, parent_id FROM session WHERE id = ?", id):
        transcript.at(None, folder)
        transcript.is_subagent, transcript.parent = bool(parent), parent or ""
    for (_, message), rows in groupby(_rows(database, _PARTS, id), key=lambda row: row[:2]):
        with suppress(*UNREADABLE):
            _add(transcript, json.loads(message), [part for *_, part in rows])
    return transcript


def _rows(database: str, query: str, *values: str) -> Iterator[Any]:
    address = f"{Path(database).absolute().as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True, timeout=1)) as connection:
        yield from connection.execute(query, values)


def _add(transcript: Transcript, message: dict[str, Any], rows: list[str]) -> None:
    transcript.at(message.get("time", {}).get("created"))
    parts = []
    for row in rows:
        with suppress(ValueError):
            parts.append(json.loads(row))
    # A synthetic part was added by opencode or by a plugin.
    text = "\n".join(part["text"] for part in parts if part["type"] == "text" and not part.get("synthetic"))
    if message["role"] == "user":
        transcript.in_plan_mode = message.get("agent") == "plan"
        transcript.prompted(text)
        return
    if used := message.get("tokens"):
        cached, written = used["cache"]["read"], used["cache"]["write"]
        output = used.get("output", 0) + used.get("reasoning", 0)
        # A fork gives the messages that it copies new ids, and keeps their times.
        step = Step("", used["input"] + cached + written, cached, written, output)
        step.dollars = float(message.get("cost") or 0)
        transcript.stepped(step, in_turn=not message.get("summary"))
    if message.get("summary"):
        transcript.context = 0
        return
    transcript.answered(text)
    for part in parts:
        if part["type"] == "tool":
            id, state = part.get("callID", ""), part["state"]
            call = transcript.called(id, part["tool"], state.get("input") or {})
            if state["status"] in ("completed", "error"):
                has_failed = state["status"] == "error" or bool(state.get("metadata", {}).get("exit"))
                transcript.returned(id, state.get("output", ""), has_failed)
            if (error := str(state.get("error"))).startswith("The user rejected permission"):
                # An MCP server words its own errors, so only those of opencode's own tools are trusted.
                transcript.rejected(call, error.partition("following feedback: ")[2] if call.kind != OTHER else "")
    if message.get("error", {}).get("name") == "MessageAbortedError":
        transcript.interrupted()
