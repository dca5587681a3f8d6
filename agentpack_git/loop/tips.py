"""The finish checks, applied to the commits that a push would publish and not to the work tree."""

import posixpath
import re
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from agentpack_git import config, tasks
from agentpack_git.config import Settings
from agentpack_git.errors import SettingsError, StateError
from agentpack_git.git import history, snapshot_tree, trees, worktree
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot_tree import View, covering
from agentpack_git.git.trees import entries
from agentpack_git.index import kinds
from agentpack_git.loop import evidence, gate, noting, recovery, risk, store, tracing
from agentpack_git.loop import journal as journals
from agentpack_git.loop.gate import Blocker, Unpublished
from agentpack_git.loop.journal import Journal
from agentpack_git.loop.timeline import LoopEvent
from agentpack_git.loop.wording import listed
from agentpack_git.store.state import State
from agentpack_git.text import quote_path

_SHARE_A_FOLDER = frozenset({"go", "java", "kt", "cs", "swift", "scala"})
"""A file in these languages is built with its neighbours, without being named."""
_PROSE = frozenset({"md", "txt", "log"})
"""Someone's notes, unless a runner wrote them or the code names them."""


@dataclass(frozen=True)
class Update:
    local_ref: str
    local: str
    remote_ref: str
    remote: str


def judge(
    repo: Repo,
    settings: Settings,
    updates: Sequence[Update],
    tell: Callable[[str], object] | None,
    broken: SettingsError | None,
) -> tuple[list[str], list[tuple[str, Blocker]]]:
    """The warnings, and each blocker with the name of the ref that it stops. `broken` is why `settings` are blank."""
    push = _Push(repo, settings, tell, broken)
    tips = {u: tip for u in updates if (tip := repo.ask("rev-parse", "--verify", "--quiet", f"{u.local}^{{commit}}"))}
    blocked = []
    seen: set[str] = set()
    with ExitStack() as stack:
        try:
            stack.enter_context(recovery.taking_over(repo, push.listen))
        except (store.LoopRunningError, StateError) as error:
            push.busy = error.message
        for update, tip in sorted(tips.items(), key=lambda pair: pair[0].remote_ref):
            commits, is_tag = gate.unpublished(repo, tip, update.remote), update.remote_ref.startswith("refs/tags/")
            # A new name for what is published, or a tag on a commit that goes with its branch, brings nothing new.
            if tip in seen or (not commits.count and (is_tag or not update.remote.strip("0"))):
                continue
            if is_tag and any(history.merge_base(repo, tip, other) == tip for other in seen):
                continue
            seen.add(tip)
            name = update.remote_ref.removeprefix("refs/heads/").removeprefix("refs/tags/")
            blocked += [(name, blocker) for blocker in push.blockers(update, tip, commits)]
    return [*(gate.distrust(push.untrusted) if seen else ()), *push.warnings], blocked


def settings_are_a_runners(repo: Repo) -> bool:
    """Whether a loop has changed the team's settings, and no `finish` has accepted that."""
    recent = (journal for journal in journals.every(repo) if time.time() - journal.updated <= journals.LIFETIME)
    return any(not journal.finished and not journal.paths.isdisjoint(config.FILES) for journal in recent)


