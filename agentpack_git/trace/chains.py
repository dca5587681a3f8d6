"""The likeliest chains of calls between two sets of definitions, searched for from both ends at once."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from heapq import heappop, heappush
from itertools import count, islice

from agentpack_git.index import kinds
from agentpack_git.trace import Call, Node
from agentpack_git.trace.calls import PASSED, READ
from agentpack_git.trace.graph import Graph

MOST_CHAINS, _MOST_WEIGHED = 3, 40
"""How many chains are given, and among how many of the cheapest they are chosen."""
_NEWS = 0.4
"""How much less a further chain costs for each definition that those before it lack."""
MOST_WORK = 20_000
"""In the units of `Graph.work`: where any search stops, after about two seconds."""
_ENOUGH_WORK, _PER_GUESS = 500, 500
"""Where a search that has a chain stops, and how much later for each guess in the best one."""
_MOST_HOLDERS = 60
"""The files that are read for the callers of one definition. The other end of the search may still find the rest."""
_IN_THE_FOLDER, _FARTHER, _ELSEWHERE, _PER_DOUBLING = 0.4, 1.5, 3, 0.3
"""How long a file waits to be read, in the units of a call's cost: by where it lies, and by the files that rival it."""
_SLACK = 2.5
"""How much more than the best a chain may cost and still be worth showing."""
_MOST_TRIES = 20_000
"""Beginnings of chains that are tried. Cycles and a limit on the depth can make them very many."""

Chain = tuple[Call, ...]
Task = Callable[[], None]


class End:
    """One end of the search, with the cost of reaching each definition from it."""

    def __init__(
        self, graph: Graph, nodes: Mapping[Node, float], delay: Callable[[str], float], *, forward: bool
    ) -> None:
        self._delay = delay
        self._calls, self.forward = graph.outgoing if forward else graph.incoming, forward
        self.costs = dict(nodes)
        self.reached_by: dict[Node, Call] = {}
        self.read: set[Node] = set()
        self.work = 0
        self.waiting: list[tuple[float, int, Node, Task | None]] = []
        """What is left to read, the most promising first. A definition without a task has yet to be looked at."""
        self._numbers = count()
        for node in sorted(nodes):
            self.put(node, None, 0)

    def put(self, node: Node, task: Task | None, delay: float) -> None:
        heappush(self.waiting, (self.costs[node] + delay, next(self._numbers), node, task))

    def follow(self, call: Call) -> None:
        """Take a new call into account, and then the known calls beyond whatever it brings nearer."""
        calls = [call]
        for call in calls:
            near, far = call[:2] if self.forward else (call.callee, call.caller)
            if (cost := self.costs.get(near, math.inf) + call.cost) < self.costs.get(far, math.inf):
                self.costs[far], self.reached_by[far] = cost, call
                self.put(far, None, self._delay(far.path))
                calls += self._calls.get(far, {}).values()


class Search:
    """Opening files takes most of the time, so those near the two ends are read first."""

    def __init__(
        self, graph: Graph, starts: Mapping[Node, float], goals: Mapping[Node, float], depth: int | None = None
    ) -> None:
        """Each start and each goal comes with what it costs to choose it."""
        self._graph, self._starts, self._goals, self._depth = graph, starts, goals, depth or math.inf
        self._homes = {node.path for node in (*starts, *goals)}
        self._neighbours = self._homes.union(*map(graph.resolver.folders.beside, self._homes))
        self._tops = {path.partition("/")[0] for path in self._homes}
        self._with_tests = any(kinds.role(node.path) == kinds.TEST for node in starts)
        self.ahead = End(graph, starts, self._delay, forward=True)
        self.behind = End(graph, goals, self._delay, forward=False)
        self.is_finished = False
        """Whether it ended because no likelier chain can be left, rather than at a limit."""

    def chains(self, most_work: int) -> list[Chain]:
        graph, ends, followed = self._graph, (self.ahead, self.behind), 0
        best, begun, enough = math.inf, graph.work, most_work
        while True:
            for call in graph.log[followed:]:
                self.ahead.follow(call)
                self.behind.follow(call)
            followed = len(graph.log)
            cost, goal = min((self.ahead.costs.get(goal, math.inf) + own, goal) for goal, own in self._goals.items())
            if cost < best:
                best, enough = cost, min(_ENOUGH_WORK + _PER_GUESS * self._guesses_before(goal), most_work)
            self.is_finished = not any(end.waiting for end in ends)
            if self.is_finished or graph.work - begun > enough:
                if best == math.inf and graph.bridge(sorted(self.ahead.read), sorted(self.behind.read)):
                    continue
                return _varied(self._cheapest())
            end = min((end for end in ends if end.waiting), key=lambda end: end.work)
            before, (_, _, node, task) = graph.work, heappop(end.waiting)
            # Each call of a chain that is worth showing lies in its first half or in its second.
            if end.costs[node] > (best + _SLACK - 1) / 2:
                continue
            if task:
                task()
            elif node not in end.read:
                end.read.add(node)
                (self._look_ahead if end.forward else self._look_behind)(node)
            end.work += graph.work - before

    def _delay(self, path: str) -> float:
        if path in self._neighbours:
            return 0 if path in self._homes else _IN_THE_FOLDER
        return _FARTHER if path.partition("/")[0] in self._tops else _ELSEWHERE

    def _look_ahead(self, node: Node) -> None:
        """Each name waits by where it is defined, unless the other end has reached a definition of that name."""
        wanted = {name for one in self.behind.costs for name in (one.bare_name, one.owner)}
        for name, places in self._graph.names_of(node).items():
            rivals, near = self._graph.definers(name, (node.path, *self._neighbours))
            delay = 0 if node.path in near else min(map(self._delay, near), default=_FARTHER)
            delay += _PER_DOUBLING * math.log2(rivals or 1) if places[0].receiver_end else 0
            self.ahead.put(node, partial(self._graph.read, node, places), 0 if name in wanted else delay)

    def _look_behind(self, node: Node) -> None:
        reached = {one.path for one in self.ahead.read}
        holders = list(islice(self._graph.holders(node, with_tests=self._with_tests), _MOST_HOLDERS + 1))
        if len(holders) > _MOST_HOLDERS:
            self._graph.cut.add(node)
        for path in holders:
            delay = 0 if path in (node.path, *reached) else self._delay(path) + _PER_DOUBLING * math.log2(len(holders))
            self.behind.put(node, partial(self._graph.read_holder, node, path), delay)

    def _guesses_before(self, node: Node) -> int:
        guesses = 0
        while call := self.ahead.reached_by.get(node):
            guesses, node = guesses + bool(call.guess), call.caller
        return guesses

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
