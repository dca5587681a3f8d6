"""The verdict on a tree. There is one rule: a check counts only for exactly the files that it ran on.

So a pass is reused only for the same files, a commit is checked without whatever else lies in the work tree, and a pass
does not count if the checks edited the work while they ran.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from agentpack_git import process
from agentpack_git.checks import evidence, relocation
from agentpack_git.checks.evidence import Evidence
from agentpack_git.checks.failures import Baseline, CheckFailure
from agentpack_git.checks.relocation import WayBackError
from agentpack_git.checks.run import run_check
from agentpack_git.errors import GitError
from agentpack_git.git import checkout, worktree
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import on_disk, tree_state
from agentpack_git.git.snapshot.tree_state import TreeState
from agentpack_git.git.trees import differing, entries
from agentpack_git.index import kinds
from agentpack_git.redact import redact
from agentpack_git.store import check_log
from agentpack_git.store.records.loop import CheckResult
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State
from agentpack_git.text import listed

_SUMMARY_TOKENS = 2000
"""The budget for a failing check's output, which goes into the runner's next prompt."""
# If we are killed, git or a check may write into the checkout for a moment longer.
_REMOVE_CHECKOUT = 'for try in 1 2 3 4 5; do rm -rf "$1" && break; chmod -R u+rwx "$1"; sleep 1; done'


@dataclass(frozen=True)
class Verdict:
    tree: str
    results: dict[str, Evidence]
    """The result of each command. If the checks edited the work, the passes are left out."""
    seen: TreeState
    """The work tree as the checks left it."""
    edited: tuple[str, ...] = ()
    elsewhere: bool = False
    """Whether the checks ran in a temporary checkout."""

    @property
    def failed(self) -> dict[str, Evidence]:
        return {command: found for command, found in self.results.items() if not found.passed}


@dataclass(frozen=True)
class Checker:
    """Gives verdicts. Ctrl-C or a signal during a check raises `KeyboardInterrupt`."""

    repo: Repo
    timeout: float
    tell: Callable[[str], object] = lambda message: None
    """Is called with a line about each check as it starts."""
    remember: bool = True
    """Whether a failure in the work tree may lead the next pack, as one under `run` does."""

    def of_work_tree(self, commands: Sequence[str], seen: TreeState) -> Verdict:
        """Check the work tree, which `seen` describes. If a check edits it, as a formatter does, all run once more."""
        verdict = self._in_place(commands, seen)
        if verdict.edited:
            self.tell(f"the checks again, since they changed {listed(verdict.edited)}")
            verdict = self._in_place(commands, verdict.seen)
        return verdict

    def of_tree(
        self, commands: Sequence[str], tree: str, head: str | None, seen: TreeState, *, in_place: bool
    ) -> Verdict:
        """Check a commit's tree: in the work tree if `in_place` allows and it holds just that tree, else elsewhere."""
        if in_place and tree == evidence.fingerprint(self.repo, seen):
            return self._in_place(commands, seen)
        reused = self._reusable(commands, tree)
        if not (wanted := [command for command in commands if command not in reused]):
            return Verdict(tree, reused, seen)
        ran, edited = self.in_checkout(wanted, tree, head)
        # A failure there may be due to what a checkout lacks, so only the passes become evidence.
        passes = {command: found for command, found in ran.items() if found.passed}
        return self._conclude(commands, Verdict(tree, reused | ran, seen, edited, elsewhere=True), passes, {tree})

    def in_checkout(
        self, commands: Sequence[str], tree: str, head: str | None
    ) -> tuple[dict[str, Evidence], tuple[str, ...]]:
        """Run the checks in a temporary checkout, whatever is known of them. Also returns the files that they edited.

        Raises `WayBackError` if they would reach the work tree from there.
        """
        repo, work_trees = self.repo, [one.root for one in worktree.work_trees(self.repo)]
        folder = checkout.new_folder(repo, work_trees)
        with process.watchdog(_REMOVE_CHECKOUT, folder) as watch, checkout.temporary(repo, tree, head, folder) as root:
            env = relocation.prepare(repo, work_trees, tree, root, folder)
            lines = {command: relocation.command(work_trees, command, root, env) for command in commands}
            return self._run(lines, tree, watch, root, env), checkout.edited(repo, tree, root)

    def _in_place(self, commands: Sequence[str], before: TreeState) -> Verdict:
        repo, made = self.repo, evidence.byproducts(self.repo, before)
        tested = evidence.fingerprint(repo, before, made)
        # A check also reads ignored files, such as a build or an `.env`, so its result holds only while they stay.
        known, ignored = self._reusable(commands, tested), on_disk.ignored_digest(repo, before)
        reused = {command: found for command, found in known.items() if found.ignored == ignored}
        if not (wanted := [command for command in commands if command not in reused]):
            return Verdict(before.tree, reused, before)
        with process.watchdog() as watch:
            ran = self._run({command: command for command in wanted}, before.tree, watch, repo.root)
        after = tree_state.read(repo, before)
        ignored_after = on_disk.ignored_digest(repo, after)
        ran = {command: replace(found, ignored=ignored_after) for command, found in ran.items()}

        changed, was_untracked = tree_state.changed(repo, before, after), tree_state.untracked(before)
        created = tree_state.untracked(after) - was_untracked
        # Code is never a by-product: more likely someone saved a new file while the checks ran.
        new_code = {path for path in created if kinds.is_own_code(path)}
        reports = {path for path in changed & was_untracked if not kinds.is_own_code(path)}
        edited = tuple(sorted(changed - created - reports))
        made |= (created - new_code) | (reports & evidence.known_byproducts(repo).keys())
        evidence.note_byproducts(repo, after, made)
        holds_for = {tested}
        if not edited and not new_code:  # A commit may take the by-products, or leave them.
            holds_for |= {evidence.fingerprint(repo, after), evidence.fingerprint(repo, after, ())}
        return self._conclude(commands, Verdict(before.tree, reused, after, edited), ran, holds_for)

    def _reusable(self, commands: Sequence[str], fingerprint: str) -> dict[str, Evidence]:
        """The stored passes. A failure always runs again, as its cause may have been outside the tree."""
        known = evidence.lookup(self.repo, commands, fingerprint)
        return {command: found for command, found in known.items() if found.passed}

    def _conclude(
        self, commands: Sequence[str], verdict: Verdict, ran: dict[str, Evidence], holds_for: set[str]
    ) -> Verdict:
        """Store the results in `ran` as evidence, and return the verdict with them added."""
        found = verdict.results | {
            command: replace(one, holds_for=tuple(sorted(holds_for))) for command, one in ran.items()
        }
        if verdict.edited:
            found = {command: one for command, one in found.items() if not one.passed}
        evidence.store(self.repo, (found[command] for command in ran if command in found))
        return replace(verdict, results={command: found[command] for command in commands if command in found})

    def _run(
        self,
        lines: Mapping[str, str],
        tree: str,
        watch: process.Watch,
        root: Path,
        env: Mapping[str, str] | None = None,
    ) -> dict[str, Evidence]:
        """`lines` has the shell line for each check, and `root` is the work tree or a temporary checkout."""
        ran, here = {}, root == self.repo.root
        for command, line in lines.items():
            self.tell(redact(command) if here else f"{redact(command)} in a temporary checkout")
            done = run_check(
                self.repo,
                line,
                cwd=root,
                env=env,
                timeout=self.timeout,
                max_tokens=_SUMMARY_TOKENS,
                on_start=watch,
                remember=here and self.remember,
            )
            watch(0)
            if done.outcome.interrupted:
                raise KeyboardInterrupt
            record = done.record
            ran[command] = Evidence(
                CheckResult(redact(command), record.status, tree, record.seconds, record.signature),
                evidence.key_of(command),
                round(time.time(), 3),
                f"timed out after {self.timeout:g}s" if done.outcome.timed_out else record.headline,
                record.failures,
                record.log,
                "" if record.passed else record.summary.rstrip(),
            )
        return ran


