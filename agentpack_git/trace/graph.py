"""The calls of a repository, read from the code only when a question reaches them."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from agentpack_git.code.outline import Definition
from agentpack_git.code.parsed_file import NOT_CODE, ParsedFile
from agentpack_git.code.searched_files import SearchedFiles
from agentpack_git.code.symbol_index import precedence
from agentpack_git.code.uses import Place, places_of
from agentpack_git.code.uses.dialects import CONSTRUCTORS, VALUES, family_of
from agentpack_git.code.uses.modules import above
from agentpack_git.code.uses.resolver import Resolver
from agentpack_git.index import kinds, postings
from agentpack_git.index.terms import compound, terms
from agentpack_git.trace import TOP_LEVEL, Call, Node, Step
from agentpack_git.trace.calls import FUNCTIONS, PASSED, CallReader, may_run, names_in, node_at

_MOST_DEFINERS = 12
"""The files that are opened for the definitions of one name. The others count once the search has reached them."""
_MOST_HOLDERS, _MOST_PLACES = 40, 1500
"""The files and the names that are read for the calls to or in one definition."""
_MOST_SIFTED = 400
"""The files whose text is searched for those that hold a name."""
_CHARACTERS_PER_NAME = 1500
"""Opening this much of a file takes about as long as tracing one name."""
_IN_A_TEST, _IN_GENERATED = 3.0, 5.0
"""What a call costs more if it leads from other code into such a file."""
_UNUSED, _ELSEWHERE = 0.6, 0.3
"""What a guess costs more if no other source names its class, and if it lies in another top-level folder."""
_INNER = 2.8
"""The cost of reaching a function from the one that it is written in. Any line that names it is likelier."""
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
        self._read: defaultdict[str, set[Place]] = defaultdict(set)
        self._named: dict[str, dict[str, list[Definition]]] = {}
        self._users: dict[str, int] = {}
        self._searched: set[tuple[str, ...]] = set()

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

    def named(self, place: Place, owners: Sequence[str] = ()) -> Sequence[tuple[ParsedFile, Definition]]:
        name, near = place.name, place.file.path
        if (key := (name, posixpath.dirname(near), *owners)) not in self._searched:
            self._searched.add(key)
            defines = postings.DEFINES + compound(name)
            paths = list(islice(_nearest_first(self.files.indexed_with([defines]), near), 2 * _MOST_DEFINERS + 1))
            if len(paths) > _MOST_DEFINERS:
                self.crowded.add(name)
                heirs = {path for one in owners for path in self.files.indexed_with([defines, *terms(one)])}
                others = paths if len(paths) <= 2 * _MOST_DEFINERS else [near]
                paths = [*islice(_nearest_first(sorted(heirs), near), 2 * _MOST_DEFINERS), *others[:_MOST_DEFINERS]]
            for file in self.files.outlined(paths):
                self._note(file, name)
        homes = self._named.get(name, {})
        return [(file, one) for file in self.files.outlined(homes) for one in homes[file.path]]

    def matches(self, near: Place, pattern: re.Pattern[str], *words: str) -> Iterator[Place]:
        paths = self.files.indexed_with([term for word in words for term in terms(word)])
        nearest = islice(_nearest_first(paths, near.file.path), _MOST_HOLDERS)
        holding = (path for path in nearest if pattern.search(self.files.text(path) or ""))
        for file in self.files.open(islice(holding, _MOST_DEFINERS)):
            yield from (Place(file, *found.span(1)) for found in islice(pattern.finditer(file.code), _MOST_HOLDERS))

    def _note(self, file: ParsedFile, name: str) -> None:
        if found := [one for one in file.definitions(name) if one.kind in FUNCTIONS]:
            self._named.setdefault(name, {})[file.path] = found

    def callees(self, node: Node) -> list[Call]:
        file = self.files.open([node.path])[0]
        lines = [(one.start, one.end) for one in self.definitions(node)] or [(1, len(file.lines))]
        for first, last in lines:
            span = file.line_starts[first], file.line_starts[last + 1]
            self._add(node, (place for place in names_in(file, *span) if node_at(file, place.start) == node))
            for found in _COMPUTED_CALL.finditer(file.code, *span):
                self.note_dynamic(Place(file, *found.span()))
        self._add_inner(file, node.name)
        if node in self.dynamic and (owner := node.name.rpartition(".")[0].rpartition(".")[2]):
            # The value that it calls may have been handed to its constructor.
            making = re.compile(rf"\b{re.escape(owner)}\(([^()]+)")
            for arguments in self.matches(Place(file, 0, 0), making, owner):
                self._add(node, names_in(*arguments))
        return list(self.outgoing.get(node, {}).values())

    def callers(self, node: Node, *, with_tests: bool) -> list[Call]:
        """`with_tests` also takes in generated files, which the inverted index lacks."""
        if node.name == TOP_LEVEL:
            return []
        file, words = self.file(node), [node.bare_name]
        outer = node.name.rpartition(".")[0]
        self._add_inner(file, outer)
        if node.path not in self._named.get(node.bare_name, {}):
            self._note(file, node.bare_name)
            self._read.pop(node.bare_name, None)  # The places that were read without knowing it may reach it too.
        owner = outer.rpartition(".")[2]
        if owner and node.bare_name in (*CONSTRUCTORS.get(file.language, ()), owner):
            words = [owner, node.bare_name, "super", "cls"]
        paths = (self.files.with_terms if with_tests else self.files.indexed_with)(terms(words[0]))
        nearest = _nearest_first(paths, node.path, with_tests=with_tests)
        holding = (path for path in islice(nearest, _MOST_SIFTED) if self.files.holding_word(words[0], [path]))
        holders = self.files.open(dict.fromkeys((node.path, *islice(holding, _MOST_HOLDERS))))
        if next(nearest, None):
            self.cut.add(node)
        renaming = (place for one in holders if f"{words[0]} as " in one.text for place in places_of(one, words[0]))
        words += [alias.name for alias in map(self.resolver.renaming, renaming) if alias]
        places = (place for one in holders for word in dict.fromkeys(words) for place in places_of(one, word))
        self._add(node, filter(may_run, places))
        return list(self.incoming.get(node, {}).values())

    def _add_inner(self, file: ParsedFile, name: str) -> None:
        """A function or an object hands on the functions that are written inside it, even if nothing names them."""
        definitions = file.outline.definitions
        for inner in definitions:
            outer = definitions[inner.parent] if inner.parent >= 0 else None
            if outer and outer.name == name and outer.kind in (*FUNCTIONS, *VALUES) and inner.kind not in NOT_CODE:
                self._keep(Call(Node(file.path, name), Node(file.path, inner.name), inner.line, _INNER, PASSED))

    def _add(self, node: Node, places: Iterable[Place]) -> None:
        for count, place in enumerate(places):
            if count == _MOST_PLACES:
                self.cut.add(node)
                return
            if place not in self._read[place.name]:
                self._read[place.name].add(place)
                self._names_read += 1
                for call in self.calls_at(place):
                    self._keep(call)

    def _keep(self, call: Call) -> None:
        caller, callee = call[:2]
        if caller.path != callee.path and (kind := kinds.by_path(callee.path)) != kinds.by_path(caller.path):
            extra = _IN_A_TEST if kind == kinds.TEST else _IN_GENERATED if kind in kinds.LAST else 0
            call = call._replace(cost=call.cost + extra)
        if call.guess and caller.path != callee.path:
            call = call._replace(cost=call.cost + self._remoteness(caller, callee))
        known = self.outgoing.setdefault(caller, {}).get(callee)
        if not known or (call.cost, call.line) < (known.cost, known.line):
            self.outgoing[caller][callee] = self.incoming.setdefault(callee, {})[caller] = call
            self.log.append(call)

    def _remoteness(self, caller: Node, callee: Node) -> float:
        """What a guess costs more if it leaves its top-level folder, or if little other source names its class."""
        cost = _ELSEWHERE if caller.path.partition("/")[0] != callee.path.partition("/")[0] else 0
        owner, is_member, _ = callee.name.partition(".")
        if not is_member or owner in self.file(caller).text:
            return cost
        if owner not in self._users:
            users = (path for path in self.files.indexed_with(terms(owner)) if kinds.role(path) == kinds.SOURCE)
            self._users[owner] = len(list(islice(users, _MOST_DEFINERS)))
        return cost + _UNUSED / max(self._users[owner], 1)


def _nearest_first(paths: Sequence[str], near: str, *, with_tests: bool = False) -> Iterator[str]:
    """Those of these sorted paths that can share code with `near`, source first. Only what is taken is looked at."""
    family, seen, later = family_of(near), set[str](), []
    with_tests |= kinds.role(near) == kinds.TEST
    for folder in above(posixpath.dirname(near)):
        prefix = f"{folder}/" if folder else ""
        for path in paths[bisect_left(paths, prefix) :]:
            if not path.startswith(prefix):
                break
            if path not in seen and kinds.is_program(path) and family_of(path) == family:
                if kinds.by_path(path) == kinds.SOURCE:
                    yield path
                elif with_tests or kinds.role(path) != kinds.TEST:
                    later.append(path)
            seen.add(path)
    yield from sorted(later, key=lambda path: precedence(path)[0])
