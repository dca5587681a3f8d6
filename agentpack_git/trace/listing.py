"""The text of a trace, within a number of tokens."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby

from agentpack_git import tokens
from agentpack_git.compiler import most_that_fit, within
from agentpack_git.errors import BudgetTooSmallError
from agentpack_git.redact import redact
from agentpack_git.style import MARKDOWN
from agentpack_git.text import counted, one_line, quote_path
from agentpack_git.trace import Call, Node, Step, TraceRequest
from agentpack_git.trace.chains import MOST_CHAINS, Chain, End, Search
from agentpack_git.trace.graph import Graph, standing

DEFAULT_TOKENS = 2000
_LONGEST_LINE = 140
_MOST_BODY_LINES = 40
_MOST_DYNAMIC = 2
"""How many lines that call an unknown value a tree gives for one definition."""
_MOST_LISTED = 5
"""How many definitions or lines each list has where there is no chain, and how many guesses a tree gives for a line."""


def _fitted(render: Callable[[int], str], most: int, request: TraceRequest, default: int = DEFAULT_TOKENS) -> str:
    limit, count = request.max_tokens or default, tokens.counter().count
    text = render(most_that_fit(render, most, within(limit, count)))
    if request.max_tokens and count(text) > limit:
        raise BudgetTooSmallError(limit, count(text), "--max-tokens")
    return text


def _name(text: str | None) -> str:
    return one_line(redact(text or ""), 120)


def _place(step: Step) -> str:
    return f"{quote_path(step.path)}:{step.start}-{step.end} {_name(step.name)}"


def _code(graph: Graph, node: Node, line: int) -> str:
    return one_line(graph.file(node).verbatim(line, line).strip(), _LONGEST_LINE)


def _mark(call: Call) -> str:
    return f"  [guess: {call.guess}]" if call.guess else ""


def hops(graph: Graph, chain: Sequence[Call]) -> list[str]:
    """Each definition with the line on which it calls the next."""
    rows = []
    for call in chain:
        calling = _code(graph, call.caller, call.line)
        rows.append(f"{_place(graph.step(call.caller, call.line))}\n  {call.line}: {calling}{_mark(call)}")
    return [*rows, _place(graph.step(chain[-1].callee))]


def of_chains(
    graph: Graph, chains: Sequence[Chain], paths: Sequence[Sequence[Step]], request: TraceRequest, *, complete: bool
) -> str:
    """The chains come first. What room they leave goes to the code of the best, evenly round each of its calls."""
    listed, best = [], hops(graph, chains[0])
    for number, chain in enumerate(chains, 1):
        rows = hops(graph, chain)
        if number > 1:  # What it shares with the first chain needs only a name.
            rows = [_name(s.name) if row in best else row for row, s in zip(rows, paths[number - 1], strict=True)]
        listed.append(f"Chain {number}, {counted(len(chain), 'call')}:\n" + "\n".join(rows) + "\n")
    lines = [*(call.line for call in chains[0]), 0]
    ending = "" if complete and len(chains) < MOST_CHAINS else " Others may exist."

    def render(size: int) -> str:
        shown, width = listed[: size + 1], size + 1 - len(listed)
        left_out = f" Raise the tokens for the last {len(listed) - len(shown)}." if len(shown) < len(listed) else ""
        head = f"{_name(request.start)} to {_name(request.goal)}: {counted(len(chains), 'chain')}.{ending}{left_out}\n"
        bodies = _bodies(graph, paths[0], lines, width + 2) if width > 0 else ()
        return "\n".join(filter(None, (head + shown[0], *shown[1:], "".join(bodies))))

    return _fitted(render, len(listed) + _MOST_BODY_LINES - 3, request)


def _bodies(graph: Graph, steps: Sequence[Step], lines: Sequence[int], width: int) -> Iterator[str]:
    """Each whole definition if it fits, or else mostly the lines that lead up to its call."""
    shown: list[Step] = []
    for step, line in zip(steps, lines, strict=True):
        file = graph.file(Node(step.path, step.name))
        first = max(step.start, min(line - width * 2 // 3, step.end - width + 1))
        last = min(step.end, first + width - 1)
        if not any(one.path == step.path and one.start <= first and last <= one.end for one in shown):
            shown.append(step._replace(start=first, end=last))
            code = MARKDOWN.fence(file.shown(first, last), file.language)
            yield f"{_place(shown[-1])}{'' if shown[-1] == step else ' (part)'}\n{code}\n"


def of_no_chain(graph: Graph, search: Search, request: TraceRequest, *, complete: bool) -> str:
    def trails(end: End) -> Iterator[str]:
        """The longest runs of sure calls from one end."""
        runs = []
        for node in end.reached_by:
            run = [node]
            while (call := end.reached_by.get(run[-1])) and not call.guess:
                run.append(call.caller if end.forward else call.callee)
            runs += [] if call else [run]
        passed = {node for run in runs for node in run[1:]}
        for run in sorted((run for run in runs if run[0] not in passed), key=len, reverse=True)[:_MOST_LISTED]:
            names = " > ".join(_name(node.name) for node in (reversed(run) if end.forward else run))
            yield f"  {names} ({quote_path(run[0].path)}:{graph.step(run[0]).start})"

    near = sorted(search.ahead.read & graph.dynamic.keys(), key=lambda node: (search.ahead.costs[node], node))
    sites = [(node, line) for node in near for line in graph.dynamic[node]][:_MOST_LISTED]
    dynamic = [f"  {quote_path(n.path)}:{line} {_name(n.name)}: {_code(graph, n, line)}" for n, line in sites]
    start, goal = _name(request.start), _name(request.goal)
    sections = [
        (f"{start} reaches {counted(len(search.ahead.reached_by), 'definition')}", list(trails(search.ahead))),
        (f"{goal} is reached from {counted(len(search.behind.reached_by), 'definition')}", list(trails(search.behind))),
        *([("The trail goes dynamic where a value is called", dynamic)] if dynamic else []),
    ]
    limited = f" within {counted(request.depth, 'call')}" if request.depth else ""
    longer = "" if request.depth or request.max_tokens else " With a depth it goes on longer."
    stopped = f" The search stopped at its limit.{longer}"
    doubt = "" if complete else " One may still exist." if search.is_finished else stopped

    def render(size: int) -> str:
        parts = ("\n".join((title + (":" if rows[:size] else "."), *rows[:size])) for title, rows in sections)
        return "\n".join((f"{start} to {goal}: no chain found{limited}.{doubt}", *parts)) + "\n"

    return _fitted(render, _MOST_LISTED, request)


def of_tree(
    graph: Graph,
    roots: Sequence[Node],
    branches: Mapping[Node, Sequence[Call]],
    request: TraceRequest,
    default: int,
    *,
    complete: bool,
) -> str:
    """If it is too long, the calls of tests go first, and then those that are farthest from the roots."""
    upward = request.callers
    calls = [call for own in branches.values() for call in own]
    shown = (
        calls
        if upward
        else [c for _, same in groupby(calls, lambda c: (c.caller, c.line)) for c in list(same)[:_MOST_LISTED]]
    )
    order = sorted(shown, key=lambda call: standing(call.caller.path))
    opens_at = {call.caller if upward else call.callee: call for call in reversed(order)}
    roots = [root for root in roots if branches.get(root)] or roots[:1]

    def rows(node: Node, kept: set[Call], level: int) -> Iterator[str]:
        own = branches.get(node, ())
        for call in filter(kept.__contains__, own):
            far = call.caller if upward else call.callee
            is_new = opens_at[far] is call and far not in roots
            if upward:
                is_entry = branches.get(far) == [] and far not in graph.cut and not standing(far.path)[0]
                row = f"{quote_path(far.path)}:{call.line} {_name(far.name)}{' [no caller found]' if is_entry else ''}"
            else:
                row = f"{call.line}: {_place(graph.step(far)) if is_new else _name(far.name)}"
            yield " " * level + row + _mark(call)
            yield from rows(far, kept, level + 1) if is_new else ()
        if left_out := sum(call not in kept for call in own):
            yield " " * level + f"[{left_out} more]"
        is_whole = node in branches and not left_out
        for line in list(graph.dynamic.get(node, ()))[:_MOST_DYNAMIC] if is_whole and not upward else ():
            yield " " * level + f"{line}: {_code(graph, node, line)}  [dynamic]"

    def render(size: int) -> str:
        kept = set(order[:size])
        what = f"{counted(len(calls), 'call')} {'leading to it' if upward else 'from it'}"
        cut = f" {size} are shown; trace a branch for more." if size < len(calls) else ""
        doubt = "" if complete else " Others may exist."
        head = f"{_name(request.start)}: {what}, within {counted(request.depth or 0, 'level')}.{doubt}"
        opened = [root for root in roots if not kept.isdisjoint(branches.get(root, ()))] or roots[:1]
        trees = (row for root in opened for row in (_place(graph.step(root)), *rows(root, kept, 1)))
        return "\n".join((head + cut, *trees)) + "\n"

    return _fitted(render, min(len(order), request.max_tokens or default), request, default)
