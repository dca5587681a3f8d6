"""Which check passed on which tree. Evidence is made here by running the check, and never comes from a note."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from heapq import merge
from pathlib import Path

from agentpack_git.errors import GitError
from agentpack_git.git import worktree
from agentpack_git.git.repo import Repo, discover
from agentpack_git.git.snapshot_tree import View
from agentpack_git.git.trees import differing, entries
from agentpack_git.index import kinds
from agentpack_git.loop import store
from agentpack_git.loop.journal import Journal
from agentpack_git.loop.watchdog import Watch
from agentpack_git.store.records.codec import dump, load, short_id
from agentpack_git.store.records.loop import CheckResult
from agentpack_git.store.state import State

FILE = "evidence.jsonl"
TIMED_OUT = "timed out after"
_FAILURE_TOKENS = 2000
_MOST_EDITED = 100
_CANDIDATES = 20
"""How many of a check's latest runs are compared with a tree, file by file."""


@dataclass(frozen=True)
class Evidence:
    result: CheckResult
    key: str
    """Of the command itself. The result's is masked, and two commands may look alike then."""
    time: float
    headline: str = ""
    failures: tuple[str, ...] = ()
    log: str = ""
    predating: tuple[str, ...] = ()
    fresh: tuple[str, ...] = ()
    """The tree's untracked files: those from before the task, and those that the task made."""
    byproducts: tuple[str, ...] = ()
    """The untracked files that checks have made, such as reports. They are no part of anyone's work."""
    settled: str = ""
    """The tree after the checks, which holds the by-products as they were left."""
    dirty_submodules: tuple[str, ...] = ()
    """Those edited since the task began. No tree holds their edits, so this run says nothing about its tree later."""
    edited: tuple[str, ...] = ()
    """The work that the checks changed, as a formatter does. A pass then speaks for neither tree."""
    v: int = 1


@dataclass(frozen=True)
class Verification:
    evidence: tuple[Evidence, ...]
    failure: str
    """The output of the checks that failed, compressed."""
    interrupted: bool


def verify(
    repo: Repo, commands: Sequence[str], tree: str, timeout: float, watch: Watch, tell: Callable[[str], object]
) -> Verification:
    """Run every check in the work tree, which holds `tree`. Nothing counts until it is given to `record`."""
    from agentpack_git.checks.run import run_check

    found: list[Evidence] = []
    outputs = []
    for command in commands:
        tell(command)
        done = run_check(repo, command, timeout=timeout, max_tokens=_FAILURE_TOKENS, on_start=watch)
        watch(0)
        if done.outcome.interrupted:
            return Verification(tuple(found), "", True)
        check = done.record
        result = CheckResult(check.command, check.status, tree, check.seconds, check.signature)
        headline = f"{TIMED_OUT} {timeout:g}s" if done.outcome.timed_out else check.headline
        found.append(Evidence(result, short_id(command), round(time.time(), 3), headline, check.failures, check.log))
        if not check.passed:
            outputs.append(f"$ {check.command}\n{check.summary.rstrip()}")
    return Verification(tuple(found), "\n\n".join(outputs), False)


def record(
    repo: Repo, found: Iterable[Evidence], tested: View, settled: View, older: Collection[str] | None
) -> tuple[str, ...]:
    """`tested` and `settled` are the work tree before and after the checks; `older` is what `predating` said.

    Returns the files that the checks edited.
    """
    # Code is never a by-product: more likely someone saved a new file while the checks ran.
    made = {path for path in set(settled.untracked) - set(tested.untracked) if not is_program(path)}
    made |= byproducts(repo) & set(settled.untracked)
    fresh = () if older is None else tuple(path for path in tested.untracked if path not in older and path not in made)
    dirty = tuple(path for path in worktree.dirty_submodules(repo) if path not in (older or ()))
    reports = {path for path in (*tested.untracked, *settled.untracked) if not is_program(path)}
    generated = set(settled.untracked) - set(tested.untracked)
    edited = tuple(sorted(differing(repo, tested.tree, settled.tree).difference(reports, generated, older or ())))
    for evidence in found:
        whole = replace(evidence, predating=tuple(sorted(older or ())), fresh=fresh, byproducts=tuple(sorted(made)))
        whole = replace(whole, settled=settled.tree, dirty_submodules=dirty, edited=edited[:_MOST_EDITED])
        store.folder(repo).append_log(FILE, dump(whole), limit=1 << 20)
    return edited


