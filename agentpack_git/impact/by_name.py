"""What the names of files and folders tie to an edit."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from agentpack_git.impact.clues import Clues
from agentpack_git.index import kinds
from agentpack_git.index.catalog import FILE_WORD, FOLDER_WORD, Catalog, module_name
from agentpack_git.index.terms import compound, terms
from agentpack_git.rank.scores import Scores, rarity, tally

_COMMON = 400
"""A word in more paths than this ties none of them to the edit."""
_LAYOUT = frozenset(("src", "lib", "main", "test", "tests", "testing", "spec", "__tests__"))
_NOT_A_MODULE = ("", "js", "ts", "h", "hpp")


def subject_of(path: str) -> str:
    """A file's module name, less what marks it as a test."""
    return kinds.tested_name(module_name(path)).strip("_")


def namesakes(catalog: Catalog, path: str) -> set[int]:
    subject = subject_of(path)
    spellings = (subject, f"test{subject}", f"{subject}test", f"{subject}spec", f"unittest{subject}")
    return {file for spelling in spellings for file in catalog.named(spelling)} if subject else set()


def named_after(catalog: Catalog, definition: str) -> list[int]:
    """For `app.param`, the likes of `app.param.js` and `test_param.py`."""
    last = definition.rpartition(".")[2]
    spellings = {_spelling(definition), _spelling(last)}
    files = (file for term in terms(last)[:1] for file in catalog.path_terms.get(FILE_WORD + term, ()))
    return [
        file for file in files if _spelling(kinds.tested_name(PurePosixPath(catalog.paths[file]).stem)) in spellings
    ]


def _spelling(name: str) -> str:
    return compound(re.sub(r"\W", "_", name))


def nearness(one: str, other: str) -> float:
    """The share of their folders' names that two paths have in common."""
    mine, theirs = (set(path.split("/")[:-1]) - _LAYOUT for path in (one, other))
    return (len(mine & theirs) + 0.5) / (len(mine | theirs) + 0.5)


def signals(clues: Clues, catalog: Catalog) -> dict[str, Scores]:
    path = clues.edit.path
    own = terms(subject_of(path))
    folder = terms(path.rpartition("/")[0].rpartition("/")[2])
    return {
        "namesake": {file: 1 + 2 * nearness(path, catalog.paths[file]) for file in namesakes(catalog, path)},
        "name words": _with_words(catalog, own + folder, FILE_WORD),
        "folder words": _with_words(catalog, own, FOLDER_WORD),
        "named after": _with_words(catalog, clues.topic, FILE_WORD),
        "path has its terms": _with_words(catalog, clues.terms, FILE_WORD, FOLDER_WORD),
        "imported": _imported(clues, catalog),
    }


def _with_words(catalog: Catalog, wanted: Iterable[str], *prefixes: str) -> Scores:
    scores = tally()
    for term in sorted(set(wanted)):
        files = {file for prefix in prefixes for file in catalog.path_terms.get(prefix + term, ())}
        for file in files if len(files) <= _COMMON else ():
            scores[file] += rarity(len(catalog.paths), len(files)) / 5
    return scores


def _imported(clues: Clues, catalog: Catalog) -> Scores:
    """By the last part of each import. One that the edit speaks of counts most."""
    scores = tally()
    edited = "\n".join((*clues.added, *clues.removed))
    for written in clues.edit.outline.imports:
        if parts := [part for part in re.split(r"[./:\\]+", written) if part not in _NOT_A_MODULE]:
            files = catalog.named(parts[-1])
            for file in files:
                scores[file] += (3 if parts[-1] in edited else 1) / len(files)
    return scores
