"""The forms of a long text."""

from collections.abc import Callable, Iterator

from agentpack_git.compiler import Count, most_that_fit, within

_STEP = 0.94
"""Each cut of a long text keeps this much of the one before."""


def shortened(text: str, render: Callable[[str, bool], str], limit: int, count: Count) -> Iterator[str]:
    """`render(text, False)` if that is within `limit`, then `render(beginning, True)` for ever shorter beginnings."""

    def cut(length: int) -> str:
        head = text[:length]
        line, word = head.rpartition("\n")[0], head.rpartition(" ")[0]
        return render(next(part for part in (line, word, head) if len(part) >= 0.7 * length).rstrip(), True)

    length = len(text)
    if within(limit, count)(render(text, False)):
        yield render(text, False)
        length = int(length * _STEP) - 40  # The note on the cut costs something too.
    else:
        length = most_that_fit(lambda n: cut(n * 32), (length - 1) // 32, within(limit, count)) * 32
    while length >= 32:
        yield cut(length)
        length = int(length * _STEP) - 8
    if count(render("", True)) <= limit:
        yield render("", True)
