"""For a question about a flow: which definitions it means, and the calls between them that its pack is built round."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from agentpack_git.code.symbol_index import SymbolIndex, is_name
from agentpack_git.compiler import Layer, Trim, shrinking
from agentpack_git.index import kinds
from agentpack_git.index.terms import terms
from agentpack_git.pack.sections import Sections
from agentpack_git.progress import Progress
from agentpack_git.rank import query, ranking
from agentpack_git.rank.hints import Hint, HintGroup
from agentpack_git.store.records.pack import FAIR, STRONG, WEAK
from agentpack_git.trace import Call, Node, TraceRequest, answer, listing
from agentpack_git.trace.calls import FUNCTIONS
from agentpack_git.trace.chains import Chain, Search
from agentpack_git.trace.graph import Graph

_CHAIN_SHARE, _TREE_SHARE = 0.8, 0.4
"""The share of all chance that goes to the lines of a chain, and to the top of a tree, whose root is only a guess."""
_MOST_CANDIDATES = 6
"""How many functions may stand for an end that is given in words."""
_NAME_ODDS = 8
"""A function whose name has all of an end's words is this many times likelier to be meant than one that has none.
So is one of the product than an example's."""
_MOST_EXTRA_CALLS = 3
"""How far a chain is lengthened at an end that is given in words."""
_MOST_WORK = 3000
"""In the units of `Graph.work`. A pack is still useful without a chain, so it gives up after about a second."""
_TREE_TOKENS = 450
_WHOLE_FROM = 2000
"""Tokens. A smaller pack may have to cut its chain."""
_MORE = "`git agentpack trace FROM [TO]` follows other calls."


