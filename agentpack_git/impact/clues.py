"""What to look for elsewhere, given one edit: the names that it changed, the words that came and went, its old code."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

from agentpack_git.code.edits import ADDED, REMOVED, SIGNATURE, Edit, is_code
from agentpack_git.code.outline import Definition
from agentpack_git.index.terms import terms

WORD = re.compile(r"[A-Za-z_]\w{2,59}")

_TOKEN = re.compile(r"\w+|\S")
_IN_A_WORD = re.compile(r"\w")
_MOST_WORDS = 60
_MOST_PIECES = 24
_MOST_FOLLOWED = 12
"""Names whose callers in the same file are looked for."""
_LONGEST_LINE = 300


def places(word: str, text: str) -> Iterator[int]:
    """Where `word` stands whole. A pattern for each word would take longer to compile than this takes to run."""
    start = text.find(word) if word else -1
    while start >= 0:
        end = start + len(word)
        if not _IN_A_WORD.search(text[start - 1 : start] + text[end : end + 1]):
            yield start
        start = text.find(word, end)


def spells(word: str, text: str) -> bool:
    return next(places(word, text), None) is not None


def words_of(lines: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(word for line in lines for word in WORD.findall(line[:_LONGEST_LINE])))


class Clues:
    def __init__(self, edit: Edit) -> None:
        self.edit = edit
        self.added = _code(edit.added.values())
        self.removed = _code(edit.removed.values())

    @cached_property
    def words(self) -> dict[str, list[str]]:
        """Identifiers, by the part that they play in the edit."""
        groups = self._names() | self._line_words()
        return {
            part: _spread([word for word in dict.fromkeys(words) if WORD.fullmatch(word)], _MOST_WORDS)
            for part, words in groups.items()
        }

    @cached_property
    def names_in_full(self) -> list[str]:
        """Of the changed definitions, with their owners: `Cart.total`."""
        return [changed.name for changed in self.edit.definitions if changed.kind != "test"][:_MOST_FOLLOWED]

    @cached_property
    def topic(self) -> list[str]:
        """The search terms of the names that changed."""
        words = self.words
        names = (*words["changed"], *words["defined"], *words["gone"][:9], *words["new"][:9])
        return sorted(set(terms(" ".join(names))))

    @cached_property
    def terms(self) -> list[str]:
        """The search terms of all the changed lines. Their comments often say what the change is about."""
        lines = _spread([*self.edit.added.values(), *self.edit.removed.values()], 200)
        counts = Counter(terms(" ".join(line[:_LONGEST_LINE] for line in lines)))
        return [term for term, _ in counts.most_common(2 * _MOST_WORDS)]

    @cached_property
    def pieces(self) -> dict[str, list[str]]:
        """Text that another file holds if it needs the same edit."""
        edit = self.edit
        context = _code(line[1:] for hunk in edit.hunks for line in hunk.lines if line[0] == " ")
        phrases = _spread([phrase for line in _spread(self.removed, 100) for phrase in _phrases(line)], 400)
        groups = {
            "old lines": [line for line in _spread(self.removed, 100) if line not in edit.new],
            "old phrases": [phrase for phrase in phrases if phrase not in edit.new],
            "context": context,
            "new lines": self.added,
        }
        return {
            part: _spread([text for text in dict.fromkeys(texts) if len(text) >= 12], _MOST_PIECES)
            for part, texts in groups.items()
        }

    def _names(self) -> dict[str, list[str]]:
        changed = [definition for definition in self.edit.definitions if definition.kind != "test"]
        return {
            "changed": [d.word for d in changed if d.how != ADDED],
            "broken": [d.word for d in changed if d.how in (REMOVED, SIGNATURE)],
            "defined": [d.word for d in changed if d.how == ADDED],
            "owner": [part for d in changed for part in d.name.split(".")[:-1]],
            "caller": self._callers_here([d.word for d in changed]),
            "neighbour": self._neighbours(),
            "exported": [d.name for d in self.edit.outline.definitions if d.parent < 0 and d.name[:1] != "_"],
        }

    def _line_words(self) -> dict[str, list[str]]:
        old, new = set(WORD.findall(self.edit.old)), set(WORD.findall(self.edit.new))
        added, removed = words_of(self.added), words_of(self.removed)
        return {
            "gone": [word for word in removed if word not in new],
            "new": [word for word in added if word not in old],
            "swapped": sorted(set(added) ^ set(removed)),
            "nearby": words_of(line for hunk in self.edit.hunks for line in hunk.lines),
        }

    def _neighbours(self) -> list[str]:
        """The definitions beside the added ones. Whatever lists or implements those may need the new ones too."""
        added = {changed.name for changed in self.edit.definitions if changed.how == ADDED}
        definitions = self.edit.outline.definitions
        return [
            other.name.rpartition(".")[2]
            for place, definition in enumerate(definitions)
            if definition.name in added
            for other in definitions[max(place - 3, 0) : place + 4]
            if other.parent == definition.parent and other.name not in added
        ]

    def _callers_here(self, names: list[str]) -> list[str]:
        """The definitions of the same file that lead to `names`, in up to three steps. Tests know a helper by them."""
        text, owners = self.edit.new, self.edit.owners
        reached, latest = dict.fromkeys(names), names
        for _ in range(3):
            wanted = [name for name in latest if WORD.fullmatch(name)][:_MOST_FOLLOWED]
            if not wanted:
                break
            users: list[Definition] = []
            line, position = 1, 0
            for use in sorted(place for name in wanted for place in places(name, text)):
                line += text.count("\n", position, use)
                position = use
                if line in owners:
                    users.append(owners[line])
            spelled = (user.name.removesuffix(".__init__").rpartition(".")[2] for user in users)
            latest = [name for name in dict.fromkeys(spelled) if name not in reached]
            reached |= dict.fromkeys(latest)
        return [name for name in reached if name not in names and not name.startswith("__")]


def _code(lines: Iterable[str]) -> list[str]:
    stripped = (line.strip()[:_LONGEST_LINE] for line in lines)
    return [line for line in stripped if is_code(line)]


def _phrases(line: str) -> list[str]:
    """Each run of four tokens."""
    tokens = list(_TOKEN.finditer(line))
    return [line[first.start() : last.end()] for first, last in zip(tokens, tokens[3:], strict=False)]


def _spread(items: list[str], most: int) -> list[str]:
    """At most `most` of them, evenly from first to last."""
    return items if len(items) <= most else [items[n * len(items) // most] for n in range(most)]
