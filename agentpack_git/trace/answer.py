"""From a request to its answer: which definitions are meant, and then the chains between them or their tree."""

from collections.abc import Sequence
from pathlib import Path

from agentpack_git.code import targets
from agentpack_git.code.parsed_file import COMPONENT, FIELD, Symbol
from agentpack_git.code.symbol_index import SymbolIndex
from agentpack_git.code.uses.dialects import VALUES, is_called_unnamed
from agentpack_git.errors import TargetError, UsageError
from agentpack_git.git import worktree
from agentpack_git.git.repo import Repo
from agentpack_git.index import corpus as corpora
from agentpack_git.index import kinds, postings, workers
from agentpack_git.index.cache import Cache, with_cache
from agentpack_git.progress import Progress
from agentpack_git.text import one_line, quote_path
from agentpack_git.trace import TOP_LEVEL, Call, Node, Trace, TraceRequest, listing
from agentpack_git.trace.calls import BY_NAME, FUNCTIONS, READ, UNLIKELY
from agentpack_git.trace.chains import MOST_WORK, Search, without_tables
from agentpack_git.trace.graph import Graph, standing

_CALLEE_DEPTH, _CALLER_DEPTH = 3, 8
"""The default levels of a tree. Callers are followed further, since the entry points are what is wanted."""
_TREE_WORK = 1000
"""In the units of `Graph.work`. By then a tree holds more calls than an answer of the default size has room for."""
_CHAIN_WORK = 6000
"""Where a search for chains stops by default. One that is first found later is seldom more than a string of guesses."""
_A_METHOD = 2.0
"""In the units of a call's cost."""
_MOST_RIVALS = 3
"""A tree does not go on below a guess if the same line has more guesses than this."""


def answer(repo: Repo, cwd: Path, request: TraceRequest, pending: worktree.PendingStatus, progress: Progress) -> Trace:
    if request.goal is not None and request.callers:
        raise UsageError("`--callers` takes one definition", "leave out `--callers`, or TO")
    for flag, number in (("--depth", request.depth), ("--max-tokens", request.max_tokens)):
        if number is not None and number < 1:
            raise UsageError(f"`{flag}` must be at least 1", "leave it out for the default")
    corpus = corpora.of_work_tree(repo, pending=pending)

    def work(cache: Cache) -> Trace:
        prepare(index := SymbolIndex(cache, corpus), progress)
        starts = _nodes(index, request.start, cwd)
        if request.goal is None:
            return tree(Graph(index.files), starts, request)
        goals = _nodes(index, request.goal, cwd)
        return _between(Graph(index.files), starts, goals, request)

    return with_cache(repo, work)


def prepare(index: SymbolIndex, progress: Progress) -> None:
    """A search asks for hundreds of words, so it is quicker to complete the inverted index than to read round it."""
    cache, corpus = index.files.cache, index.files.corpus
    workers.do(postings.adding(cache, corpus, postings.unindexed(cache, corpus), progress))


def _nodes(index: SymbolIndex, text: str, cwd: Path) -> list[Node]:
    """A file stands for all of its functions, and a name for all of its definitions in the source."""
    try:
        target = targets.parse(text, index.files.corpus, cwd)
    except targets.NoSuchFileError as no_file:
        symbols = foremost(targets.defined_as(index.files.corpus, text, no_file))
        symbols = [one for one in symbols if one.kind not in VALUES] or symbols
    else:
        if not target.symbol:
            return _on_lines(index, target)
        symbols = targets.symbols_of(index, target)
    if not (nodes := functions(index, symbols)):
        raise TargetError(f"{one_line(text, 80)} is a field or a type, with no calls", "`find --uses` lists its uses")
    return nodes


def foremost(symbols: Sequence[Symbol]) -> list[Symbol]:
    """Of several namesakes, an example's or a test's is meant only if the product has none."""
    best = min((standing(one.path) for one in symbols), default=None)
    return [one for one in symbols if standing(one.path) == best]


def _on_lines(index: SymbolIndex, target: targets.Target) -> list[Node]:
    if kinds.role(target.path) == kinds.DOCS or not (files := index.files.outlined([target.path])):
        raise TargetError(f"{quote_path(target.path)} is prose, binary or too large to be read", "name a file of code")
    first, last = targets.span_of(target, len(files[0].lines))
    names = [files[0].within(line) or TOP_LEVEL for line in range(first, last + 1)]
    return [Node(target.path, name) for name in dict.fromkeys(names or [TOP_LEVEL])]


