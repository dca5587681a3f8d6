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
    """A hash of the command. The command in `result` is masked, so two different ones can look alike there."""
    time: float
    headline: str = ""
    failures: tuple[str, ...] = ()
    log: str = ""
    summary: str = ""
    """The summary of the output, if the check failed."""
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
    """An id for the files that a check sees. If they are a commit's files, it is the id of that commit's tree.

    The paths in `left_out` do not count. By default they are the by-products that no one has edited.
    """
    tree = tree_state.without(repo, seen.tree, byproducts(repo, seen) if left_out is None else left_out)
    edited = [(part.folder, part.tree) for part in seen.submodules if tree_state.uncommitted(repo, [part])]
    return f"{tree}+{short_id(edited)}" if edited else tree


def store(repo: Repo, found: Iterable[Evidence]) -> None:
    """Keep evidence if the disk allows. Losing it only means that the check runs again."""
    with suppress(StateError):
        for evidence in found:
            loop_folder.own(repo).append_log(places.EVIDENCE, dump(evidence))


def newest_first(repo: Repo) -> list[Evidence]:
    """The evidence of all the repository's work trees."""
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
    """The by-products that are as the checks left them. An edited one may be a check's input, so it is work."""
    known = known_byproducts(repo)
    return {path for path in seen.untracked if path in known and known[path] == entries(repo, seen.tree)[path].oid}


def note_byproducts(repo: Repo, seen: TreeState, paths: Collection[str]) -> None:
    files = {path: entries(repo, seen.tree)[path].oid for path in seen.untracked if path in paths}
    if files != known_byproducts(repo):
        with suppress(StateError):
            loop_folder.own(repo).write_json(places.BYPRODUCTS, {"v": 1, "files": files})


def _upgraded(entry: dict[str, object]) -> dict[str, object]:
    """Add the fingerprint to an early record, which instead says why its run may not count for its tree."""
    result = entry.get("result")
    if "holds_for" in entry or entry.get("edited") or entry.get("dirty_submodules") or not isinstance(result, dict):
        return entry
    return entry | {"holds_for": [result.get("tree")]}