def newest_first(repo: Repo, *, everywhere: bool = False) -> list[Evidence]:
    """This work tree's, or that of all."""
    folders = [store.folder(repo), *(store.other_folders(repo) if everywhere else ())]
    return list(merge(*map(_stored_in, folders), key=lambda evidence: -evidence.time))


def latest(repo: Repo) -> Evidence | None:
    return next(_stored_in(store.folder(repo)), None)


def byproducts(repo: Repo) -> set[str]:
    return set(found.byproducts) if (found := latest(repo)) else set()


def lookup(
    repo: Repo, commands: Iterable[str], tree: str, *, pushed: bool = False, to_report: bool = False
) -> dict[str, Evidence]:
    """The latest run of each command on this tree; unless it is only `to_report`, the latest that can be relied on.

    A `pushed` tree may lack what was untracked before the task, and may have been checked in another work tree.
    """
    known = [one for one in newest_first(repo, everywhere=pushed) if to_report or not one.dirty_submodules]
    known = [one for one in known if not (one.edited and one.result.passed)]
    found = {}
    for command in commands:
        runs = [evidence for evidence in known if evidence.key == short_id(command)]
        for place, evidence in enumerate(runs):
            if evidence.result.tree == tree or (place < _CANDIDATES and _covers(repo, evidence, tree, pushed)):
                found[command] = evidence
                break
    return found


def wanting(commands: Iterable[str], found: Mapping[str, Evidence]) -> list[str]:
    """The commands that have not passed."""
    return [command for command in commands if command not in found or not found[command].result.passed]


def predating(repo: Repo, view: View, began: float, journals: Sequence[Journal]) -> set[str]:
    """What no commit would hold, was there before the task `began`, and is no part of its work.

    That is files that Git does not watch, and submodules for their uncommitted changes.
    """
    known = {path: entry for journal in journals for path, entry in journal.untracked.items()}
    worked_on = {path for journal in journals for path in journal.paths}
    held, older = entries(repo, view.tree), set()
    for path in (*view.untracked, *view.unwatched):
        if path in known:
            if known[path] == str(held.get(path)) or not (path in worked_on or is_program(path)):
                older.add(path)
        elif os.path.lexists(repo.root / path) and os.lstat(repo.root / path).st_ctime < began:
            older.add(path)
    return older | {path for path in worktree.dirty_submodules(repo) if _last_edit(repo.root / path) < began}


def _last_edit(submodule: Path) -> float:
    """A deletion shows in the time of a folder."""
    changed = (change.path for change in worktree.status(discover(submodule)).changes if change.state != "untracked")
    places = (next(filter(os.path.lexists, (submodule / path, *(submodule / path).parents))) for path in changed)
    return max((place.lstat().st_ctime for place in places), default=0.0)


def is_program(path: str) -> bool:
    return (
        kinds.is_code(path) and kinds.extension(path) not in ("html", "css") and kinds.by_path(path) not in kinds.LAST
    )


def _stored_in(folder: State) -> Iterator[Evidence]:
    return filter(None, (load(Evidence, entry) for entry in reversed(folder.read_log(FILE))))


def _covers(repo: Repo, evidence: Evidence, tree: str, pushed: bool) -> bool:
    if not evidence.byproducts and not (pushed and evidence.predating):
        return False
    try:
        rest, held = differing(repo, evidence.result.tree, tree), entries(repo, tree)
        # One that someone has edited since may be what a check reads, such as its expected output.
        left = entries(repo, evidence.settled or evidence.result.tree) if held.keys() & evidence.byproducts else {}
    except GitError:  # That tree has been pruned.
        return False
    rest -= {path for path in evidence.byproducts if held.get(path) in (None, left.get(path))}
    return not rest or (pushed and rest <= set(evidence.predating) and rest.isdisjoint(held))
