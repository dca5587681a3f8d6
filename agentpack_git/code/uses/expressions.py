"""Reading receivers and types from code whose comments and strings are blanked.

Calls, members and generics look much the same in every language, so one reader serves them all, and no file has to be
parsed again for a question. Whatever it does not recognise is unknown, never guessed.
"""

import re
from typing import NamedTuple

from agentpack_git.code.scopes import Span

NAME, CALL, INDEX = "name", "call", "index"
"""The kinds of step in a chain such as `a.b(c)[0]`. The next four kinds can only begin one."""
GROUP, INSTANCE, BRACES, STRING = "group", "instance", "braces", "string"
ARRAY = "[]"

_OPENING = {")": "(", "]": "[", "}": "{", ">": "<"}
_FARTHEST = 20_000
"""Characters between two brackets that are still paired. The search runs in Python, one character at a time."""
_MOST_STEPS = 200
"""Steps in a chain. A longer one counts as unknown, since each of its names would read all of it again."""
_LITERAL_TYPE = re.compile(r"(?<![\w.\[\]*])[\w.\[\]*]*[\w\]]$")
_SPACED_TYPE = re.compile(r"(?<![\w.:])[A-Z]\w*(?=\s+$)")
_TYPE_NOISE = re.compile(
    r"""(?:(?<=&)'\w+\s|[\s:*&?|"']|(?:mut|const|readonly|dyn|impl|typeof|extends|final)\s|@\w+\s)*"""
)
_TYPE_NAME = re.compile(r"[^\W\d][\w$]*(?:(?:\.|::)[\w$]+)*")
_ELEMENT_AFTER = re.compile(r"(?:map)?\[[^\[\]]*\](?=[\w*\[])")


class Access(NamedTuple):
    """One step in a chain. Its span is the name, the type of an instance, or what stands between the brackets."""

    kind: str
    start: int
    end: int


class TypeName(NamedTuple):
    start: int
    parts: tuple[str, ...]
    """The parts of its qualified name. An array has just `ARRAY`, and a type that is written out in braces has none."""
    arguments: tuple[Span, ...] = ()


def trimmed(code: str, end: int) -> int:
    """Move an offset back over white space."""
    while end > 0 and code[end - 1] in " \t\n\\":
        end -= 1
    return end


def receiver_end(code: str, name: int, accessors: tuple[str, ...]) -> int | None:
    """Where the receiver of the name at this offset ends, if it has one."""
    end = trimmed(code, name)
    # Type arguments may stand in between, as in Java's `Lists.<T>of()`.
    if code[end - 1] == ">" and (opening := _opening(code, end - 1, 200)) and code[opening - 1] == ".":
        end = opening
    for accessor in accessors:
        if code.endswith(accessor, 0, end) and not code.endswith("..", 0, end):
            return end - len(accessor)
    return None


def enclosing_bracket(code: str, offset: int) -> int | None:
    depth = 0
    for index in range(offset - 1, max(offset - _FARTHEST, 0), -1):
        if code[index] in ")]}":
            depth += 1
        elif code[index] in "([{" and (depth := depth - 1) < 0:
            return index
    return None


def chain_before(code: str, end: int, accessors: tuple[str, ...]) -> tuple[int, list[Access]] | None:
    """The start and the steps of the expression such as `a.b(c)[0].d` that ends here."""
    steps: list[Access] = []
    while len(steps) < _MOST_STEPS:
        end = trimmed(code, end)
        while code[end - 1] in "!?":
            end -= 1
        found = _step_before(code, end)
        if found is None:
            return None
        step, end = found
        steps.insert(0, step)
        if step.kind in (CALL, INDEX):
            continue
        if step.kind != NAME or (receiver := receiver_end(code, end, accessors)) is None:
            return _with_new(code, end, steps)
        end = receiver
    return None