class Flow(NamedTuple):
    title: str
    rows: Sequence[str]
    hints: HintGroup
    is_chain: bool = False
    is_sure: bool = False
    """Whether the question names both ends and nothing off the chain, and no call between them is a guess."""

    def match(self, ranked: str, limit: int) -> str:
        """A chain spreads the chance over its files, which makes the ranking look weaker than it is."""
        if self.is_sure and limit >= _WHOLE_FROM:
            return STRONG
        return WEAK if ranked == WEAK and not self.is_chain else FAIR

    def layer(self, s: Sections) -> Layer:
        def render(shown: int) -> str:
            cut = "[… cut] " if shown < len(self.rows) else ""
            calls = s.style.fence("\n".join(self.rows[:shown])) if self.rows else ""
            return s.style.section(self.title, calls, cut + _MORE)

        return Layer("flow", shrinking(render, len(self.rows) or 1, s.budget // 2, s.count), Trim.NAMES)


class _End(NamedTuple):
    costs: dict[Node, float]
    """The functions that may be meant. The likeliest comes first and costs nothing."""
    words: frozenset[str] = frozenset()
    """The terms of an end that is described. They are empty for one that is named."""

    def share_in(self, text: str) -> float:
        """How much of the description a name or a path holds. A named end is always met."""
        return len(self.words.intersection(terms(text))) / len(self.words) if self.words else 1

    def is_met(self, node: Node) -> bool:
        return self.share_in(str(node)) > 0.5


def of_question(index: SymbolIndex, phrases: Sequence[str], progress: Progress) -> Flow | None:
    """`phrases` are one end or two, as `task_wording.flow_ends` gives them."""
    answer.prepare(index, progress)
    graph, ends = Graph(index.files), [_end(index, phrase) for phrase in phrases]
    if len(ends) == 1:
        return _from(graph, ends[0])
    start, goal = ends
    if not (chains := _chains(graph, start, goal)):
        begun = _from(graph, start) or Flow("", (), HintGroup(0, ()))
        return begun._replace(
            title=f"No chain of calls was found, so the steps between are missing. {begun.title}".strip()
        )
    # A chain that keeps to the subject is likelier to be the flow than a shorter one through a side issue.
    on_topic = max(chains, key=lambda chain: sum(start.share_in(call.callee.bare_name) for call in chain))
    chain = _lengthened(graph, list(on_topic if start.words else chains[0]), start, goal)
    places = [*((call.caller, call.line) for call in chain), (chain[-1].callee, 0)]
    is_named = not start.words and not goal.words
    told = {term for call in chain for node in call[:2] for term in terms(str(node))}
    # A question may go on past its first two names, as in "from a to b through c".
    is_whole = told.union(query.FILLER, terms("function method")).issuperset(terms(" ".join(phrases)))
    return Flow(
        "The chain of calls" if is_named else "A chain of calls, whose ends are guessed from the question's words",
        listing.hops(graph, chain),
        HintGroup(_CHAIN_SHARE, [_hint(graph, *place) for place in places]),
        is_chain=True,
        is_sure=is_named and is_whole and not any(call.guess for call in chain),
    )


def _end(index: SymbolIndex, phrase: str) -> _End:
    """What the phrase names, or else the functions that a pack for those words alone would lead to."""
    asked = query.parse(phrase)
    for name in asked.written or filter(is_name, [phrase]):
        symbols = [one for one in index.definitions(name) if kinds.role(one.path) == kinds.SOURCE]
        if nodes := answer.functions(index, answer.foremost(symbols)):
            return _End(dict.fromkeys(nodes, 0.0))
    words, odds = asked.title_terms - query.FILLER, defaultdict[Node, float](float)
    ranked = ranking.rank(index.files.cache, index.files.corpus, asked, depth=_MOST_CANDIDATES)
    for file in ranked.files if ranked.is_grounded and words else ():
        if file.source and file.kind == kinds.SOURCE:
            chance = file.chance / (_NAME_ODDS if kinds.is_aside(file.path) else 1)
            for chunk, share in zip(file.source.chunks, file.chunk_shares, strict=True):
                if (owner := file.source.owner(chunk)) and owner.kind in FUNCTIONS:
                    in_name = len(words.intersection(terms(owner.name))) / len(words)
                    odds[Node(file.path, owner.name)] += chance * share * _NAME_ODDS**in_name
    best = sorted(filter(odds.__getitem__, odds), key=odds.__getitem__, reverse=True)[:_MOST_CANDIDATES]
    return _End({node: math.log2(odds[best[0]] / odds[node]) for node in best}, words)


def _chains(graph: Graph, start: _End, goal: _End) -> list[Chain]:
    """If the likeliest ends are not joined, any function that was reached and has an end's words may stand for it."""
    starts = {node: cost for node, cost in start.costs.items() if cost <= goal.costs.get(node, math.inf)}
    goals = {node: cost for node, cost in goal.costs.items() if node not in starts}
    if not (starts and goals):
        return []
    search = Search(graph, starts, goals)
    if chains := search.chains(_MOST_WORK):
        return chains
    if goal.words and (others := set(filter(goal.is_met, search.ahead.reached_by)) - starts.keys()):
        return Search(graph, starts, dict.fromkeys(others, 0.0)).chains(_MOST_WORK // 3)
    if start.words and (others := set(filter(start.is_met, search.behind.reached_by)) - goals.keys()):
        return Search(graph, dict.fromkeys(others, 0.0), goals).chains(_MOST_WORK // 3)
    return []


def _lengthened(graph: Graph, chain: list[Call], start: _End, goal: _End) -> list[Call]:
    """The shortest chain leaves one subject at its last function and meets the other at its first. This goes on."""
    for _ in range(_MOST_EXTRA_CALLS):
        seen = {node for call in chain for node in call[:2]}
        before = graph.callers(chain[0].caller, graph.work + _MOST_WORK // 6, with_tests=False) if start.words else []
        after = graph.callees(chain[-1].callee) if goal.words else []
        before = [call for call in before if call.caller not in seen and start.share_in(str(call.caller))]
        after = [call for call in after if call.callee not in seen and goal.share_in(call.callee.path)]
        before.sort(key=lambda call: (start.costs.get(call.caller, math.inf), call.cost))
        after.sort(key=lambda call: (goal.costs.get(call.callee, math.inf), call.cost))
        chain = [*before[:1], *chain, *after[:1]]
    return chain


def _from(graph: Graph, end: _End) -> Flow | None:
    """With one end, the flow is the tree of what it calls. A function that only mentions the words is no root."""
    if not (roots := [node for node in end.costs if end.is_met(node)]):
        return None
    if end.words:  # The flow begins at the candidate that leads to the likeliest one.
        chains = Search(graph, dict.fromkeys(roots[1:], 0.0), {roots[0]: 0.0}).chains(_MOST_WORK // 3)
        roots = [max(chains, key=len)[0].caller if chains else roots[0]]
    tree = answer.tree(graph, roots, TraceRequest(roots[0].name), _TREE_TOKENS)
    if not tree.calls:
        return None
    called = [call.callee for call in tree.calls if call.caller == roots[0] and not call.guess][:_MOST_CANDIDATES]
    hints = [_hint(graph, roots[0])._replace(weight=len(called) or 1), *(_hint(graph, node) for node in called)]
    title = "Calls from a function that is guessed from the question's words" if end.words else "Calls from the start"
    return Flow(title, re.findall(".+", tree.text), HintGroup(_TREE_SHARE, hints))


def _hint(graph: Graph, node: Node, line: int = 0) -> Hint:
    step = graph.step(node, line)
    return Hint(node.path, "on the chain of calls", lines=((line or step.start, line or step.end),))
