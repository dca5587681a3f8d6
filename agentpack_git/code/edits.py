"""An edit is one changed file, read closely: its hunks, its changed lines, and the definitions that they lie in."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from agentpack_git.code.outline import RECENT, Definition, Outline, outline
from agentpack_git.git import diff
from agentpack_git.git.diff import Hunk
from agentpack_git.index import notebooks
from agentpack_git.index.corpus import Corpus
from agentpack_git.redact import redact
from agentpack_git.text import split_lines

REMOVED, SIGNATURE, BODY, ADDED = "removed", "signature", "body", "added"
URGENCY = (REMOVED, SIGNATURE, BODY, ADDED)
"""How a definition changed, from the likeliest to break a caller to the least."""

_NOT_CODE = ("window", "heading")
_WITH_PARAMETERS = ("function", "method", "macro")
_CONFLICT_MARKER = re.compile(r"(?m)^(?:<{7,}|>{7,})(?: |$)")
_SIGNATURE_MARKS = re.compile(r"[(\[]|[)\]]|\{|=>?|:(?= )")
_BODY_AFTER = {"python": ":", "kotlin": "=", "ruby": ")", "lua": ")", "elixir": ")", "macro": ")"}
"""What ends a signature besides `{` and `=>`, by the definition's kind or its language."""


@dataclass(frozen=True)
class Changed:
    """A definition that an edit touched. The lines of a removed one are those of the old file."""

    path: str
    name: str
    kind: str
    how: str
    start: int
    end: int
    breaks_callers: bool = False
    """It is gone, or calls that gave it enough arguments now give too few or too many."""

    @property
    def target(self) -> str:
        return f"{self.path}::{self.name}"

    @property
    def word(self) -> str:
        """The name that its callers write, which for a constructor is that of its class."""
        owner, _, last = self.name.rpartition(".")
        is_constructor = last in ("__init__", "__new__", "constructor", "initialize", "__construct")
        return owner.rpartition(".")[2] if owner and is_constructor else last


class Edit:
    """A file's text before and after a change. It is empty on one side if the file is new or deleted."""

    def __init__(self, path: str, old: str, new: str) -> None:
        self.path, self.old, self.new = path, old, new

    @cached_property
    def hunks(self) -> list[Hunk]:
        return diff.hunks(self.old, self.new)

    @cached_property
    def shown_hunks(self) -> list[Hunk]:
        """The hunks for a reader. They differ only in a notebook, where moving a cell is no change."""
        return notebooks.hunks(self.old, self.new) if notebooks.is_notebook(self.path) else self.hunks

    @cached_property
    def outline(self) -> Outline:
        return outline(self.path, self.new)

    @cached_property
    def owners(self) -> dict[int, Definition]:
        """For each line of the new text, the smallest definition around it."""
        return _innermost(self.outline.definitions)

    @cached_property
    def new_lines(self) -> list[str]:
        return split_lines(self.new)

    @cached_property
    def gaps(self) -> set[int]:
        """The lines of the new text just above which something was removed."""
        return {new for hunk in self.hunks for line, _, new in _numbered(hunk) if line[0] == "-"}

    @cached_property
    def added(self) -> dict[int, str]:
        """The lines that came, by their number in the new text."""
        return {new: line[1:] for hunk in self.hunks for line, _, new in _numbered(hunk) if line[0] == "+"}

    @cached_property
    def removed(self) -> dict[int, str]:
        """The lines that went, by their number in the old text."""
        return {old: line[1:] for hunk in self.hunks for line, old, _ in _numbered(hunk) if line[0] == "-"}

    @cached_property
    def conflict_markers(self) -> list[int]:
        """The new lines that open or close a merge conflict."""
        if not _CONFLICT_MARKER.search(self.new):  # This spares the diff of a large lock file.
            return []
        return [number for number, line in self.added.items() if _CONFLICT_MARKER.match(line)]

    @cached_property
    def definitions(self) -> list[Changed]:
        """The innermost definitions around the changed lines. A class that came or went stands for its members."""
        if self.conflict_markers:  # Such a text does not parse, so its definitions would seem to be gone.
            return []
        before, after = _Side(outline(self.path, self.old), self.old), _Side(self.outline, self.new)
        found: dict[str, Changed] = {}
        for side, lines, other, absent in ((after, self.added, before, ADDED), (before, self.removed, after, REMOVED)):
            for definition in side.around(number for number, text in lines.items() if text.strip()):
                name = definition.name
                if name not in other.named:
                    if definition.parent >= 0 and side.definitions[definition.parent].name not in other.named:
                        continue
                    how = absent
                else:
                    how = BODY if before.signatures(name) <= after.signatures(name) else SIGNATURE
                    definition = definition if side is after else after.named[name][0]
                breaks = how == REMOVED or (how == SIGNATURE and _breaks_calls(before, after, name))
                changed = Changed(self.path, name, definition.kind, how, definition.start, definition.end, breaks)
                found.setdefault(name, changed)
        return sorted(found.values(), key=lambda changed: changed.start)

    @cached_property
    def top_level_lines(self) -> tuple[int, int] | None:
        """The first and the last line of the longest run of new code that lies in no definition, such as imports."""
        runs: list[list[int]] = []
        for number in self.added:
            if number - 1 not in self.added:
                runs.append([])
            runs[-1].append(number)
        outside = (run for run in runs if self.owners.keys().isdisjoint(run))
        written = (run for run in outside if any(re.search(r"\w", self.added[number]) for number in run))
        longest = max(written, key=len, default=None)
        return (longest[0], longest[-1]) if longest else None


