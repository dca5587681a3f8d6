"""The calls of a repository, read from the code only when a question reaches them."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from itertools import islice

from agentpack_git.code.outline import Definition
from agentpack_git.code.parsed_file import ParsedFile
from agentpack_git.code.searched_files import SearchedFiles
from agentpack_git.code.symbol_index import precedence
from agentpack_git.code.uses import Place, places_of
from agentpack_git.code.uses.dialects import CONSTRUCTORS, family_of
from agentpack_git.code.uses.resolver import Resolver
from agentpack_git.index import kinds, postings
from agentpack_git.index.terms import compound, terms
from agentpack_git.trace import TOP_LEVEL, Call, Node, Step
from agentpack_git.trace.calls import FUNCTIONS, CallReader, may_run, names_in, node_at

_MOST_DEFINERS = 12
"""The files that are opened for the definitions of one name. The others count once the search has reached them."""
_MOST_HOLDERS, _MOST_PLACES = 40, 1500
"""The files and the names that are read for the calls to or in one definition."""
_CHARACTERS_PER_NAME = 1500
"""Opening this much of a file takes about as long as tracing one name."""
_IN_A_TEST, _IN_GENERATED = 3.0, 5.0
"""What a call costs more if it leads from other code into such a file."""
_COMPUTED_CALL = re.compile(r"\w\)\(|\b[a-z_]\w*\]\(|\bgetattr\(\w+, [^\s'\"]|\.public_send\(|\.invoke\(")
"""Matches a call of what an expression gives, as in `handlers[kind](…)`, and the usual kinds of reflection."""


class Graph(CallReader):
    def __init__(self, files: SearchedFiles) -> None:
        super().__init__(Resolver(files))
        self.files = files
        self.outgoing: dict[Node, dict[Node, Call]] = {}
        self.incoming: dict[Node, dict[Node, Call]] = {}
        self.log: list[Call] = []
        """Every call in the order in which it was found, or found to be cheaper."""
        self.cut: set[Node] = set()
        """The definitions whose calls or callers were too many to read."""
        self.crowded: set[str] = set()
        """The names with too many definitions to open."""
        self._names_read = 0
        self._read: set[Place] = set()
        self._named: dict[str, dict[str, list[Definition]]] = {}
        self._searched: set[str] = set()

    @property
    def work(self) -> int:
        """The names that were traced, and as many again as the opened files are worth. It is the same in every run."""
        return self._names_read + self.files.opened // _CHARACTERS_PER_NAME

    def file(self, node: Node) -> ParsedFile:
        return self.files.outlined([node.path])[0]

    def definitions(self, node: Node) -> list[Definition]:
        return [one for one in self.file(node).outline.definitions if one.name == node.name]

    def step(self, node: Node, line: int = 0) -> Step:
        """Of several overloads it is the one that holds the line, or else the longest."""
        spans = [(one.start, one.end) for one in self.definitions(node)] or [(1, len(self.file(node).lines))]
        return Step(*node, *max(spans, key=lambda span: (span[0] <= line <= span[1], span[1] - span[0])))

    def named(self, name: str) -> Sequence[tuple[ParsedFile, Definition]]:
        if name not in self._searched:
            self._searched.add(name)
            paths = self.files.indexed_with([postings.DEFINES + compound(name)])
            paths = sorted(filter(kinds.is_program, paths), key=precedence)
            if len(paths) > _MOST_DEFINERS:
                self.crowded.add(name)
                paths = paths[:_MOST_DEFINERS] if len(paths) <= 2 * _MOST_DEFINERS else []
            for file in self.files.outlined(paths):
                self._note(file, name)
        homes = self._named.get(name, {})
        return [(file, one) for file in self.files.outlined(homes) for one in homes[file.path]]

    def _note(self, file: ParsedFile, name: str) -> None:
        if found := [one for one in file.definitions(name) if one.kind in FUNCTIONS]:
            self._named.setdefault(name, {})[file.path] = found

    def callees(self, node: Node) -> list[Call]:
        file = self.files.open([node.path])[0]
        spans = [(one.start, one.end) for one in self.definitions(node)] or [(1, len(file.lines))]
        places = (place for span in spans for place in names_in(file, *span))
        self._add(node, (place for place in places if node_at(file, place.start) == node))
        for first, last in spans:
            for found in _COMPUTED_CALL.finditer(file.code, file.line_starts[first], file.line_starts[last + 1]):
                self.note_dynamic(Place(file, *found.span()))
        return list(self.outgoing.get(node, {}).values())

    def callers(self, node: Node, *, with_tests: bool) -> list[Call]:
        if node.name == TOP_LEVEL:
            return []
        file, words = self.file(node), [node.bare_name]
        if node.path not in self._named.get(node.bare_name, {}):
            self._note(file, node.bare_name)
            self._read = {place for place in self._read if place.name != node.bare_name}  # They may reach it too.
        if "." in node.name and node.bare_name in (*CONSTRUCTORS.get(file.language, ()), node.name.split(".")[-2]):
            words = [node.name.split(".")[-2], node.bare_name, "super", "cls"]
        family = family_of(file.path, file.text)
        paths = [node.path, *self.files.with_terms(terms(words[0]))]
        paths = [path for path in dict.fromkeys(paths) if kinds.is_program(path) and family_of(path) == family]
        paths = [path for path in paths if with_tests or path == node.path or kinds.role(path) != kinds.TEST]
        paths.sort(key=lambda path: (precedence(path)[0], -len(posixpath.commonpath((path, node.path)))))
        holding = (path for path in paths if self.files.holding_word(words[0], [path]))
        holders = self.files.open(islice(holding, _MOST_HOLDERS))
        if next(holding, None):
            self.cut.add(node)
        for word in list(words[:1]):
            renamed = (self.resolver.renaming(place) for one in holders for place in places_of(one, word))
            words += {alias.name for alias in renamed if alias} if any(f"{word} as " in o.text for o in holders) else []
        places = (place for one in holders for word in dict.fromkeys(words) for place in places_of(one, word))
        self._add(node, filter(may_run, places))
        return list(self.incoming.get(node, {}).values())

    def _add(self, node: Node, places: Iterable[Place]) -> None:
        for count, place in enumerate(places):
            if count == _MOST_PLACES:
                self.cut.add(node)
                return
            if place not in self._read:
                self._read.add(place)
                self._names_read += 1
                for call in self.calls_at(place):
                    self._keep(call)

    def _keep(self, call: Call) -> None:
        caller, callee = call[:2]
        if caller.path != callee.path and (kind := kinds.by_path(callee.path)) != kinds.by_path(caller.path):
            extra = _IN_A_TEST if kind == kinds.TEST else _IN_GENERATED if kind in kinds.LAST else 0
            call = call._replace(cost=call.cost + extra)
        known = self.outgoing.setdefault(caller, {}).get(callee)
        if not known or (call.cost, call.line) < (known.cost, known.line):
            self.outgoing[caller][callee] = self.incoming.setdefault(callee, {})[caller] = call
            self.log.append(call)
