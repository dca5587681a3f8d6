"""The calls of a repository, read from the code only when a question reaches them."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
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
from agentpack_git.trace.calls import (
    FUNCTIONS,
    ONLY_OFFERED,
    PASSED,
    PASSING,
    CallReader,
    arity,
    may_run,
    mentions,
    names_in,
    node_at,
)

_MOST_DEFINERS = 12
"""The files that are opened for the definitions of one name. The others count once the search has reached them."""
_MOST_SIFTED = 40
"""The files whose text is searched for what a field is given, and the matches that are taken from each."""
_MOST_PLACES = 1500
"""The names that are read in one definition, or for one definition in a file."""
_CHARACTERS_PER_NAME = 1500
"""Opening this much of a file takes about as long as tracing one name."""
_IN_A_TEST, _IN_GENERATED = 3.0, 5.0
"""What a call costs more if it leads from other code into such a file."""
_UNUSED, _ELSEWHERE = 0.6, 0.3
"""What a guess costs more if no other source names its class, and if it lies in another top-level folder."""
_COMPUTED_CALL = re.compile(r"\w\)\(|\b[a-z_]\w*\]\(|\bgetattr\(\w+, [^\s'\"]|\.public_send\(|\.invoke\(")
"""Matches a call of what an expression gives, as in `handlers[kind](…)`, and the usual kinds of reflection."""
_kind = lru_cache(maxsize=4096)(kinds.by_path)


@lru_cache(maxsize=4096)
def standing(path: str) -> tuple[int, bool]:
    """Orders files: the product's source, then its examples and tools, then tests, and last what is generated."""
    return precedence(path)[0], kinds.is_aside(path)


class _Resolver(Resolver):
    def _set_from_outside(self, module: ParsedFile) -> list[str]:
        """What tests patch is no part of a flow, and finding it takes a search of the repository."""
        return []