def read_edit(corpus: Corpus, path: str) -> Edit | None:
    """One of the corpus's changes, with secrets masked. It is None if either side is no text that can be read."""
    old = corpus.old_text(path) if corpus.changes[path].old else ""
    new = corpus.text(path) if path in corpus.blobs else ""
    if old is None or new is None:
        return None
    # The whole texts are masked, since a secret can no longer be recognised in a hunk or a word that is cut from them.
    return Edit(path, _masked(old), _masked(new)) if corpus.is_masked(path) else Edit(path, old, new)


@lru_cache(maxsize=RECENT)  # The loop reads each edit twice in an iteration, and its old side in every one.
def _masked(text: str) -> str:
    return redact(text)


def changed_span(hunk: Hunk) -> tuple[int, int]:
    """The first and the last line of the new text at which a hunk changes more than blank lines."""
    changed = [new for line, _, new in _numbered(hunk) if line[0] != " " and line[1:].strip()] or [hunk.new_start]
    return changed[0], changed[-1]


def _numbered(hunk: Hunk) -> Iterator[tuple[str, int, int]]:
    """Each line of a hunk with its numbers in the old and the new text. A side that lacks it gives the next line's."""
    old, new = hunk.old_start, hunk.new_start
    for line in hunk.lines:
        yield line, old, new
        if line[0] != "+":
            old += 1
        if line[0] != "-":
            new += 1


def _innermost(definitions: Sequence[Definition]) -> dict[int, Definition]:
    # Parents come first, so their members overwrite them.
    return {line: d for d in definitions if d.kind not in _NOT_CODE for line in range(d.start, d.end + 1)}


def _breaks_calls(before: "_Side", after: "_Side", name: str) -> bool:
    old, new = ([_arity(head, name) for head in side.signatures(name)] for side in (before, after))
    # JavaScript lets a call leave out any argument.
    if not old or not new or after.language == "javascript":
        return False
    return any(not any(least <= needed <= most for least, most in new) for needed, _ in old)


def _arity(signature: str, name: str) -> tuple[int, float]:
    """The fewest and the most arguments that a function takes."""
    text = signature.partition(name.rpartition(".")[2])[2].replace("=>", "").replace("->", "")
    outermost, depth = [], 0
    for character in re.sub(r""""[^"]*"|(?<==)'[^']*'""", "", text[text.find("(") + 1 :]):
        if character in "([{<":
            depth += 1
        elif character in ")]}>":
            depth -= 1
        elif depth == 0:
            outermost.append(character)
        if depth < 0:
            break
    parameters = [part for part in "".join(outermost).split(",") if part not in ("", "*", "/", "void")]
    variadic = [part for part in parameters if part.startswith("*") or "..." in part]
    needed = [part for part in parameters if part not in variadic and "=" not in part and "?:" not in part]
    return len(needed), math.inf if variadic else len(parameters)


class _Side:
    """The definitions of the old text, or of the new."""

    def __init__(self, found: Outline, text: str) -> None:
        self.definitions = found.definitions
        self.named: defaultdict[str, list[Definition]] = defaultdict(list)
        for definition in found.definitions:
            self.named[definition.name].append(definition)
        self.language = found.language
        self._lines = split_lines(text)

    def around(self, lines: Iterable[int]) -> list[Definition]:
        owners = _innermost(self.definitions)
        return list(dict.fromkeys(owners[line] for line in lines if line in owners))

    def signatures(self, name: str) -> set[str]:
        """The signatures of a function and of its overloads, without white space."""
        functions = (d for d in self.named[name] if d.kind in _WITH_PARAMETERS)
        heads = (self._head(d) for d in functions)
        return {"".join(head.split()).replace(",)", ")").removesuffix(":") for head in heads}

    def _head(self, function: Definition) -> str:
        """A signature's text without the part of the body that begins on its last line."""
        text, depth = " ".join(self._lines[function.line - 1 : function.body]), 0
        ends = ("{", "=>", _BODY_AFTER.get(function.kind) or _BODY_AFTER.get(self.language))
        for mark in _SIGNATURE_MARKS.finditer(text):
            if mark[0] in "([":
                depth += 1
            elif mark[0] in ")]":
                depth -= 1
            if not depth and mark[0] in ends:
                return text[: mark.end()] if mark[0] == ")" else text[: mark.start()]
        return text
