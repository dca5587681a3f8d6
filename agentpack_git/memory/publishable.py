"""Which records may leave this clone, and in what form.

The rules are applied when a record is published, not when it is written, so they also hold for the notes of earlier
releases. What stays behind is still noted here, whole.
"""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from agentpack_git.git import commits, notes, trees
from agentpack_git.git.remote import RemoteHistory
from agentpack_git.git.repo import Repo
from agentpack_git.memory import ledger
from agentpack_git.redact import redact
from agentpack_git.redact.nested import masked
from agentpack_git.store.records.codec import load
from agentpack_git.store.records.cost import CommitCost
from agentpack_git.store.records.lesson import FACTS, FIX, FORGET, STATED
from agentpack_git.text import one_line

_TOOL_WORDS = """
    python python3 pytest unittest tox nox uv poetry hatch ruff mypy pyright node npm npx yarn pnpm bun deno jest vitest
    mocha playwright tsc eslint go cargo nextest clippy make just mvn ./mvnw gradle ./gradlew dotnet bundle rspec rake
    rails phpunit composer mix swift ctest cmake bats sh bash cd run exec test tests check verify build lint vet
    true false ./... &&
"""
_PUBLIC_WORD = re.compile(rf"{'|'.join(map(re.escape, _TOOL_WORDS.split()))}|-[a-zA-Z]|[\w./-]+\.(?:sh|py|[jt]s|rb)")
"""What is published of a command: the names of tools and scripts, and flags of one letter. A password can look like
anything else, so masking by its looks is not enough."""
_FIX_TEXT = re.compile(r"(?s)`(?P<command>.*?)` failed(?: .*)?\. (?P<cure>It passed after a change to .*)")
_REWRITTEN_KEYS = ("words", "evidence", "subject", "checks", "timeline", "risk", "files", "edited", "read")
"""The keys in which a record may differ from its published form, beside the text of a fix."""


class Line(NamedTuple):
    """One line of a note."""

    topic: str
    commit: str
    data: bytes
    record: dict[str, Any]
    """Empty for a damaged line."""

    def get(self, key: str) -> str:
        return str(self.record.get(key) or "")

    @property
    def is_forgetting(self) -> bool:
        return self.get("verdict") == FORGET

    @property
    def identity(self) -> tuple[str, str, bytes | str]:
        """The same for a record and for its published form, so that neither is taken for news."""
        if self.record.get("v") != 1:
            return self.topic, self.commit, self.data
        ignored = (*_REWRITTEN_KEYS, "text") if self.get("kind") == FIX else _REWRITTEN_KEYS
        rest = {key: value for key, value in self.record.items() if key not in ignored}
        return self.topic, "" if self.is_forgetting else self.commit, json.dumps(rest, sort_keys=True)


class Outgoing(NamedTuple):
    lines: list[Line]
    unpushed: int
    """How many records stay here only because the remote lacks the work that they are about."""


def lines_at(repo: Repo, tips: Mapping[str, str]) -> list[Line]:
    """All that is noted, given the tip of each topic."""
    return [
        Line(topic, commit, data, ledger.parse(data) or {})
        for topic in ledger.TOPICS
        for commit, note in notes.read(repo, tips.get(topic)).items()
        for data in note
    ]


def beyond(held: Collection[Line], offered: Collection[Line]) -> list[Line]:
    """The offered lines that are not held in any form."""
    known = {line.identity for line in held}
    return list({identity: line for line in offered if (identity := line.identity) not in known}.values())


def outgoing(repo: Repo, ours: list[Line], theirs: list[Line], history: RemoteHistory) -> Outgoing:
    """What a remote that holds `theirs` is to be sent."""
    forgotten = {line.get("target") for line in (*ours, *theirs) if line.is_forgetting} - {""}
    new = [line for line in beyond(theirs, ours) if line.record and forgotten.isdisjoint(_ids_in(line))]
    new = [line for line in new if not _is_superseded(line, (*ours, *theirs))]
    pushed = {one.oid: one for one in commits.messages(repo, list(history.among({line.commit for line in new})))}
    published = {(line.get("id"), line.get("key")) for line in theirs}

    def is_about_pushed_work(line: Line) -> bool:
        if line.get("draft"):
            # A draft is about uncommitted work. Of one that an earlier release published, the rollback must follow.
            return (line.get("id"), line.get("key")) in published
        if line.commit not in pushed or line.get("kind") != STATED:
            return line.commit in pushed
        if line.get("subject"):  # A trailer's fact is carried over an amend, even one that takes the trailer out.
            return line.get("text").rstrip("…") in " ".join(redact(pushed[line.commit].message).split())
        # `remember` notes on HEAD, even a fact about a file that has never been committed.
        paths = line.record.get("paths")
        return not isinstance(paths, list) or history.has_files(paths, line.commit)

    records = [line for line in new if not line.get("verdict")]
    going = list(filter(is_about_pushed_work, records))
    noted_on = {id: line.commit for line in (*going, *theirs) for id in _ids_in(line)}
    going += _verdicts(new, noted_on, pushed, forgotten)
    unpushed = {line.get("id") for line in records if not line.get("draft")} - noted_on.keys()
    forms = [_published_form(repo, one, pushed[one.commit].subject if one.commit in pushed else "") for one in going]
    return Outgoing(beyond(theirs, forms), len(unpushed))