def functions(index: SymbolIndex, symbols: Sequence[Symbol]) -> list[Node]:
    """A class stands for itself and all of its functions."""
    nodes = []
    for symbol in symbols:
        file = index.files.outlined([symbol.path])[0]
        if symbol.kind not in (FIELD, "type"):
            nodes.append(Node(file.path, TOP_LEVEL if symbol.kind == COMPONENT else symbol.name))
        if symbol.kind not in FUNCTIONS:
            members = (one for one in file.outline.definitions if one.name.startswith(f"{symbol.name}."))
            nodes += [Node(file.path, one.name) for one in members if one.kind in FUNCTIONS]
    return list(dict.fromkeys(nodes))


def _between(graph: Graph, starts: list[Node], goals: list[Node], request: TraceRequest) -> Trace:
    # Where the ends overlap, as a class and one of its methods do, the narrower one keeps what they share.
    if len(starts) <= len(goals):
        goals = [node for node in goals if node not in starts]
    else:
        starts = [node for node in starts if node not in goals]
    if not goals:
        raise UsageError("FROM and TO are the same", "leave out TO to see what it calls")
    search = Search(graph, _costs(starts, request.start), _costs(goals, request.goal), request.depth)
    if chains := search.chains(MOST_WORK if request.depth or request.max_tokens else _CHAIN_WORK):
        paths = [[*(graph.step(c.caller, c.line) for c in chain), graph.step(chain[-1].callee)] for chain in chains]
        calls = list(dict.fromkeys(call for chain in chains for call in chain))
        complete = search.is_finished and not graph.cut
        return Trace(listing.of_chains(graph, chains, paths, request, complete=complete), paths, calls, complete)
    is_open = any(node in graph.dynamic for node in search.ahead.read) or _is_implicit(graph, goals)
    complete = search.is_finished and not (graph.cut or is_open or request.depth)
    return Trace(listing.of_no_chain(graph, search, request, complete=complete), [], [], complete)


def _costs(nodes: Sequence[Node], text: str | None) -> dict[Node, float]:
    """A bare name more likely means the function than the methods that share its name."""
    has_function = any(node.name == text for node in nodes)
    return {node: _A_METHOD if has_function and node.name != text == node.bare_name else 0.0 for node in nodes}


def _is_implicit(graph: Graph, nodes: Sequence[Node]) -> bool:
    files = ((graph.file(node), one) for node in nodes for one in graph.definitions(node))
    return any(is_called_unnamed(file.symbol(one), file) for file, one in files)


def tree(graph: Graph, roots: list[Node], request: TraceRequest, size: int = listing.DEFAULT_TOKENS) -> Trace:
    """Level by level, so that a limit takes the farthest calls first. `size` is the default of its tokens."""
    depth = request.depth or (_CALLER_DEPTH if request.callers else _CALLEE_DEPTH)
    most_work = MOST_WORK if request.depth or request.max_tokens else graph.work + _TREE_WORK
    branches: dict[Node, list[Call]] = {}
    levels, complete = dict.fromkeys(roots, 0), True
    waiting = list(roots)
    for node in waiting:
        if graph.work > most_work and branches:
            complete = False
            break
        calls = branches[node] = _callers(graph, node, most_work) if request.callers else _callees(graph, node)
        for call in calls:
            far = call.caller if request.callers else call.callee
            rivals = sum(other.line == call.line and bool(other.guess) for other in calls if not request.callers)
            if far not in levels and levels[node] + 1 < depth and (not call.guess or rivals <= _MOST_RIVALS):
                levels[far] = levels[node] + 1
                waiting.append(far)
    is_open = _is_implicit(graph, roots) if request.callers else any(node in graph.dynamic for node in branches)
    complete &= not graph.cut and not is_open and (request.callers or not graph.crowded)
    found = [call for calls in branches.values() for call in calls]
    return Trace(
        listing.of_tree(graph, roots, branches, request._replace(depth=depth), size, complete=complete),
        [],
        found,
        complete,
    )


def _callees(graph: Graph, node: Node) -> list[Call]:
    calls = []
    for call in graph.callees(node):
        held = [without_tables((call, one)) for one in graph.callees(call.callee)] if call.guess == READ else [(call,)]
        calls += [chain[0] for chain in held if len(chain) == 1 and chain[0].guess != READ]
    likely = (call for call in calls if call.cost < UNLIKELY or call.guess != BY_NAME)
    return sorted(likely, key=lambda call: (call.line, call.cost, call.callee))


def _callers(graph: Graph, node: Node, most_work: int) -> list[Call]:
    calls = graph.callers(node, most_work, with_tests=True)
    return sorted(calls, key=lambda call: (standing(call.caller.path), call.cost, call.caller.path, call.line))
