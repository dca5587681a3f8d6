"""What no compiler notices: an old name that still stands in prose, and a list that lacks a new member."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice

from agentpack_git.code.edits import ADDED, REMOVED, Changed, Edit
from agentpack_git.code.outline import Definition
from agentpack_git.code.parsed_file import FIELD, NOT_CODE, ParsedFile
from agentpack_git.code.searched_files import SearchedFiles, Usage, word_pattern
from agentpack_git.code.symbol_index import SymbolIndex, precedence
from agentpack_git.index import kinds
from agentpack_git.index.catalog import module_name
from agentpack_git.text import split_lines

_LEAST_LIKENESS = 0.7
"""The share of its words that a new definition must have in common with one that went, to be the same renamed."""
_COMPARED_WORDS = 300
_MADE_UP = re.compile(r"\w_\w|^_\w{3}|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")
"""Matches a name that cannot be a word of a sentence."""
_KEPT_UP = (kinds.SOURCE, kinds.TEST, kinds.DOCS, kinds.SETTINGS)
_OF_THE_PAST = re.compile(r"20\d\d-?[01]\d-?[0-3]\d|(?:^|/)(?:adrs?|archived?|blog|migrations?)/")
"""Matches the path of a record that is right to keep the names of its day, as a changelog is."""
_LEAST_SIBLINGS = 3
"""Fewer names stand together by chance, except in `__all__`."""
_MOST_FAMILIES = 25
"""How many sets of siblings are searched for."""
_WIDEST_GAP = {True: 4, False: 40}
"""The most lines from one entry of a list to the next, in a program and elsewhere. A page explains each entry."""
_LONGEST_LINE = 1000
"""Characters. A longer line is a tool's output, and no list that someone keeps."""
_BEFORE_AN_ENTRY = re.compile(r"[,(\[{]|\bimport ")


@dataclass(frozen=True)
class Mention:
    path: str
    line: int
    of: str
    """The definition that is gone, as a target."""
    renamed_to: str | None


@dataclass(frozen=True)
class Omission:
    path: str
    line: int
    """Where the list begins."""
    of: str
    """The new definition that it lacks, as a target."""
    siblings: tuple[str, ...]


def mentions(index: SymbolIndex, usages: Mapping[Changed, Usage], edits: Mapping[str, Edit]) -> Iterator[Mention]:
    """The comments, strings and docs that still have the name of a definition that was renamed or removed."""
    for gone, usage in usages.items():
        if gone.how != REMOVED or not usage.mentions or _still_works(index.files, gone, edits[gone.path]):
            continue
        owner, _, name = gone.name.rpartition(".")
        definers = index.definitions(name)
        if any(symbol.name == gone.name and symbol.path in edits for symbol in definers):
            continue  # It has only moved.
        # Where the name may be a word or another thing's, only its owner or the marks of code say that it is this one.
        word, qualifier = re.escape(name), re.escape(owner.rpartition(".")[2] or module_name(gone.path))
        ways = [rf"\b{qualifier}(?:\.|::?|#){word}\b"]
        if not definers and not usage.namesakes and len(name) > 2:
            as_code = rf"`{word}(?:\(\))?`|(?<![\w.]){word}\(\)|\.\. [\w:]+:: {word}$"
            ways.append(word if _MADE_UP.search(name) else as_code)
        # A field's tag, as in Go, names that field.
        pattern, successor = re.compile(rf'(?<!\w:")(?:{"|".join(ways)})'), _successor(edits[gone.path], gone)
        for path, line, _ in sorted(usage.mentions, key=lambda match: precedence(match.path)):
            # A line that was just written has the name on purpose.
            is_meant = not _is_kept_up(path) or (path in edits and line in edits[path].added)
            if not is_meant and pattern.search((index.files.text(path) or "").split("\n")[line - 1]):
                yield Mention(path, line, gone.target, successor)


def _is_kept_up(path: str) -> bool:
    return kinds.by_path(path) in _KEPT_UP and not _OF_THE_PAST.search(path)


def _still_works(files: SearchedFiles, gone: Changed, edit: Edit) -> bool:
    """Whether its file keeps the name alive: by an import, by an alias, or by looking it up, as a deprecation does."""
    if "." in gone.name:
        return False
    is_bound = any(binding.scope == 0 for file in files.open([gone.path]) for binding in file.bindings(gone.name))
    return is_bound or any(f'"{gone.name}"' in line.replace("'", '"') for line in edit.added.values())


def _successor(edit: Edit, gone: Changed) -> str | None:
    """The new definition beside it that has much the same text."""

    def words(lines: Sequence[str], one: Changed) -> list[str]:
        text = "\n".join(lines[one.start - 1 : one.end])
        return re.findall(r"\w+|\S", word_pattern(one.name.rpartition(".")[2]).sub("", text))[:_COMPARED_WORDS]

    old, family = words(split_lines(edit.old), gone), (ADDED, gone.kind, gone.name.rpartition(".")[0])
    new = (one for one in edit.definitions if (one.how, one.kind, one.name.rpartition(".")[0]) == family)
    alike = {one.name: SequenceMatcher(None, old, words(edit.new_lines, one), False).ratio() for one in new}
    best = [name for name, likeness in alike.items() if likeness >= max(_LEAST_LIKENESS, *alike.values())]
    return best[0] if len(best) == 1 else None