def _is_superseded(line: Line, others: Collection[Line]) -> bool:
    """Whether a branch's note has been replaced or ended by a later one."""
    if line.topic != ledger.HANDOFFS or not isinstance(time := line.record.get("time"), int | float):
        return False
    same_branch = (one for one in others if one.topic == line.topic and one.get("branch") == line.get("branch"))
    return any(isinstance(later := one.record.get("time"), int | float) and later > time for one in same_branch)


def _ids_in(line: Line) -> set[str]:
    """The ids that forgetting can name: a record's own and its task's. A miss has its task's id as its key."""
    return {line.get("id"), line.get("task_id"), line.get("key")} - {""}


def _verdicts(
    lines: list[Line], noted_on: Mapping[str, str], pushed: Collection[str], forgotten: Collection[str]
) -> Iterator[Line]:
    """The feedback on what the remote has or is about to get. `noted_on` gives the commit of each such id there."""
    for line in lines:
        if (target := line.get("target")) in noted_on:
            if line.is_forgetting:  # It must arrive even if it was noted on a commit that is never pushed.
                yield line._replace(commit=line.commit if line.commit in pushed else noted_on[target])
            elif line.commit in pushed and target not in forgotten:
                yield line


def _published_form(repo: Repo, line: Line, subject: str) -> Line:
    record = line.record
    if record.get("v") == 1 and line.topic == ledger.LOOPS:
        record = _public_loop(record)
    elif record.get("v") == 1 and line.topic == ledger.PACKS:
        record = record | {"files": []}  # A pack also holds untracked files, and even their names are private.
    elif line.topic == ledger.CONVERSATIONS and (cost := load(CommitCost, record)):
        # An amend may have taken a file out of the commit since.
        held = trees.blobs_at(repo, line.commit, (*cost.edited, *cost.read))
        record = record | {key: [path for path in record.get(key, ()) if path in held] for key in ("edited", "read")}
    elif record.get("v") == 1 and "kind" in record:
        record = _public_lesson(record, one_line(redact(subject)))
    record = masked(record, record=True)
    is_unchanged = record == line.record and line.data.decode(errors="surrogateescape").isprintable()
    return line if is_unchanged else line._replace(data=ledger.encode(record), record=record)


def _public_lesson(record: dict[str, Any], subject: str) -> dict[str, Any]:
    public = dict(record)
    if record.get("subject") and record["subject"] != subject:
        # The line was carried over an amend or a rebase, and quotes a message that was never pushed.
        public |= {"subject": subject, "evidence": []}
    if record["kind"] == FIX:
        # A failure's message may hold any value that the check has read.
        parts = _FIX_TEXT.fullmatch(str(record.get("text")))
        text = f"`{_public_command(parts['command'])}` failed. {parts['cure']}" if parts else "A failing check passed."
        public |= {"text": text, "evidence": []}
    if record["kind"] not in FACTS and record.get("words"):
        # Some of the task's key words may come from its body, so only those go that are published anyway.
        shown = set(re.findall(r"\w+", f"{public.get('text')} {subject}".casefold()))
        public["words"] = " ".join(word for word in str(record["words"]).split() if word.casefold() in shown)
    return public


def _public_loop(value: Any) -> Any:
    """Without the arguments of its checks, and without the messages of its risks, which quote tests and commands."""
    if isinstance(value, list):
        return list(map(_public_loop, value))
    if not isinstance(value, dict):
        return value
    public = {key: _public_loop(item) for key, item in value.items()}
    if "command" in value:
        public["command"] = _public_command(str(value["command"]))
    if "message" in value:
        public["message"] = str(value.get("code", "")).replace("_", " ")
    return public


def _public_command(command: str) -> str:
    words = " ".join(word if _PUBLIC_WORD.fullmatch(word) else "…" for word in command.split())
    return re.sub("…(?: …)+", "…", words)
