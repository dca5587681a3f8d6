"""Evidence: how a check ended on exactly which files. It is made by running the check here, never read from a note."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass

from agentpack_git.errors import StateError
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import tree_state
from agentpack_git.git.snapshot.tree_state import TreeState
from agentpack_git.git.trees import entries
from agentpack_git.store import loop_folder, places
from agentpack_git.store.records.codec import dump, load, short_id
from agentpack_git.store.records.loop import CheckResult


@dataclass(frozen=True)
class Evidence:
    result: CheckResult
    key: str
    """Of the command itself. The result's is masked, and two commands may look alike then."""
    time: float
    headline: str = ""
    failures: tuple[str, ...] = ()
    log: str = ""
    summary: str = ""
    """Of a failure's output."""
    holds_for: tuple[str, ...] = ()
    """The fingerprints of the files for which this result counts."""
    ignored: str = ""
    """A digest of the ignored files as the checks left them; "" if there were none, as in a temporary checkout."""
    v: int = 1

    @property
    def passed(self) -> bool:
        return self.result.passed


def key_of(command: str) -> str:
    return short_id(command)


def fingerprint(repo: Repo, seen: TreeState, left_out: Collection[str] | None = None) -> str:
    """What a check sees in a work tree. If that is a commit's content, this is the id of the commit's tree.

    `left_out` are by default the by-products that are as the checks left them.
    """
    tree = tree_state.without(repo, seen.tree, byproducts(repo, seen) if left_out is None else left_out)
    edited = [(part.folder, part.tree) for part in seen.submodules if tree_state.uncommitted(repo, [part])]
    return f"{tree}+{short_id(edited)}" if edited else tree


def store(repo: Repo, found: Iterable[Evidence]) -> None:
    """A full disk costs a later run, and never the verdict."""
    with suppress(StateError):
        for evidence in found:
            loop_folder.own(repo).append_log(places.EVIDENCE, dump(evidence))


def newest_first(repo: Repo) -> list[Evidence]:
    """That of all the repository's work trees."""
    stored = (entry for folder in loop_folder.every(repo) for entry in folder.read_log(places.EVIDENCE))
    found = filter(None, (load(Evidence, _upgraded(entry)) for entry in stored))
    return sorted(found, key=lambda evidence: evidence.time)[::-1]


def lookup(repo: Repo, commands: Iterable[str], fingerprint: str) -> dict[str, Evidence]:
    """The latest run of each command on these very files."""
    latest = {one.key: one for one in reversed(newest_first(repo)) if fingerprint in one.holds_for}
    return {command: latest[key_of(command)] for command in commands if key_of(command) in latest}


def known_byproducts(repo: Repo) -> dict[str, object]:
    """The untracked files that checks have made, such as reports, each with its blob as they left it."""
    stored = loop_folder.own(repo).read_json(places.BYPRODUCTS) or {}
    files = stored.get("files")
    return files if stored.get("v") == 1 and isinstance(files, dict) else {}


def byproducts(repo: Repo, seen: TreeState) -> set[str]:
    """Without those that someone has edited since: such a file may be what a check reads, like its expected output."""
    known = known_byproducts(repo)
    return {path for path in seen.untracked if path in known and known[path] == entries(repo, seen.tree)[path].oid}


def note_byproducts(repo: Repo, seen: TreeState, paths: Collection[str]) -> None:
    files = {path: entries(repo, seen.tree)[path].oid for path in seen.untracked if path in paths}
    if files != known_byproducts(repo):
        with suppress(StateError):
            loop_folder.own(repo).write_json(places.BYPRODUCTS, {"v": 1, "files": files})


def _upgraded(entry: dict[str, object]) -> dict[str, object]:
    """Version 0.1 stored no fingerprints, but the reasons why a run might not count for its tree."""
    result = entry.get("result")
    if "holds_for" in entry or entry.get("edited") or entry.get("dirty_submodules") or not isinstance(result, dict):
        return entry
    return entry | {"holds_for": [result.get("tree")]}