def completed_baseline(
    checker: Checker, verdict: Verdict, known: Baseline, task: TaskRecord | None, base: str | None
) -> Baseline:
    """Add to `known` how the other failing checks ended at the start of the task.

    That is taken from an earlier `run` or from evidence, or else the check runs in a checkout of the start.
    """
    repo = checker.repo
    known = (_seen_by_run(repo, list(verdict.failed), task) if task else {}) | known
    unknown = [command for command, now in verdict.failed.items() if now.key not in known]
    if not unknown or not base:
        return known
    earlier = replace(checker, tell=lambda line: checker.tell(f"{line}, as it was before the work"))
    start: dict[str, Evidence] = {}
    with suppress(GitError, WayBackError):  # Then nothing more is known to be old.
        tree = _tree_at_start(repo, verdict.seen, task.created if task else 0, base)
        start = evidence.lookup(repo, unknown, tree)
        if wanted := [command for command in unknown if command not in start]:
            ran, _ = earlier.in_checkout(wanted, tree, base)
            start |= {command: before for command, before in ran.items() if _is_sure(repo, command, before, verdict)}
    return known | {before.key: None if before.passed else before for before in start.values()}


def _is_sure(repo: Repo, command: str, before: Evidence, now: Verdict) -> bool:
    """Whether a run in a checkout says something about the code, and not only about the ignored files that it lacked.

    Otherwise a check that needs `node_modules` would always seem to have failed before, and excuse any failure now.
    """
    if before.passed or not relocation.lacking(repo, now.seen):
        return True
    return bool(before.failures) and CheckFailure(command, now.results[command], before).is_as_before


def _tree_at_start(repo: Repo, seen: TreeState, began: float, base: str) -> str:
    """The commit `base`, with the uncommitted files that no one has written since the work `began`."""
    held = entries(repo, seen.tree)
    paths = differing(repo, base, seen.tree).intersection(held) - evidence.byproducts(repo, seen)
    older = {path: held[path] for path in paths if worktree.is_untouched_since(repo, path, began)}
    return tree_state.altered(repo, repo.object_id(f"{base}^{{tree}}") or base, older)


def _seen_by_run(repo: Repo, commands: Sequence[str], task: TaskRecord) -> Baseline:
    """The last run of each command before the task began, if that was on the commit that it began at."""
    found: Baseline = {}
    for record in check_log.newest_first(State(repo.root)):
        is_just_before = task.created - check_log.FRESH_SECONDS < record.time < task.created
        is_same_place = record.head == task.base and not record.folder
        key = evidence.key_of(record.command)
        if is_just_before and is_same_place and record.command in commands and key not in found:
            result = CheckResult(record.command, record.status, "", record.seconds, record.signature)
            found[key] = None if record.passed else Evidence(result, key, record.time, record.headline, record.failures)
    return found
