"""What `finish` and the loop say of a change: its likely companions, and its tests that no check runs."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice

from agentpack_git.errors import AgentpackError
from agentpack_git.git.repo import Repo
from agentpack_git.impact.analysis import analyse, read_edits
from agentpack_git.impact.runners import Runners
from agentpack_git.impact.wording import companion_line
from agentpack_git.index import kinds
from agentpack_git.index.cache import with_cache
from agentpack_git.index.corpus import Corpus, of_work_tree
from agentpack_git.redact import redact
from agentpack_git.store import check_log
from agentpack_git.store.state import State
from agentpack_git.text import listed

_MOST_REMINDED = 3
"""How many likely companions a reminder names."""
_AFFECTED = 0.15
"""The least chance of a test that is worth a reminder."""
_LATEST_RUNS = 50
"""How many recorded runs are searched for one that passed on the same work."""


def of_work(repo: Repo, base: str | None, paths: Collection[str], checks: Sequence[str]) -> tuple[str, ...]:
    """Sentences about what changed in `paths` since `base`. They are only advice, so an error gives none."""
    if not any(kinds.is_code(path) for path in paths):
        return ()
    try:
        whole = of_work_tree(repo, base)
        corpus = replace(whole, changes={path: change for path, change in whole.changes.items() if path in paths})
        impact = with_cache(repo, lambda cache: analyse(cache, corpus, read_edits(corpus)))
    except AgentpackError:
        return ()
    likely = [companion for companion in impact.companions if companion.likely and companion.path not in whole.dirty]
    said = [
        f"not touched, and likely to need a change: {companion_line(companion)}"
        for companion in likely[:_MOST_REMINDED]
    ]
    project, runs = Runners(corpus, checks), [*((check, "") for check in checks), *_passes_on(corpus)]
    unrun = [
        test.path
        for test in impact.tests
        if test.chance >= _AFFECTED
        and test.path in impact.to_run
        and not any(project.may_have_run(command, test.path, folder) for command, folder in runs)
    ]
    if unrun:
        said.append(f"affected tests that no check ran: {listed(unrun)}; from the root: {project.command(unrun)}")
    return tuple(map(redact, said))


def _passes_on(corpus: Corpus) -> list[tuple[str, str]]:
    """Each command that passed under `run` on this very work, with its folder."""
    latest = islice(check_log.newest_first(State(corpus.repo.root)), _LATEST_RUNS)
    return [
        (run.command, "" if run.folder == "." else run.folder)
        for run in latest
        if run.passed and run.head == corpus.head and corpus.dirty.items() <= run.dirty.items()
    ]
