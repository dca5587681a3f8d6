"""Editing JSON with comments and trailing commas in place. Every character that is not ours stays where it is."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from agentpack_git.agents.inserts import UneditableError
from agentpack_git.agents.inserts.paragraphs import BREAK, line_end, line_start, newline

Keys = Sequence[str | int]

_SPACE = " \t\r\n"
_GAP = re.compile(r"(?>[ \t\r\n]++|//[^\r\n]*+|/\*.*?\*/)*+", re.DOTALL)
_MAX_DEPTH = 100


@dataclass
class _Node:
    value: Any
    opening: int
    end: int
    start: int
    """Where its key begins, or its value if it has no key."""
    key: str | int = 0
    comma: int | None = None
    children: list["_Node"] = field(default_factory=list)


def get(text: str, keys: Keys = ()) -> Any:
    """The value under `keys`; None if there is none."""
    trail = _trail(text, keys)
    return trail[-1].value if len(trail) > len(keys) else None


def put(text: str, keys: Sequence[str], value: object) -> str:
    """Add `value` under keys of which at least the last is new."""
    trail = _trail(text, keys)
    known = max(len(trail) - 1, 0)
    for key in reversed(keys[known + 1 :]):
        value = {key: value}
    if not trail:
        lead = "\n" if text and text[-1] not in "\r\n" else ""
        return text + f"{lead}{_render({keys[0]: value}, '  ')}\n".replace("\n", newline(text))
    if known == len(keys) or not isinstance(trail[-1].value, dict):
        raise UneditableError(f"`{'.'.join(keys[:known])}` does not hold what the agent expects there")
    return _insert(text, trail, f"{json.dumps(keys[known])}: ", value)


def push(text: str, keys: Sequence[str], value: object) -> str:
    """Add `value` to the list under `keys`."""
    if isinstance(get(text, keys), list):
        return _insert(text, _trail(text, keys), "", value)
    return put(text, keys, [value])


def change(text: str, keys: Keys, value: str) -> str:
    """Put `value` in place of the one under `keys`."""
    node = _trail(text, keys)[-1]
    return text[: node.opening] + json.dumps(value) + text[node.end :]


def drop(text: str, keys: Keys) -> str:
    *_, parent, node = _trail(text, keys)
    before, after = text[: node.start], text[node.end :]
    if node.comma is not None:
        after = text[node.end : node.comma] + text[node.comma + 1 :]
    elif len(parent.children) > 1 and (comma := parent.children[-2].comma):
        before = before[:comma] + before[comma + 1 :]
    place = parent.children.index(node)
    gap = text[parent.children[place - 1].end if place else parent.opening : node.start]
    if "//" in gap and after[: line_end(after, 0)].strip(_SPACE):
        # Joined to the line above, the rest of our line might land in its comment.
        after = after.lstrip(" \t")
    else:
        before = re.sub(rf"{BREAK}\Z", "", before.rstrip(" \t"))
    if len(before.rstrip(_SPACE)) == parent.opening + 1 and after.lstrip(_SPACE)[0] in "]}":
        return before.rstrip(_SPACE) + after.lstrip(_SPACE)
    return before + after


def prune(text: str, keys: Keys, original: str) -> str:
    """Drop `keys`, then whatever around it holds nothing else, not even a comment, and was not in `original`."""
    text = drop(text, keys)
    for depth in reversed(range(len(keys))):
        node = _trail(text, keys[:depth])[-1]
        if text[node.opening : node.end] not in ("{}", "[]") or get(original, keys[:depth]) is not None:
            break
        if depth:
            text = drop(text, keys[:depth])
        elif text.strip(_SPACE) == "{}":
            text = ""
    return text


def _insert(text: str, trail: list[_Node], label: str, value: object) -> str:
    keys = [node.key for node in trail[1:]]
    for depth in range(len(trail)):
        text = _unfolded(text, _trail(text, keys[:depth]))
    trail = _trail(text, keys)
    parent = trail[-1]
    place = len(text[: parent.end - 1].rstrip(_SPACE))
    # The comments that follow the last value are about it, so ours comes after them.
    if parent.end - 1 > line_end(text, place):
        place = line_end(text, place)
    entry = _laid_out(text, trail, label, value, place)
    if not parent.children:
        return text[:place] + entry + text[place:]
    last = parent.children[-1]
    if last.comma is not None:
        return f"{text[:place]}{entry},{text[place:]}"
    return f"{text[: last.end]},{text[last.end : place]}{entry}{text[place:]}"


def _unfolded(text: str, trail: list[_Node]) -> str:
    """Spread the trail's last node over several lines if a formatter has put it on one, where ours would not fit."""
    node = trail[-1]
    written = text[node.opening : node.end]
    if not written.startswith(("{ ", "[{ ")) or not node.children or re.search(rf"{BREAK}|/\*", written):
        return text
    outer = newline(text) + _indent(text, node.opening)
    inner = outer + _step(text, trail[0])
    entries = ",".join(inner + text[child.start : child.end] for child in node.children)
    return text[: node.opening + 1] + entries + outer + text[node.end - 1 :]


