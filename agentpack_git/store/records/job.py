"""A job as a shim wrote it: one fact to a line, and then the saved tasks as they stood."""

import os
from dataclasses import dataclass
from pathlib import Path

from agentpack_git.git.notes import is_commit_id
from agentpack_git.store.records.codec import load
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import parse_object


@dataclass(frozen=True)
class Job:
    hook: str
    arguments: tuple[str, ...]
    time: float
    head: str
    branch: str | None
    action: str
    """How Git made `head`, in the reflog's words."""
    task: TaskRecord | None
    """The branch's saved one, however old."""
    rewritten: tuple[tuple[str, str], ...]
    """(old commit, new commit)."""
    onto: str
    steps: tuple[str, ...]
    """What an interactive rebase did."""


def read(path: Path) -> Job | None:
    """None if it is damaged, or of another version."""
    facts: dict[str, list[str]] = {}
    saved = []
    for line in os.fsdecode(path.read_bytes()).split("\n"):
        if line.startswith("{"):
            saved.append(load(TaskRecord, parse_object(line)))
        else:
            name, _, value = line.partition(" ")
            facts.setdefault(name, []).append(value)

    def fact(name: str) -> str:
        return facts.get(name, [""])[0]

    if fact("v") != "1" or not is_commit_id(fact("head")):
        return None
    branch = fact("ref").removeprefix("refs/heads/") if fact("ref").startswith("refs/heads/") else None
    pairs = (line.split()[:2] for line in facts.get("rewritten", ()))
    return Job(
        hook=fact("hook"),
        arguments=tuple(fact("arguments").split()),
        time=path.stat().st_mtime,
        head=fact("head"),
        branch=branch,
        action=fact("action"),
        task=next((task for task in saved if task and task.branch == branch), None),
        rewritten=tuple((pair[0], pair[1]) for pair in pairs if len(pair) == 2 and all(map(is_commit_id, pair))),
        onto=fact("onto"),
        steps=tuple(facts.get("step", ())),
    )