class _Push:
    def __init__(
        self, repo: Repo, settings: Settings, tell: Callable[[str], object] | None, broken: SettingsError | None
    ) -> None:
        self.repo, self.settings, self.tell, self.broken = repo, settings, tell, broken
        self.trusted, self.untrusted = gate.configured(repo, settings)
        self.head, self.branch = repo.head(), repo.branch()
        self.warnings: list[str] = []
        self.busy = ""
        """Why no check can run here just now."""

    def listen(self, event: LoopEvent) -> None:
        if event.phase == "warning":
            self.warnings.append(event.message)
        elif self.tell:
            self.tell(f"running {event.message}")

    def blockers(self, update: Update, tip: str, commits: Unpublished) -> Iterator[Blocker]:
        branch = update.local_ref.removeprefix("refs/heads/")
        branch_here = branch if branch != update.local_ref or tip != self.head else self.branch
        loops = self._loops(branch_here, tip, commits)
        commands = gate.checks_for([*self.trusted, *gate.committed_in(self.repo, tip)], loops)
        if not commands and not any(journal.steps for journal in loops):
            return
        if self.broken:  # Breaking the settings must not be a runner's way past its checks.
            yield Blocker("unverified", "a loop did this work, and the settings cannot be read", self.broken.hint)
            return
        if any(journal.running for journal in loops):
            error = store.LoopRunningError()
            yield Blocker("loop_running", error.message, error.hint)
            return
        tree = self.repo.run("rev-parse", f"{tip}^{{tree}}").decode().strip()
        if unproven := list(self._verification(tip, tree, commands, loops, branch)):
            yield from unproven
            yield from gate.stopped(loops)
        yield from self._risks(tree, commits, commands, loops)

    def _loops(self, branch: str | None, tip: str, commits: Unpublished) -> list[Journal]:
        """That of the branch's task, those whose work these commits publish, and those whose work they forgot."""
        task, found = tasks.of_branch(self.repo, branch), []
        for journal in (*journals.every(self.repo), *journals.elsewhere(self.repo)):
            if task and task.id == journal.task_id:
                counts = journal.running or (journal.kept and not self._went_elsewhere(journal, tip, commits))
            else:
                counts = gate.holds_work_of(self.repo, journal, branch, commits.base, tip, commits.paths) or (
                    journal.branch == branch == self.branch and self._is_uncommitted(journal)
                )
            if counts:
                found.append(journal)
        return found

    def _went_elsewhere(self, journal: Journal, tip: str, commits: Unpublished) -> bool:
        """After `git switch -c` and a commit there, the task lives on at a branch that has none of its work."""
        return (
            bool(journal.paths)
            and journal.paths.isdisjoint(commits.paths)
            and not self._waits_for_a_commit(journal)
            and not self._is_in_work_tree(journal)
            and not tracing.survives(self.repo, journal.iterations, tip, journal.paths)
        )

    def _is_uncommitted(self, journal: Journal) -> bool:
        """Any commit ends a finished task, even one that leaves the loop's work lying in the work tree."""
        return self._waits_for_a_commit(journal) and self._is_in_work_tree(journal)

    def _waits_for_a_commit(self, journal: Journal) -> bool:
        return any(loop.task_id == journal.task_id for loop in noting.waiting(State(self.repo.root)))

    def _is_in_work_tree(self, journal: Journal) -> bool:
        return not journal.paths.isdisjoint(change.path for change in worktree.status(self.repo).changes)

    def _verification(
        self, tip: str, tree: str, commands: Sequence[str], loops: Sequence[Journal], branch: str
    ) -> Iterator[Blocker]:
        if not commands:
            # Only `finish --skip-checks` finishes a loop that has no check.
            if any(not journal.finished and journal.paths for journal in loops):
                hint = "run `git agentpack finish --verify COMMAND`, or `git agentpack finish --skip-checks`"
                yield Blocker("verification_missing", "a loop did this work, and no check is set", hint)
            return
        found = evidence.lookup(self.repo, commands, tree, pushed=True)
        if not (wanting := evidence.wanting(commands, found)):
            return
        outcome = self._in_place(tip, tree, wanting, loops, branch)
        if isinstance(outcome, Blocker):
            yield from [*gate.failed(found)] or [outcome]
        else:
            yield from outcome

    def _in_place(
        self, tip: str, tree: str, commands: Sequence[str], loops: Sequence[Journal], branch: str
    ) -> Blocker | list[Blocker]:
        """What running the checks here finds, if the work tree is as good as the tip; else why it is not."""

        def unverified(why: str, hint: str) -> Blocker:
            return Blocker("unverified", f"no check has passed on {tip[:12]}, and {why}", hint)

        repo = self.repo
        if tip != self.head:
            return unverified("it is not checked out here", f"run {_way_to_verify(repo, branch, tip)}, then push")
        if self.busy:
            return unverified(self.busy, "run `git agentpack finish` once that is over, then push")
        view = snapshot_tree.view(repo)
        loose = {*view.untracked, *view.unwatched}
        extra = trees.differing(repo, tree, view.tree)
        if dirty := extra - loose:
            hint = "commit them, or set them aside with `git stash`; then `git push` runs the checks"
            return unverified(f"there are uncommitted changes: {listed(dirty)}", hint)
        task = tasks.of_branch(repo, self.branch)
        began = min([journal.created for journal in loops] + ([task.created] if task else []), default=None)
        older = None if began is None else evidence.predating(repo, view, began, loops)
        submodules = set(worktree.dirty_submodules(repo))
        if dirty := submodules.difference(older or ()):
            hint = "commit or stash them there; then `git push` runs the checks"
            return unverified(f"there are uncommitted changes inside {listed(dirty)}", hint)
        # A runner may have made a file and then had Git ignore it.
        hidden = {path for journal in loops for path in journal.paths if covering(view.ignored, path)}
        hidden = {path for path in hidden if evidence.is_program(path) and path not in entries(repo, tree)}
        if suspects := self._suspects(view, extra | hidden, older, commands, loops):
            hint = "`git add` and commit them, or set them aside with `git stash -u`; then `git push` runs the checks"
            return unverified(f"they might pass only thanks to uncommitted files: {listed(suspects)}", hint)
        found = evidence.lookup(repo, commands, view.tree)
        if not (wanting := evidence.wanting(commands, found)):
            return []
        limit = gate.time_limit(self.settings, loops)
        checked = gate.run_checks(repo, wanting, view, extra | submodules, limit, self.listen)
        blockers = list(gate.failed(checked.found))
        if edited := {*checked.edited, *worktree.dirty_submodules(repo)} - submodules:
            hint = "review and commit those changes; then `git push` runs the checks again"
            blockers.append(unverified(f"the checks changed {listed(edited)}", hint))
        return blockers

    def _suspects(
        self, view: View, extra: set[str], older: set[str] | None, commands: Sequence[str], loops: Sequence[Journal]
    ) -> list[str]:
        """The files outside the commit that could be part of the fix, as opposed to someone's notes."""
        last = evidence.latest(self.repo)
        fresh = (path for path in (last.fresh if last else ()) if kinds.extension(path) not in _PROSE)
        work = {*fresh, *(path for journal in loops for path in journal.paths)}
        rest = extra - evidence.byproducts(self.repo) - (older or set())
        if older is None and last:
            rest -= evidence.predating(self.repo, view, last.time, []).intersection(last.predating)
        new_code = {
            path for path in rest if evidence.is_program(path) and (older is not None or path in view.unwatched)
        }
        return sorted(rest & work | new_code) or [path for path in sorted(rest)[:50] if self._is_used(path, commands)]

    def _is_used(self, path: str, commands: Sequence[str]) -> bool:
        folder, name = posixpath.split(path)
        if name == "conftest.py" or kinds.extension(name) in _SHARE_A_FOLDER or any(name in line for line in commands):
            return True
        if not evidence.is_program(path):
            pattern = rf"(^|[^[:alnum:]_.-]){_literal(name)}([^[:alnum:]_]|$)"
        else:
            stem = name.partition(".")[0]
            stem = posixpath.basename(folder) if stem in ("__init__", "index", "mod") and folder else stem
            pattern = rf"(import|from|require|include|use|mod|source).*[^[:alnum:]_]{_literal(stem)}([^[:alnum:]_]|$)"
        users = self.repo.attempt("grep", "-l", "-I", "-z", "-E", "-e", pattern).stdout.decode(errors="replace")
        return any(map(evidence.is_program, users.split("\0")[:-1]))

    def _risks(
        self, tree: str, commits: Unpublished, commands: Sequence[str], loops: Sequence[Journal]
    ) -> Iterator[Blocker]:
        # A first push is not reviewed from the root: that would be a review of the whole project.
        base = commits.base or next((journal.head for journal in reversed(loops) if journal.head), None)
        if base:
            by_loops = {path for journal in loops for path in journal.paths}
            findings = risk.review(self.repo, base, tree, commits.paths, commands)
            # People change the checks' settings as a matter of course; it is a runner that must not.
            findings = [f for f in findings if f.code != risk.CHECK_SETTINGS or f.path in by_loops]
            yield from gate.risky(self.repo, risk.assess(findings).findings, f"--since {base[:12]} ")


def _way_to_verify(repo: Repo, branch: str, tip: str) -> str:
    if root := next((root for root, held in worktree.checkouts(repo).items() if held == branch), None):
        return f"`git agentpack finish` in {quote_path(root)}"
    named = repo.ask("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}")
    return f"`git switch {shlex.quote(branch) if named else f'--detach {tip[:12]}'}` and `git agentpack finish`"


def _literal(text: str) -> str:
    return re.sub(r"([][.*+?^$(){}|\\])", r"\\\1", text).replace("\n", ".")
