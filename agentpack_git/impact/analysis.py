"""The impact of the work in progress, or of all that a branch changed."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from agentpack_git import config, trust
from agentpack_git.code.edits import REMOVED, SIGNATURE, URGENCY, Changed, Edit, read_edit
from agentpack_git.code.parsed_file import Symbol
from agentpack_git.code.symbol_index import SymbolIndex
from agentpack_git.git.repo import Repo
from agentpack_git.impact.dependents import Caller, Dependents, untouched_callers
from agentpack_git.impact.loose_ends import Mention, Omission, mentions, omissions
from agentpack_git.impact.parallel import Overlap, overlaps
from agentpack_git.impact.related import LIKELY, LISTED, Related, Relations
from agentpack_git.impact.runners import Runners, is_collected, language_of
from agentpack_git.index import commits, kinds
from agentpack_git.index.cache import Cache, with_cache
from agentpack_git.index.catalog import Catalog
from agentpack_git.index.corpus import Corpus, of_work_tree
from agentpack_git.memory import facts
from agentpack_git.progress import Progress, silent
from agentpack_git.store import check_log
from agentpack_git.store.records.lesson import Lesson
from agentpack_git.store.state import State
from agentpack_git.text import counted

MOST_READ = 200
"""How many changed files are read, and have their definitions listed."""
MOST_FOLLOWED = 25
"""How many changed files get their tests and companions, and how many changed definitions their callers."""
WORTH_RUNNING = 0.04
"""The least chance at which a test other than the first goes into the command."""

_MOST_TO_RUN = 8
"""How many tests the command runs, so that it stays quicker than the full checks."""
_EARLIER_CHECKS = 200
"""How many recorded runs are searched for tests that failed."""
_CHANCE_OF_OWN_TESTS, _CHANCE_OF_FAILING_AGAIN = 0.45, 0.6
_CHANCE_OF_A_BROKEN_CALLER, _CHANCE_OF_A_BROKEN_TEST = 0.9, 0.15
"""These are set by hand, since commits do not show such evidence to a model."""


@dataclass(frozen=True)
class Companion:
    path: str
    """A folder, ending in "/", for a changelog that has a file for each entry."""
    likely: bool
    chance: float
    reasons: tuple[str, ...]


@dataclass(frozen=True)
class Conflict:
    path: str
    line: int
    """Of the first conflict marker that is left in the file."""


@dataclass(frozen=True)
class Impact:
    """Every list has the most important first."""

    files: tuple[str, ...] = ()
    """All that changed, also outside definitions."""
    changed: tuple[Changed, ...] = ()
    callers: tuple[Caller, ...] = ()
    tests: tuple[Related, ...] = ()
    companions: tuple[Companion, ...] = ()
    command: str | None = None
    """Runs `to_run`, from the root of the work tree."""
    to_run: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    """Sentences that say what was not looked at because the change is too large."""
    lessons: tuple[Lesson, ...] = ()
    """The facts about the changed code."""
    conflicts: tuple[Conflict, ...] = ()
    overlaps: tuple[Overlap, ...] = ()
    mentions: tuple[Mention, ...] = ()
    omissions: tuple[Omission, ...] = ()


def of_work(repo: Repo, since: str | None = None, progress: Progress = silent) -> Impact:
    """The impact of what is not committed yet, and also of the commits that `since` lacks."""
    corpus = of_work_tree(repo, repo.resolve(since) if since is not None else None)
    if not corpus.changes:
        return Impact()
    return with_cache(repo, lambda cache: analyse(cache, corpus, read_edits(corpus), progress))


def read_edits(corpus: Corpus) -> dict[str, Edit]:
    """The changed files that people write, source first."""
    order = (kinds.SOURCE, kinds.TEST, kinds.SETTINGS, kinds.DATA, kinds.DOCS, kinds.CHANGELOG)
    paths = [path for path in corpus.changes if kinds.role(path) in order]
    paths.sort(key=lambda path: (order.index(kinds.role(path)), bool(kinds.doubt_by_path(path)), path))
    edits = (read_edit(corpus, path) for path in paths)
    return {edit.path: edit for edit in islice((e for e in edits if e and e.old != e.new), MOST_READ)}


def analyse(
    cache: Cache, corpus: Corpus, edits: dict[str, Edit], progress: Progress = silent, *, files_only: bool = False
) -> Impact:
    """With `files_only` it stops at the callers, the tests and the companions."""
    catalog = Catalog(cache, corpus, progress)
    changed = _by_urgency([definition for edit in edits.values() for definition in edit.definitions])
    # Whoever calls a definition has nothing to change when only its body did.
    called = [d for d in changed if d.how in (REMOVED, SIGNATURE) and d.kind != "test" and kinds.is_program(d.path)]
    index = SymbolIndex(cache, corpus)
    usages = {d: index.usage(Symbol(d.path, d.name, d.kind)) for d in called[:MOST_FOLLOWED]}
    found_callers = untouched_callers(index, usages, edits)

    leading = _leading(edits, corpus)
    # The change's own commits are no evidence of what belongs together.
    history = commits.load(cache, corpus.repo, corpus.base or corpus.head, progress)
    relations = Relations(leading[:MOST_FOLLOWED], catalog, history, Dependents(index.files))
    project = Runners(corpus, _trusted_checks(corpus.repo))
    broken = list(_with_broken_calls(called, found_callers, corpus))
    broken_tests = [replace(one, chance=_CHANCE_OF_A_BROKEN_TEST) for one in broken if _is_a_test(corpus, one.path)]
    broken_source = [one for one in broken if kinds.by_path(one.path) == kinds.SOURCE]
    tests = _best(chain(_among_the_edits(edits, corpus), _failed_before(corpus), broken_tests, relations.tests()))
    companions = _best(chain(broken_source, relations.companions()))
    changed_code = [edit.path for edit in leading] + [path for path in edits if _is_a_test(corpus, path)]
    languages = {_language_around(corpus, path) for path in changed_code}
    to_run = _to_run([t for t in tests if language_of(t.path) in languages and project.is_runnable(t.path)])
    found = Impact(
        files=tuple(sorted(corpus.changes)),
        changed=tuple(changed),
        callers=tuple(found_callers),
        tests=tuple(tests),
        companions=tuple(Companion(c.path, c.chance >= LIKELY, c.chance, c.reasons) for c in companions),
        command=project.command(to_run),
        to_run=tuple(to_run),
    )
    if files_only:
        return found
    return replace(
        found,
        conflicts=tuple(_conflicts(corpus, edits)),
        overlaps=tuple(overlaps(corpus, list(edits.values())[:MOST_FOLLOWED])),
        mentions=tuple(mentions(index, usages, edits)),
        omissions=tuple(omissions(index.files, leading[:MOST_FOLLOWED])),
        left_out=tuple(_left_out(len(edits), len(leading), len(called))),
        lessons=tuple(facts.concerning(corpus, (place for edit in edits.values() for place in _changed_lines(edit)))),
    )


def _conflicts(corpus: Corpus, edits: dict[str, Edit]) -> Iterator[Conflict]:
    for path, change in sorted(corpus.changes.items()):
        # Lock files and generated ones are not among the edits, and conflict as often as any.
        may_conflict = change.state == "conflict" or kinds.role(path) == kinds.LOCK
        edit = edits.get(path) or (read_edit(corpus, path) if may_conflict else None)
        if edit and edit.conflict_markers:
            yield Conflict(path, edit.conflict_markers[0])


def _language_around(corpus: Corpus, path: str) -> str:
    """A file that is no program belongs to the commonest language of the nearest folder that has any."""
    if language := language_of(path):
        return language
    while path:
        path = posixpath.dirname(path)
        inside = (other for other in corpus.blobs if not path or other.startswith(f"{path}/"))
        if counts := Counter(filter(None, map(language_of, inside))):
            return counts.most_common(1)[0][0]
    return ""


def _changed_lines(edit: Edit) -> list[facts.Place]:
    return [(edit.path, line, line) for line in sorted({*edit.added, *edit.gaps})]


def _leading(edits: dict[str, Edit], corpus: Corpus) -> list[Edit]:
    """The edits that other files follow, source first and then the largest. A test or a page only follows."""
    following = (kinds.DOCS, kinds.CHANGELOG)
    leading = [e for path, e in edits.items() if kinds.role(path) not in following and not _is_a_test(corpus, path)]
    return sorted(leading, key=lambda e: (kinds.by_path(e.path) != kinds.SOURCE, -len(e.added) - len(e.removed)))


def _is_a_test(corpus: Corpus, path: str) -> bool:
    """Whether a file holds tests, rather than their fixtures or helpers."""
    return kinds.role(path) == kinds.TEST and is_collected(corpus, path)


def _by_urgency(changed: list[Changed]) -> list[Changed]:
    """Source before tests, and then what is likeliest to break a caller."""
    return sorted(
        changed, key=lambda d: (kinds.by_path(d.path) != kinds.SOURCE, not d.breaks_callers, URGENCY.index(d.how))
    )


def _trusted_checks(repo: Repo) -> list[str]:
    """An agent runs what it is handed, so a committed command is handed on only once it is trusted."""
    settings = config.load(repo, needed=())
    untrusted = trust.untrusted(repo, settings, "verify")
    return [check for check in settings.verify if check not in untrusted]


def _among_the_edits(edits: dict[str, Edit], corpus: Corpus) -> Iterator[Related]:
    for path, edit in edits.items():
        if edit.new and _is_a_test(corpus, path):
            yield Related(path, 1.0, ("part of the change",))
        elif path.endswith(".rs") and "#[test]" in edit.new:
            yield Related(path, _CHANCE_OF_OWN_TESTS, ("holds tests of its own",))


def _failed_before(corpus: Corpus) -> Iterator[Related]:
    """The tests that failed in this work tree while one of the same source files was being changed."""
    if corpus.past:
        return
    sources = {path for path in corpus.changes if kinds.role(path) == kinds.SOURCE}
    for check in islice(check_log.newest_first(State(corpus.repo.root)), _EARLIER_CHECKS):
        if check.passed or not (shared := sources.intersection(check.dirty)):
            continue
        named = (posixpath.join(check.folder, re.split(r"::|\s", name)[0]) for name in check.failures)
        paths = {path for path in chain(named, (path for path, _ in check.frames)) if path in corpus.blobs}
        tests = sorted(path for path in paths if _is_a_test(corpus, path))
        for path in tests:
            reason = f"failed before with a change to {posixpath.basename(min(shared))}"
            # Where a failure takes many files with it, it says little about any one.
            yield Related(path, _CHANCE_OF_FAILING_AGAIN / len(tests) ** 0.5, (reason,))


def _with_broken_calls(called: Sequence[Changed], found: Sequence[Caller], corpus: Corpus) -> Iterator[Related]:
    """A file that still uses what is gone, or calls it the old way, has to change whatever history says."""
    broken = {definition.target: definition for definition in called if definition.breaks_callers}
    for caller in found:
        if caller.sure and caller.of in broken and caller.path not in corpus.changes:
            used = broken[caller.of]
            if used.how == REMOVED:
                yield Related(caller.path, _CHANCE_OF_A_BROKEN_CALLER, (f"uses {used.word}, which is gone",))
            elif f"{used.word}(" in (corpus.text(caller.path) or ""):
                reason = f"uses {used.word}, which takes other arguments now"
                yield Related(caller.path, _CHANCE_OF_A_BROKEN_CALLER, (reason,))


def _best(found: Iterable[Related]) -> list[Related]:
    """Each path once, with its best chance. Chances do not add up: the edits of one change are much alike."""
    best: dict[str, Related] = {}
    for related in sorted(found, key=lambda related: (-related.chance, related.path)):
        known = best.setdefault(related.path, replace(related, chance=round(related.chance, 3)))
        if known.chance == 1:
            continue
        # One reason of each sort is enough.
        said = {reason.partition(" ")[0] for reason in known.reasons}
        others = (reason for reason in related.reasons if reason.partition(" ")[0] not in said)
        best[related.path] = replace(known, reasons=(*known.reasons, *others)[:3])
    likely = sum(related.chance >= LIKELY for related in best.values())
    return list(best.values())[: likely + LISTED]


def _to_run(tests: list[Related]) -> list[str]:
    return [test.path for place, test in enumerate(tests[:_MOST_TO_RUN]) if not place or test.chance >= WORTH_RUNNING]


def _left_out(edits: int, leading: int, called: int) -> Iterator[str]:
    if edits >= MOST_READ:
        yield f"Only {MOST_READ} of the files were read."
    if leading > MOST_FOLLOWED:
        yield f"Tests and companions are those of the {MOST_FOLLOWED} most changed files."
    if called > MOST_FOLLOWED:
        yield f"The callers of the last {counted(called - MOST_FOLLOWED, 'definition')} were not looked for."
