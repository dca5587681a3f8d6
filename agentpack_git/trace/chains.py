"""The likeliest chains of calls between two sets of definitions, searched for from both ends at once."""

import math
from collections.abc import Mapping, Sequence
from heapq import heappop, heappush

from agentpack_git.index import kinds
from agentpack_git.trace import Call, Node
from agentpack_git.trace.calls import PASSED, READ
from agentpack_git.trace.graph import Graph

MOST_CHAINS, _MOST_WEIGHED = 3, 40
"""How many chains are given, and among how many of the cheapest they are chosen."""
_NEWS = 0.4
"""How much less a further chain costs for each definition that those before it lack."""
MOST_WORK, _ENOUGH_WORK = 20_000, 900
"""In the units of `Graph.work`: where any search stops, after a few seconds, and where one with a chain does."""
_SLACK = 2.5
"""How much more than the best a chain may cost and still be worth showing."""
_MOST_TRIES = 20_000
"""Beginnings of chains that are tried. Cycles and a limit on the depth can make them very many."""

Chain = tuple[Call, ...]


class End:
    """One end of the search, with the cost of reaching each definition from it."""

    def __init__(self, graph: Graph, nodes: Mapping[Node, float], *, forward: bool) -> None:
        self._calls, self.forward = graph.outgoing if forward else graph.incoming, forward
        self.costs = dict(nodes)
        self.reached_by: dict[Node, Call] = {}
        self.read: set[Node] = set()
        self.work = 0
        self._waiting = sorted((cost, node) for node, cost in nodes.items())

    def follow(self, call: Call) -> None:
        """Take a new call into account, and then the known calls beyond whatever it brings nearer."""
        calls = [call]
        for call in calls:
            near, far = call[:2] if self.forward else (call.callee, call.caller)
            if (cost := self.costs.get(near, math.inf) + call.cost) < self.costs.get(far, math.inf):
                self.costs[far], self.reached_by[far] = cost, call
                heappush(self._waiting, (cost, far))
                calls += self._calls.get(far, {}).values()

    def nearest(self) -> tuple[float, Node] | None:
        """The cheapest definition that has not been read from this end."""
        while self._waiting and self._waiting[0][1] in self.read:
            heappop(self._waiting)
        return self._waiting[0] if self._waiting else None


class Search:
    def __init__(
        self, graph: Graph, starts: Mapping[Node, float], goals: Mapping[Node, float], depth: int | None = None
    ) -> None:
        """Each start and each goal comes with what it costs to choose it."""
        self._graph, self._starts, self._goals, self._depth = graph, starts, goals, depth or math.inf
        self.ahead, self.behind = End(graph, starts, forward=True), End(graph, goals, forward=False)
        self.is_finished = False
        """Whether it ended because no likelier chain can be left, rather than at a limit."""

    def chains(self, most_work: int = MOST_WORK) -> list[Chain]:
        graph, ends, followed = self._graph, (self.ahead, self.behind), 0
        with_tests = any(kinds.role(node.path) == kinds.TEST for node in self._starts)
        while True:
            for call in graph.log[followed:]:
                self.ahead.follow(call)
                self.behind.follow(call)
            followed = len(graph.log)
            best = min((self.ahead.costs.get(goal, math.inf) + cost for goal, cost in self._goals.items()))
            waiting = [(end, nearest) for end in ends if (nearest := end.nearest())]
            self.is_finished = not waiting or sum(nearest[0] for _, nearest in waiting) >= best + _SLACK - 1
            if self.is_finished or graph.work > (most_work if best == math.inf else _ENOUGH_WORK):
                return _varied(self._cheapest())
            end, (_, node) = min(waiting, key=lambda pair: (bool(pair[0].read), pair[0].work))
            before = graph.work
            end.read.add(node)
            if end.forward:
                graph.callees(node)
            else:
                graph.callers(node, with_tests=with_tests)
            end.work += graph.work - before + 1

    def _cheapest(self) -> list[Chain]:
        """The known cost from each definition to the goal leads straight along the best chains."""
        left, found, limit = self.behind.costs, list[Chain](), math.inf
        waiting: list[tuple[float, float, Node, Chain]] = sorted(
            (cost + left[node], cost, node, ()) for node, cost in self._starts.items() if node in left
        )
        for _ in range(_MOST_TRIES):
            if not waiting or len(found) == _MOST_WEIGHED or waiting[0][0] > limit:
                break
            _, cost, node, chain = heappop(waiting)
            if chain and node in self._goals:
                if (short := without_tables(chain)) not in found:
                    found.append(short)
                limit = min(limit, cost + self._goals[node] + _SLACK)
            elif len(chain) < self._depth:
                seen = {*self._starts, *(call.callee for call in chain)}
                for callee, call in self._graph.outgoing.get(node, {}).items():
                    if callee in left and callee not in seen:
                        heappush(waiting, (cost + call.cost + left[callee], cost + call.cost, callee, (*chain, call)))
        return found


def _varied(chains: Sequence[Chain]) -> list[Chain]:
    """The best chain, and then those that say the most that is new for their cost."""
    chosen, rest = list(chains[:1]), list(chains[1:])
    while rest and len(chosen) < MOST_CHAINS:
        shown = {call.callee for chain in chosen for call in chain}
        costs = [sum(call.cost - (0 if call.callee in shown else _NEWS) for call in chain) for chain in rest]
        chosen.append(rest.pop(costs.index(min(costs))))
    return chosen


def without_tables(chain: Chain) -> Chain:
    """A table of functions calls nothing itself, so its reader is given as the caller of what it holds."""
    calls: list[Call] = []
    for call in chain:
        if calls and calls[-1].guess == READ and call.guess in (PASSED, READ):
            reading = calls.pop()
            guess = READ if call.guess == READ else f"through {call.caller.name}"
            call = reading._replace(callee=call.callee, cost=reading.cost + call.cost, guess=guess)
        calls.append(call)
    return tuple(calls)