def _step_before(code: str, end: int) -> tuple[Access, int] | None:
    """The last step of an expression, and where what comes before it ends."""
    last = code[end - 1]
    if last in "\"'`":
        return Access(STRING, end - 1, end), end - 1
    if last not in ")]}":
        start = end
        while start > 0 and (code[start - 1].isalnum() or code[start - 1] in "_$#"):
            start -= 1
        return (Access(NAME, start, end), start) if start < end else None
    if (opening := _opening(code, end - 1, _FARTHEST)) is None:
        return None
    if last == "}":
        # Rust and C# leave a space before the brace, and Go does not.
        spaced = _SPACED_TYPE.search(code, max(opening - 200, 0), opening)
        if named := spaced or _LITERAL_TYPE.search(code, max(opening - 200, 0), opening):
            return Access(INSTANCE, *named.span()), named.start()
        return Access(BRACES, opening, end), opening
    before = _before_arguments(code, opening)
    if code[before - 1].isalnum() or code[before - 1] in "_$)]!":
        return Access(CALL if last == ")" else INDEX, opening + 1, end - 1), before
    if last == "]":
        return None
    # Brackets after a dot are Go's assertion, `value.(Type)`.
    return Access(INSTANCE if code[before - 1] == "." else GROUP, opening + 1, end - 1), opening


def _before_arguments(code: str, opening: int) -> int:
    if code.endswith("?.", 0, opening):
        return opening - 2
    if code[opening - 1] == ">" and code[opening - 2] not in "=-":
        start = _opening(code, opening - 1, 300) or opening
        return start - len("::") if code.endswith("::", 0, start) else start
    return opening


def _with_new(code: str, start: int, steps: list[Access]) -> tuple[int, list[Access]]:
    """In `new a.B<T>(c).d`, everything up to the call is one step."""
    call = next((index for index, step in enumerate(steps) if step.kind == CALL), None)
    if not follows_word(code, start, "new"):
        return start, steps
    if call is None or steps[0].kind != NAME:
        return trimmed(code, start) - len("new"), steps
    return trimmed(code, start) - len("new"), [Access(INSTANCE, start, steps[call].start - 1), *steps[call + 1 :]]


def follows_word(code: str, offset: int, word: str) -> bool:
    end = trimmed(code, offset)
    return end < offset and code.endswith(word, 0, end) and not re.match(r"[\w.$]", code[end - len(word) - 1])


def _opening(code: str, closing: int, farthest: int) -> int | None:
    closer, depth = code[closing], 0
    opener = _OPENING[closer]
    for index in range(closing, max(closing - farthest, 0), -1):
        if code[index] == closer:
            depth += 1
        elif code[index] == opener and (depth := depth - 1) == 0:
            return index
    return None


def split(code: str, span: Span, separators: str) -> list[Span]:
    """The parts between those of `separators` that stand in no brackets."""
    parts, depth, (start, end) = [], 0, span
    for mark in re.compile(r"[=-]>|[][(){}<>|&,]").finditer(code, start, end):
        if mark[0] in ("(", "[", "{", "<"):
            depth += 1
        elif mark[0] in _OPENING:
            depth -= 1
        elif depth == 0 and mark[0] in separators:
            parts.append((start, mark.start()))
            start = mark.end()
    return [*parts, (start, end)]


def type_names(code: str, span: Span) -> list[TypeName | None]:
    """Each member of a union or an intersection; None for one that is not understood."""
    parts = [part for part in split(code, span, "|&") if code[part[0] : part[1]].strip(" \n\t:")]
    return [name for part in parts for name in _type_name(code, *part)] or [None]


def _type_name(code: str, start: int, end: int) -> list[TypeName | None]:
    noise = _TYPE_NOISE.match(code, start, end)
    start = noise.end() if noise else start
    end = start + len(code[start:end].rstrip(" \t\n?!\"'"))
    if start >= end:
        return [None]
    if code.endswith(ARRAY, start, end):
        return [TypeName(start, (ARRAY,), ((start, end - len(ARRAY)),))]
    if prefix := _ELEMENT_AFTER.match(code, start, end):
        return [TypeName(start, (ARRAY,), ((prefix.end(), end),))]
    if code[start] == "{" and code[end - 1] == "}":
        return [TypeName(start, ())]
    if code[end - 1] == ")" and _opening(code, end - 1, _FARTHEST) == start:
        # Go's results stand in brackets, and may have names. The first is what a single variable gets.
        first = split(code, (start + 1, end - 1), ",")[0]
        named = re.compile(r"\w+ +(?=[\w*\[])").match(code, *first)
        return type_names(code, (named.end() if named else first[0], first[1]))
    if not (name := _TYPE_NAME.match(code, start, end)):
        return [None]
    parts = tuple(re.split(r"\.|::", name[0]))
    if name.end() == end:
        return [TypeName(start, parts)]
    if code[end - 1] in "]>" and _opening(code, end - 1, _FARTHEST) == name.end():
        return [TypeName(start, parts, tuple(split(code, (name.end() + 1, end - 1), ",")))]
    return [None]
