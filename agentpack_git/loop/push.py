"""What stands in the way of a push. The checks are asked about each pushed commit, and not about the work tree."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace

from agentpack_git import tasks
from agentpack_git.checks import configured, evidence, relocation
from agentpack_git.checks.configured import as_code
from agentpack_git.checks.failures import failures_in
from agentpack_git.checks.relocation import WayBackError
from agentpack_git.checks.verdict import Checker, Verdict
from agentpack_git.config import Settings
from agentpack_git.errors import SettingsError, StateError, explained
from agentpack_git.git import history
from agentpack_git.git.history import Unpublished
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import tree_state
from agentpack_git.loop import attribution, gate, journals, recovery, risk, run_records
from agentpack_git.loop.gate import Blocker
from agentpack_git.loop.journals import Journal
from agentpack_git.store.loop_folder import LoopRunningError
from agentpack_git.store.state import State
from agentpack_git.text import listed


@dataclass(frozen=True)
class Update:
    local_ref: str
    local: str
    remote_ref: str
    remote: str


@dataclass
class Push:
    repo: Repo
    settings: Settings
    broken: SettingsError | None
    """The error that kept the settings from being read, in which case `settings` are blank."""
    tell: Callable[[str], object]
    warnings: list[str] = field(default_factory=list)
    _locked: bool = False

    def judge(self, updates: Sequence[Update]) -> list[tuple[str, Blocker]]:
        """Each blocker, with the name of the ref that it stops."""
        found = []
        with ExitStack() as stack:
            with suppress(LoopRunningError, StateError):
                stack.enter_context(recovery.taking_over(self.repo, lambda event: self.warnings.append(event.message)))
                self._locked = True
            for update, tip, commits in self._new_tips(updates):
                name = update.remote_ref.removeprefix("refs/heads/").removeprefix("refs/tags/")
                try:
                    found += [(name, blocker) for blocker in self._blockers(update, tip, commits)]
                except Exception as error:  # Whatever went wrong, it has not been shown to pass.
                    cause = explained(error)
                    found.append((name, Blocker("unverified", f"it could not be checked: {cause.message}", cause.hint)))
        return found

    def _new_tips(self, updates: Sequence[Update]) -> Iterator[tuple[Update, str, Unpublished]]:
        """The updates that bring new commits. A new name for a published commit or a tag on a pushed one does not."""
        seen: set[str] = set()
        for update in sorted(updates, key=lambda update: update.remote_ref):
            tip = self.repo.object_id(f"{update.local}^{{commit}}")
            if not tip or tip in seen:
                continue
            commits = history.unpublished(self.repo, tip, update.remote)
            if update.remote_ref.startswith("refs/tags/"):
                is_new = commits.count > 0 and all(history.merge_base(self.repo, tip, other) != tip for other in seen)
            else:
                is_new = commits.count > 0 or bool(update.remote.strip("0"))
            if is_new:
                seen.add(tip)
                yield update, tip, commits

    def _blockers(self, update: Update, tip: str, commits: Unpublished) -> list[Blocker]:
        loops = self._loops(update, tip, commits)
        checks = configured.of_settings(self.settings) + configured.of_commit(self.repo, tip)
        guarding = [journal for journal in journals.every(self.repo) if journal.running]
        commands = gate.commands_for(self.repo, checks, [*loops, *guarding], self.warnings.append)
        if not commands and not loops:
            return []
        if self.broken and loops:  # Breaking the settings must not be a runner's way past its checks.
            return [Blocker("unverified", "a loop did this work, and the settings cannot be read", self.broken.hint)]
        if any(journal.running for journal in loops):
            running = LoopRunningError()
            return [Blocker("loop_running", running.message, running.hint)]
        found = self._unverified(tip, commits, commands, loops) if commands else []
        # Only `finish --skip-checks` lets a loop's work through without a check.
        if not commands and any(journal.paths and not journal.finished for journal in loops):
            found = [gate.missing(self.repo, checks)]
        found += gate.stopped(loops) if found else ()
        return [*dict.fromkeys(found), *self._risks(tip, commits, commands, loops)]

    def _loops(self, update: Update, tip: str, commits: Unpublished) -> list[Journal]:
        """The loops whose work is pushed, or was left out of the commits, and those that weakened the settings."""
        repo, current = self.repo, self.repo.branch()
        branch: str | None = update.local_ref.removeprefix("refs/heads/")
        if branch == update.local_ref and tip == repo.head():
            branch = current
        task, own = tasks.of_branch(repo, branch), journals.every(repo)
        waiting = {loop.task_id for loop in run_records.waiting(State(repo.root)) if loop.branch == branch == current}
        dirty = tree_state.uncommitted(repo, tree_state.read(repo).parts) if waiting else set()

        def counts(journal: Journal) -> bool:
            if task and task.id == journal.task_id and (journal.running or (journal.kept and not journal.paths)):
                return True
            if journal.task_id in waiting and journal.share_of(dirty):
                return True
            if journal.weakened and journal.is_recent and journal in own:
                return True
            return attribution.holds_work_of(repo, journal, branch, commits.base, tip, commits.paths)

        return list(filter(counts, (*own, *journals.elsewhere(repo))))

    def _unverified(
        self, tip: str, commits: Unpublished, commands: Sequence[str], loops: Sequence[Journal]
    ) -> list[Blocker]:
        repo, tree = self.repo, self.repo.object_id(f"{tip}^{{tree}}") or tip
        seen = attribution.with_hidden_work(repo, tree_state.read(repo), loops)
        checker = Checker(repo, gate.time_limit(self.settings, loops), lambda line: self.tell(f"running {line}"))
        left_out = tree_state.uncommitted(repo, seen.parts)
        if tip == seen.head and (forgotten := {path for journal in loops for path in journal.share_of(left_out)}):
            self.warnings.append(f"the loop's changes are not all committed: {listed(forgotten)}")
        steps = ["git stash -u"] if left_out else []
        steps += [] if tip == seen.head else [f"git switch --detach {tip[:12]}"]
        how = f"`{' && '.join([*steps, 'git agentpack finish'])}` checks it in your work tree"
        how += ", and `git stash pop` brings your changes back" if left_out else ""
        try:
            verdict = checker.of_tree(commands, tree, tip, seen, in_place=self._locked)
            unsure = _unsure(checker, verdict, commits.base)
        except WayBackError as error:
            return self._unchecked(f"{tip[:12]} was not checked, as {error.message}; {how}", loops)

        found, advice = [], ""
        if verdict.elsewhere:
            advice = "; it ran in a temporary checkout"
            advice += f", without what is uncommitted ({listed(left_out)})" if left_out and tip == seen.head else ""
        for failure in failures_in(verdict.results, gate.allowed_failures(repo, commits.base, tip)):
            if failure.is_old:
                self.warnings.append(f"{failure.evidence.result.command} still fails as `finish` accepted it")
            elif failure.command in unsure:
                lacking = listed(relocation.lacking(repo, seen))
                why = f"it fails in a clean checkout ({failure.evidence.headline}), which lacks the ignored {lacking}"
                found += self._unchecked(
                    f"{tip[:12]} was not checked by {as_code(failure.command)}: {why}; {how}", loops
                )
            else:
                found.append(gate.failed(failure, advice))
        if verdict.edited:
            message = f"no check has passed on {tip[:12]}, as the checks changed {listed(verdict.edited)}"
            found.append(Blocker("unverified", message, "run `git agentpack finish`, and commit those changes"))
        return found

    def _unchecked(self, message: str, loops: Sequence[Journal]) -> list[Blocker]:
        """A commit that cannot be checked goes out with a warning, unless it holds the work of a failed loop."""
        self.warnings.append(message)
        return list(gate.stopped(loops))

    def _risks(
        self, tip: str, commits: Unpublished, commands: Sequence[str], loops: Sequence[Journal]
    ) -> Iterator[Blocker]:
        # A first push is not reviewed from the root: that would be a review of the whole project.
        base = commits.base or next((journal.head for journal in reversed(loops) if journal.head), None)
        by_loops = {path for journal in loops for path in journal.paths}
        findings = risk.review(self.repo, base, tip, commits.paths, commands) if base else []
        # People change the checks' settings as a matter of course; it is a runner that must not.
        findings = [f for f in findings if f.code != risk.CHECK_SETTINGS or f.path in by_loops]
        findings += [finding for journal in loops for finding in risk.weakened_settings(journal)]
        return gate.risky(self.repo, risk.assess(findings).findings, f"--since {base[:12]} " if base else "")


def _unsure(checker: Checker, verdict: Verdict, base: str | None) -> list[str]:
    """The checks that failed in a temporary checkout, but perhaps only for lack of the work tree's ignored files.

    A failure is the commit's own if the check has failed on it in a work tree too, or if it can do without those
    files: it passes in such a checkout of the published `base`, or of the work tree's files.
    """
    repo, seen = checker.repo, verdict.seen
    if not verdict.elsewhere or not verdict.failed or not relocation.lacking(repo, seen):
        return []
    known = evidence.lookup(repo, verdict.failed, verdict.tree)
    unsure = [command for command in verdict.failed if command not in known]
    quiet = replace(checker, tell=lambda line: checker.tell(f"{line} of other code, to compare"))
    for tree, head in ((base, base), (seen.tree, seen.head)):
        if unsure and tree:
            results, _ = quiet.in_checkout(unsure, tree, head)
            unsure = [command for command in unsure if not results[command].passed]
    return unsure
