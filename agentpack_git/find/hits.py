"""What one query of `find` hits: its definitions, and the lines that hold it."""

import re
import time
from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path

from agentpack_git.code import targets
from agentpack_git.code.parsed_file import Symbol
from agentpack_git.code.searched_files import Lines, Match, Usage, Use, columns, word_pattern
from agentpack_git.code.symbol_index import SymbolIndex, dotted, is_name
from agentpack_git.errors import TargetError, UsageError
from agentpack_git.index import kinds
from agentpack_git.text import one_line

MAX_PATTERN_SECONDS = 10
"""A pattern is stopped after this long. It can take exponential time, and a server must not hang on one."""
_LARGEST_PATTERN = 200_000
"""Characters, once every repeat is written out. `regex` does write them out, at some hundred bytes for each."""


@dataclass
class Hits:
    query: str
    name: str = ""
    """The query as `Class.method`, if it can be a name."""
    definitions: list[Symbol] = field(default_factory=list)
    lines: Lines = field(default_factory=dict)
    """The lines where the query stands as it was written. Those of the definitions are among them."""
    usage: Usage | None = None
    """It is None unless the uses were traced."""

    @property
    def is_implicit(self) -> bool:
        return bool(self.usage and self.usage.is_implicit)

    def __bool__(self) -> bool:
        return bool(self.definitions or self.lines or (self.usage and (self.usage.uses or self.usage.mentions)))


class Search:
    def __init__(self, index: SymbolIndex, cwd: Path, scope: Container[str] | None) -> None:
        """`scope` holds the paths that may be listed; None means all."""
        self._index, self._files, self._cwd, self._scope = index, index.files, cwd, scope

    def plain(self, query: str, *, traced: bool) -> Hits:
        """A name as a whole word, or any other text as it is. With `traced`, a name's uses are told from mentions."""
        if "::" in query and self._is_target(query):
            return self.uses(query)
        name, word = self._name_of(query), query.removesuffix("()")
        if not name:
            self._files.note_outputs(lambda text: query in text, query)
            return Hits(query, lines=self._scoped(self._files.lines_with_text(query)))
        self._files.note_outputs(lambda text: word in text and word_pattern(word, in_prose=True).search(text), word)
        lines = self._scoped(self._files.lines_with_word(word))
        if traced:  # Every file will be parsed anyway, and then no definition can be missed.
            self._files.open(lines)
        definitions = self._index.definitions(name)
        hits = Hits(query, name, [symbol for symbol in definitions if self._in_scope(symbol.path)], lines)
        # A member is seldom written with its class.
        if definitions and (traced or "." in name):
            hits.usage = self._usage(definitions)
        return hits

    def uses(self, query: str) -> Hits:
        if not (name := self._name_of(query)) or self._is_target(query):
            definitions = targets.symbols_of(self._index, targets.parse(query, self._files.corpus, self._cwd))
            return Hits(query, definitions[0].name, definitions, usage=self._usage(definitions))
        bare = name.rpartition(".")[2]
        self._files.open(self._files.holding_word(bare))
        definitions = self._index.definitions(name)
        return Hits(query, name, definitions, usage=self._usage(definitions) if definitions else self._untraced(bare))

    def pattern(self, query: str) -> Hits:
        import regex

        if _unrolled_size(query) > _LARGEST_PATTERN:
            raise UsageError(f"the pattern '{one_line(query, 80)}' repeats too often", "use smaller counts, or `+`")
        try:
            compiled = regex.compile(query, regex.MULTILINE)
        except (regex.error, RecursionError, OverflowError) as error:
            hint = "escape its special characters, or leave out `--regex`"
            raise UsageError(f"not a regular expression: '{one_line(query, 80)}': {error}", hint) from error
        hits, deadline = Hits(query), time.monotonic() + MAX_PATTERN_SECONDS
        try:
            for path, text in self._files.every_text(self._scope):
                found = compiled.finditer(text, timeout=max(deadline - time.monotonic(), 0.001))
                # A match begins at its first letter, since `^\s*` also takes in the blank lines above.
                starts = (match.start() + _leading_line_ends(match[0]) for match in found if match.start() < len(text))
                if lines := columns(text, starts):
                    hits.lines[path] = lines
            self._files.note_outputs(lambda text: text and compiled.search(text, timeout=MAX_PATTERN_SECONDS))
        except (TimeoutError, MemoryError) as error:
            hint = "simplify it, or search fewer files with `--in`"
            cost = f"over {MAX_PATTERN_SECONDS} seconds" if isinstance(error, TimeoutError) else "too much memory"
            raise UsageError(f"the pattern '{one_line(query, 80)}' took {cost}", hint) from error
        return hits

    def _name_of(self, query: str) -> str:
        """The query as `Class.method`, or "". Lua's `Class:method` is one only if it is defined, unlike `host:port`."""
        name = dotted(query)
        if is_name(name):
            return name
        name = name.replace(":", ".")
        return name if is_name(name) and self._index.definitions(name) else ""

    def _in_scope(self, path: str) -> bool:
        return self._scope is None or path in self._scope

    def _scoped(self, lines: Lines) -> Lines:
        return {path: found for path, found in lines.items() if self._in_scope(path)}

    def _is_target(self, query: str) -> bool:
        """Whether the query is a file's path, with or without `::Class.method`."""
        path = query.partition("::")[0]
        try:
            return bool(kinds.extension(path) and targets.parse(path, self._files.corpus, self._cwd))
        except (TargetError, UsageError):
            return False

    def _usage(self, definitions: list[Symbol]) -> Usage:
        uses, mentions, namesakes, is_implicit = self._index.usage(*definitions)
        return Usage(
            [use for use in uses if self._in_scope(use.path)],
            [match for match in mentions if self._in_scope(match.path)],
            [match for match in namesakes if self._in_scope(match.path)],
            is_implicit,
        )

    def _untraced(self, name: str) -> Usage:
        """Of a name that the repository does not define, every place in code may be a use."""
        uses: list[Use] = []
        mentions: list[Match] = []
        for file in self._files.open(filter(self._in_scope, self._files.holding_word(name))):
            offsets = [match.start() for match in word_pattern(name).finditer(file.padded)]
            in_code = {file.line_at(at) for at in offsets if kinds.is_code(file.path) and not file.is_quoted(at)}
            uses += [Use(file.path, line, file.within(line), False) for line in sorted(in_code)]
            quoted = set(map(file.line_at, offsets)) - in_code
            mentions += [Match(file.path, line, file.within(line)) for line in sorted(quoted)]
        return Usage(uses, mentions, [])


def _unrolled_size(pattern: str) -> int:
    """About how long a pattern is once each `{N}` is replaced by N copies of what it repeats."""
    open_groups, last_size = [0], 0
    # A token is a count, an escaped character, a set of characters, or any other character.
    for token in re.finditer(r"\{\s*(\d[\d\s]*)|\\.|\[\^?.(?:\\.|[^]\\])*]|[^\s}]", pattern, re.DOTALL):
        if token[1]:
            times = max(int("".join(token[1].split())), 1)
            open_groups[-1] += last_size * (times - 1)
            last_size *= times
        elif token[0] == "(":
            open_groups.append(0)
        else:
            last_size = open_groups.pop() if token[0] == ")" and len(open_groups) > 1 else 1
            open_groups[-1] += last_size
    return sum(open_groups)


def _leading_line_ends(matched: str) -> int:
    return matched.rfind("\n", 0, len(matched) - len(matched.lstrip())) + 1 if matched.strip() else 0