def _step(text: str, root: _Node) -> str:
    """One level of the file's indentation."""
    return (_indent(text, root.children[0].start) if root.children else "") or "  "


def _laid_out(text: str, trail: list[_Node], label: str, value: object, place: int) -> str:
    """The text of a new entry, laid out like its neighbours, or like the whole file where it has none."""
    root, parent, end = trail[0], trail[-1], newline(text)
    example = parent if parent.children else root
    if example.children and line_end(text, example.opening) >= example.end:
        return (" " if parent.children else "") + label + json.dumps(value)
    step = _step(text, root)
    outer = _indent(text, parent.opening)
    indent = outer + step
    if parent.children and line_start(text, parent.children[-1].start) > parent.opening:
        indent = _indent(text, parent.children[-1].start)
    rendered = _render(value, step)
    if example.children and example.children[-1].comma is not None:  # The file has trailing commas.
        rendered = re.sub(r"(?=\n[ \t]*[}\]])", ",", rendered) + ("" if parent.children else ",")
    entry = f"\n{label}{rendered}".replace("\n", end + indent)
    closes_on_this_line = not parent.children and parent.end - 1 < line_end(text, place)
    return entry + end + outer if closes_on_this_line else entry


def _render(value: object, step: str) -> str:
    """Indented JSON, with each list of strings on one line, as formatters keep them."""
    words = r'\[\n(?:[ \t]*"[^"\n]*",?\n)+[ \t]*\]'
    return re.sub(words, lambda found: json.dumps(json.loads(found[0])), json.dumps(value, indent=step))


def _indent(text: str, place: int) -> str:
    line = text[line_start(text, place) : place]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _trail(text: str, keys: Keys) -> list[_Node]:
    """The nodes from the root towards `keys`, as far as they exist. Of two equal keys, agents take the last."""
    if (start := _skip(text, 0)) == len(text):
        return []
    trail = [_parse(text, start, 0)]
    if (rest := _skip(text, trail[0].end)) < len(text):
        raise _invalid(text, rest)
    if not isinstance(trail[0].value, dict):
        raise UneditableError("it does not hold a JSON object")
    for key in keys:
        found = [child for child in trail[-1].children if child.key == key]
        if not found:
            break
        trail.append(found[-1])
    return trail


def _parse(text: str, start: int, depth: int) -> _Node:
    closing = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if closing is None:
        try:
            value, end = json.JSONDecoder().raw_decode(text, start)
        except ValueError:
            raise _invalid(text, start) from None
        return _Node(value, start, end, start)
    if depth > _MAX_DEPTH:
        raise UneditableError("it is nested too deeply")
    children: list[_Node] = []
    place = _skip(text, start + 1)
    while not text.startswith(closing, place):
        if children and children[-1].comma is None:
            raise _invalid(text, place)
        first, key = place, len(children)
        if closing == "}":
            name = _parse(text, place, depth + 1)
            key, place = name.value, _skip(text, name.end)
            if not isinstance(name.value, str) or not text.startswith(":", place):
                raise _invalid(text, first)
            place = _skip(text, place + 1)
        child = _parse(text, place, depth + 1)
        child.start, child.key, place = first, key, _skip(text, child.end)
        if text.startswith(",", place):
            child.comma, place = place, _skip(text, place + 1)
        children.append(child)
    value = {child.key: child.value for child in children} if closing == "}" else [child.value for child in children]
    return _Node(value, start, place + 1, start, children=children)


def _skip(text: str, place: int) -> int:
    gap = _GAP.match(text, place)
    return gap.end() if gap else place


def _invalid(text: str, place: int) -> UneditableError:
    return UneditableError(f"line {len(re.findall(BREAK, text[:place])) + 1} is not valid JSON")