def omissions(files: SearchedFiles, edits: Sequence[Edit]) -> Iterator[Omission]:
    """The lists that have all the siblings of a new definition, and lack it."""
    own = (edit for edit in edits if edit.old and kinds.is_program(edit.path) and not edit.conflict_markers)
    families = (family for edit in own for family in _families(files, edit))
    for home, new, siblings in islice(families, _MOST_FAMILIES):
        names, holders = sorted({_bare(one) for one in siblings}, key=len, reverse=True), None
        owner = new[0].name.rpartition(".")[0].rpartition(".")[2]
        for name in names:
            holders = files.holding_word(name, holders)
        for path in sorted(holders or (), key=precedence):
            if kinds.role(path) == kinds.TEST or not _is_kept_up(path):
                continue
            lines = [line[:_LONGEST_LINE] for line in split_lines(files.text(path) or "")]
            if path == home:
                for one in (*new, *siblings):
                    lines[one.line - 1] = ""
            for first, last in sorted(_lists(path, lines, names, owner))[:1]:
                gap = _WIDEST_GAP[True] * len(new)
                # A new function may well be called in its own file, and still be missing from the list there.
                is_own = path == home and new[0].kind != FIELD
                near = "\n".join(lines[max(first - gap - 1, 0) : last + gap] if is_own else lines)
                lacking = (one for one in new if not word_pattern(_bare(one)).search(near))
                yield from (Omission(path, first, f"{home}::{one.name}", tuple(sorted(names))) for one in lacking)


def _families(files: SearchedFiles, edit: Edit) -> Iterator[tuple[str, list[Definition], list[Definition]]]:
    """The new definitions of a file, with the older ones that have the same owner, kind and visibility."""
    old_words = set(re.findall(r"\w+", edit.old))
    if old_words.issuperset(re.findall(r"\w+", "\n".join(edit.added.values()))):
        return
    for file in files.open([edit.path]):
        members = {one.name: one for one in (*file.fields(), *file.outline.definitions) if one.kind not in NOT_CODE}
        families = defaultdict(list)
        for one in members.values():
            if _is_public(file, one):
                families[one.name.rpartition(".")[0], one.kind].append(one)
        for family in families.values():
            new = [one for one in family if one.line in edit.added and _bare(one) not in old_words]
            if new and len(siblings := [one for one in family if one not in new]) > 1:
                yield edit.path, new, siblings


def _is_public(file: ParsedFile, one: Definition) -> bool:
    name, line = _bare(one), file.lines[one.line - 1]
    if file.language in ("javascript", "typescript", "tsx") and "." not in one.name:
        return "export" in line or "export " not in file.text
    is_hidden = name[:1] in "_#" or (file.language == "go" and name[:1].islower())
    return not is_hidden and not re.search(r"\b(?:private|constructor)\b", line)


def _lists(path: str, lines: Sequence[str], names: Sequence[str], owner: str) -> Iterator[tuple[int, int]]:
    """The first and last line of each run in which all the names stand close together, each introduced alike."""
    pattern, is_program = re.compile(rf"\b(?:{'|'.join(map(re.escape, names))})\b"), kinds.is_program(path)
    runs: defaultdict[str, list[list[tuple[int, str]]]] = defaultdict(list)
    for number, line in enumerate(lines, 1):
        for found in pattern.finditer(line):
            if is_program and line.startswith("(", found.end()):
                continue  # Code that calls all the siblings, or overrides them, need not have the new one.
            if (before := _BEFORE_AN_ENTRY.split(line[: found.start()])[-1].strip()) in ("let", "const", "var"):
                continue
            alike = runs[before]
            if not alike or number - alike[-1][-1][0] > _WIDEST_GAP[is_program]:
                alike.append([])
            alike[-1].append((number, found[0]))
    for before, alike in runs.items():
        for run in (run for run in alike if len({name for _, name in run}) == len(names)):
            first, last = run[0][0], run[-1][0]
            start = next((number for number in range(first, 0, -1) if lines[number - 1][:1].strip()), first)
            statement = "\n".join(lines[start - 1 : last])
            # A file imports what it uses, and only a package's `__init__` imports names in order to list them.
            is_import = re.match(r"(?:from|import|use)\b|.*\brequire\(", statement) and "__init__." not in path
            # Many types have an id, a name and a status, so code has to name the type or quote its members.
            is_of_another = (
                kinds.is_code(path) and owner and before not in ("'", '"') and not word_pattern(owner).search(statement)
            )
            if statement.startswith("__all__") or not (len(names) < _LEAST_SIBLINGS or is_import or is_of_another):
                yield first, last


def _bare(definition: Definition) -> str:
    return definition.name.rpartition(".")[2]