class Graph(CallReader):
    def __init__(self, files: SearchedFiles) -> None:
        super().__init__(_Resolver(files))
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
        self._named: dict[str, dict[str, list[tuple[ParsedFile, Definition]]]] = {}
        self._files: dict[str, ParsedFile] = {}
        self._users: dict[str, int] = {}
        self._searched: set[tuple[str, ...]] = set()

    @property
    def work(self) -> int:
        """The names that were traced, and as many again as the opened files are worth. It is the same in every run."""
        return self._names_read + self.files.opened // _CHARACTERS_PER_NAME

    def file(self, node: Node) -> ParsedFile:
        if node.path not in self._files:
            self._files[node.path] = self.files.outlined([node.path])[0]
        return self._files[node.path]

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
            paths = list(islice(_nearest_first(self._with_terms([defines], near), near), 2 * _MOST_DEFINERS + 1))
            if len(paths) > _MOST_DEFINERS:
                self.crowded.add(name)
                heirs = {path for one in owners for path in self._with_terms([defines, *terms(one)], near)}
                others = paths if len(paths) <= 2 * _MOST_DEFINERS else [near]
                paths = [*islice(_nearest_first(sorted(heirs), near), 2 * _MOST_DEFINERS), *others[:_MOST_DEFINERS]]
            for file in self.files.outlined(paths):
                self._note(file, name)
        return [pair for pairs in self._named.get(name, {}).values() for pair in pairs]

    def matches(self, near: Place, pattern: re.Pattern[str], *words: str) -> Iterator[Place]:
        paths = self._with_terms([term for word in words for term in terms(word)], near.file.path)
        nearest = islice(_nearest_first(paths, near.file.path), _MOST_SIFTED)
        holding = (path for path in nearest if pattern.search(self.files.text(path) or ""))
        for file in self.files.open(islice(holding, _MOST_DEFINERS)):
            yield from (Place(file, *found.span(1)) for found in islice(pattern.finditer(file.code), _MOST_SIFTED))

    def _with_terms(self, wanted: Sequence[str], near: str) -> list[str]:
        """The files to guess among. Of many, only those count that share a top-level folder with `near`, if any do."""
        paths, top = self.files.indexed_with(wanted), near.partition("/")[0] + "/"
        at_home = [path for path in paths if path.startswith(top)]
        return at_home if at_home and len(paths) > 2 * _MOST_DEFINERS else paths

    def _note(self, file: ParsedFile, name: str) -> None:
        if found := [(file, one) for one in file.definitions(name) if one.kind in FUNCTIONS]:
            self._named.setdefault(name, {})[file.path] = found

    def definers(self, name: str, among: Iterable[str]) -> tuple[int, list[str]]:
        """How many files seem to define a name, and which of these do. None of them is opened."""
        return self.files.indexed_among(postings.DEFINES + compound(name), among)

    # Forwards. A search reads one name at a time, since each may open other files.

    def callees(self, node: Node) -> list[Call]:
        for places in self.names_of(node).values():
            self.read(node, places)
        return list(self.outgoing.get(node, {}).values())

    def names_of(self, node: Node) -> dict[str, list[Place]]:
        file, names = self.files.open([node.path])[0], defaultdict(list)
        for first, last in [(one.start, one.end) for one in self.definitions(node)] or [(1, len(file.lines))]:
            span = file.line_starts[first], file.line_starts[last + 1]
            own = (place for place in names_in(file, *span) if node_at(file, place.start) == node)
            for place in self._limited(node, own):
                names[place.name].append(place)
            for found in _COMPUTED_CALL.finditer(file.code, *span):
                self.note_dynamic(Place(file, *found.span()))
        self._add_inner(file, node.name)
        self._names_read += 1 + len(names) // 4
        return names

    def read(self, node: Node, places: Sequence[Place]) -> None:
        dynamic = len(self.dynamic.get(node, ()))
        self._add(places)
        if len(self.dynamic.get(node, ())) > dynamic and places[0].receiver_end and node.owner:
            # The field that it calls may hold what was handed to its constructor.
            making = re.compile(rf"\b{re.escape(node.owner)}\(([^()]+)")
            for arguments in self.matches(places[0], making, node.owner):
                self._add(names_in(*arguments))

    # Backwards. A search reads one file at a time.

    def callers(self, node: Node, most_work: int, *, with_tests: bool) -> list[Call]:
        for path in self.holders(node, with_tests=with_tests):
            if self.work > most_work:
                self.cut.add(node)
                break
            self.read_holder(node, path)
        return list(self.incoming.get(node, {}).values())

    def holders(self, node: Node, *, with_tests: bool) -> Iterator[str]:
        """The files that may name it, nearest first. `with_tests` also takes in generated files."""
        if node.name == TOP_LEVEL:
            return
        self._add_inner(self.file(node), node.name.rpartition(".")[0])
        if node.path not in self._named.get(node.bare_name, {}):
            self._note(self.file(node), node.bare_name)
            self._read.pop(node.bare_name, None)  # The places that were read without knowing it may reach it too.
        yield node.path
        paths = (self.files.with_terms if with_tests else self.files.indexed_with)(terms(self._words(node)[0]))
        yield from (path for path in _nearest_first(paths, node.path, with_tests=with_tests) if path != node.path)

    def read_holder(self, node: Node, path: str) -> None:
        words = self._words(node)
        self._names_read += 1
        for file in self.files.open(self.files.holding_word(words[0], [path])):
            renamed = map(self.resolver.renaming, places_of(file, words[0])) if f"{words[0]} as " in file.text else ()
            words += [alias.name for alias in renamed if alias]
            places = (place for word in dict.fromkeys(words) for place in places_of(file, word))
            self._add(self._limited(node, filter(may_run, places)))

    def _words(self, node: Node) -> list[str]:
        """The words by which it is called. A file that calls it holds the first."""
        is_constructor = node.bare_name in CONSTRUCTORS.get(self.file(node).language, (node.owner,))
        return [node.owner, node.bare_name, "super", "cls"] if node.owner and is_constructor else [node.bare_name]

    def bridge(self, callers: Iterable[Node], callees: Iterable[Node]) -> bool:
        """Join calls of unknown values to the plug-ins that fit their arguments. Return whether any did.

        A plug-in, such as a middleware, is a function that a factory returns and that no line is known to call.
        """
        known = len(self.log)
        sites = [(node, place) for node in callers for place in self.dynamic.get(node, {}).values()]
        for callee in callees:
            if (calls := self.incoming.get(callee)) and all(call.cost == ONLY_OFFERED for call in calls.values()):
                file = self.files.open([callee.path])[0]
                wanted = arity(file, file.line_starts[self.definitions(callee)[0].line])
                for caller, place in sites:
                    if place.name.isidentifier() and wanted == arity(place.file, place.end) > 0:
                        self._keep(Call(caller, callee, place.file.line_at(place.start), PASSING, "fits the arguments"))
        return len(self.log) > known

    # Keeping calls

    def _limited(self, node: Node, places: Iterator[Place]) -> Iterator[Place]:
        yield from islice(places, _MOST_PLACES)
        if next(places, None):
            self.cut.add(node)

    def _add_inner(self, file: ParsedFile, name: str) -> None:
        """A function or an object hands on the functions that are written inside it, even if nothing names them."""
        definitions = file.outline.definitions
        for inner in definitions:
            outer = definitions[inner.parent] if inner.parent >= 0 else None
            if outer and outer.name == name and outer.kind in (*FUNCTIONS, *VALUES) and inner.kind not in NOT_CODE:
                cost = PASSING if inner.kind == "method" or outer.kind in VALUES else ONLY_OFFERED
                self._keep(Call(Node(file.path, name), Node(file.path, inner.name), inner.line, cost, PASSED))

    def _add(self, places: Iterable[Place]) -> None:
        for place in places:
            if place not in self._read[place.name]:
                self._read[place.name].add(place)
                self._names_read += 1
                for call in self.calls_at(place):
                    self._keep(call)

    def _keep(self, call: Call) -> None:
        caller, callee = call[:2]
        known = self.outgoing.setdefault(caller, {}).get(callee)
        if known and (known.cost, known.line) <= (call.cost, call.line):
            return
        if caller.path != callee.path and (kind := _kind(callee.path)) != _kind(caller.path):
            extra = _IN_A_TEST if kind == kinds.TEST else _IN_GENERATED if kind in kinds.LAST else 0
            call = call._replace(cost=call.cost + extra)
        if call.guess and caller.path != callee.path:
            call = call._replace(cost=call.cost + self._remoteness(caller, callee))
        if not known or (call.cost, call.line) < (known.cost, known.line):
            self.outgoing[caller][callee] = self.incoming.setdefault(callee, {})[caller] = call
            self.log.append(call)

    def _remoteness(self, caller: Node, callee: Node) -> float:
        """What a guess costs more if it leaves its folder or the product, or if little other source names its class."""
        cost = _ELSEWHERE if caller.path.partition("/")[0] != callee.path.partition("/")[0] else 0
        cost += _IN_A_TEST if standing(caller.path) < standing(callee.path) == (0, True) else 0
        owner, is_member, _ = callee.name.partition(".")
        if not is_member or mentions(self.file(caller), owner):
            return cost
        if owner not in self._users:
            whole = terms(owner)[-1:]  # A file that has the whole name has its parts.
            is_common = whole and self.files.indexed_among(whole[0], ())[0] > _MOST_SIFTED
            roles = [] if is_common else list(map(kinds.role, self.files.indexed_with(whole)))
            self._users[owner] = _MOST_DEFINERS if is_common else min(roles.count(kinds.SOURCE), _MOST_DEFINERS)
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
                if _kind(path) == kinds.SOURCE and standing(path)[1] <= standing(near)[1]:
                    yield path
                elif with_tests or kinds.role(path) != kinds.TEST:
                    later.append(path)
            seen.add(path)
    yield from sorted(later, key=standing)
