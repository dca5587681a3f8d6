"""YAML that people wrote, read safely: plain values only, within limits, and with each key's line."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentpack_git.errors import SettingsError
from agentpack_git.text import decode, one_line

MAX_BYTES = 256 << 10
MAX_DEPTH = 32
MAX_VALUES = 20_000
"""Values are counted with aliases expanded, since a few nested aliases can stand for millions of them."""

_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH}"
_LAYOUT = re.compile(r"(?m)^[ \xa0]*(?:-[ \xa0]+)?(?:[\w.-]+:[ \xa0]+)?")
_CAUSES = {"\t": "indent with spaces, not tabs", "`": "a backtick cannot open a value; remove any Markdown fence"}


@dataclass(frozen=True)
class Document:
    name: str
    value: Any
    lines: dict[tuple[str | int, ...], int]
    """The line of each key or list item, by the keys and indices that lead to it."""

    def place(self, *keys: str | int) -> str:
        """`name:line` of a key, or of the nearest one above it."""
        while keys and keys not in self.lines:
            keys = keys[:-1]
        return f"{self.name}:{self.lines.get(keys, 1)}"


def read(path: Path, name: str) -> Document:
    """Read and parse a file. Messages call it by `name`."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SettingsError(f"{name}: {error.strerror}", "check the file and its permissions") from error
    if len(data) > MAX_BYTES:
        raise SettingsError(f"{name}: larger than the limit of {MAX_BYTES >> 10} KB", "shorten the file")
    return parse(decode(data), name)


def parse(text: str, name: str, first_line: int = 1) -> Document:
    import yaml

    def refuse(line: int, problem: str) -> SettingsError:
        return SettingsError(f"{name}:{line + first_line}: {one_line(problem)}", f"correct that line of {name}")

    if "\xa0" in text:  # Text from a web page has no-break spaces, which YAML would take for a part of the key.
        text = _LAYOUT.sub(lambda layout: layout[0].replace("\xa0", " "), text)
    lines: dict[tuple[str | int, ...], int] = {}
    visited = 0

    def visit(node: yaml.Node, keys: tuple[str | int, ...]) -> None:
        nonlocal visited
        visited += 1
        if len(keys) > MAX_DEPTH:
            raise refuse(node.start_mark.line, _TOO_DEEP)
        if visited > MAX_VALUES:
            raise refuse(node.start_mark.line, f"more than the limit of {MAX_VALUES} values, with aliases expanded")
        if isinstance(node, yaml.MappingNode):
            for key, child in node.value:
                if not isinstance(key, yaml.ScalarNode):
                    raise refuse(key.start_mark.line, "a key must be plain text")
                if key.value != "<<" and (*keys, key.value) in lines:
                    raise refuse(key.start_mark.line, f"'{key.value}' is given twice")
                lines[(*keys, key.value)] = key.start_mark.line + first_line
                visit(child, (*keys, key.value))
        elif isinstance(node, yaml.SequenceNode):
            for index, child in enumerate(node.value):
                lines[(*keys, index)] = child.start_mark.line + first_line
                visit(child, (*keys, index))

    try:
        # Deep nesting overflows the loader's stack and takes quadratic time, so it is refused before loading.
        depth = 0
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise refuse(getattr(event.start_mark, "line", 0), _TOO_DEEP)
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)(text)
        root = loader.get_single_node()
        if root is None:
            return Document(name, None, lines)
        visit(root, ())
        return Document(name, loader.construct_document(root), lines)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        # Newer releases of PyYAML have a limit of their own, which their scanner can reach before we see an event.
        problem = _TOO_DEEP if "nesting depth" in str(error.problem) else f"not valid YAML: {error.problem}"
        if mark and (cause := _CAUSES.get("".join(text.split("\n")[mark.line : mark.line + 1])[mark.column :][:1])):
            problem = f"not valid YAML: {cause}"
        raise refuse(mark.line if mark else 0, problem) from error
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # Such as the date 2024-13-01.
        raise refuse(0, f"not valid YAML: {error}") from error
