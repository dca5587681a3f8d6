"""Typed values out of YAML that people wrote. A wrong value is noted with its line and left out."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

from agentpack_git.errors import AgentpackError, SettingsError
from agentpack_git.redact import redact
from agentpack_git.text import fold, nearest, one_line, quote_path
from agentpack_git.yamlfile import Document

T = TypeVar("T")

MAX_CHARACTERS = 1 << 20
"""The most text in one document once its aliases are expanded, which can multiply a small file many times."""
_MOST_UNKNOWN = 20
"""Unknown keys that are reported for one mapping. Looking for the key that was meant is slow."""


@dataclass(frozen=True)
class Problem:
    file: str
    line: int
    message: str
    severity: str = "error"
    """`error` where something is left out because of it, else `warning`."""

    def __str__(self) -> str:
        return f"{quote_path(self.file)}:{self.line}: {self.message}"

    @classmethod
    def of(cls, error: AgentpackError, file: str) -> "Problem":
        """The problem that an error states. Its message may begin with the file and a line."""
        match = re.fullmatch(r"(?s):(?:(\d+):)? (.*)", error.message.removeprefix(quote_path(file)))
        return cls(file, int(match[1] or 1), match[2]) if match else cls(file, 1, error.message)


def plain(document: Document) -> Any:
    """The document's value in JSON's types alone."""
    size = 0

    def convert(value: Any) -> Any:
        nonlocal size
        if isinstance(value, dict):
            return {str(convert(key)): convert(item) for key, item in value.items()}
        if isinstance(value, list | tuple | set):
            return [convert(item) for item in value]
        if value is None or (isinstance(value, int | float) and abs(value) < 1 << 63 and math.isfinite(value)):
            return value
        size += len(text := hex(value) if isinstance(value, int) else str(value))
        if size > MAX_CHARACTERS:
            raise SettingsError(f"{document.name}: more text than the limit of 1 MB, with aliases expanded")
        return text

    return convert(document.value)


@dataclass(slots=True)
class Field:
    """One value of a document, which may be absent."""

    file: str
    value: Any
    lines: dict[tuple[str | int, ...], int]
    problems: list[Problem] = field(default_factory=list)
    keys: tuple[str | int, ...] = ()

    def __getitem__(self, name: str) -> "Field":
        if not isinstance(self.value, dict):
            return self._child(name, None)
        if name not in self.value and (folded := fold(name)) in map(fold, self.value):
            name = next(key for key in self.value if fold(key) == folded)
        return self._child(name, self.value.get(name))

    def __bool__(self) -> bool:
        return self.value is not None

    @property
    def line(self) -> int:
        ways = (self.keys[:length] for length in range(len(self.keys), 0, -1))
        return next((self.lines[keys] for keys in ways if keys in self.lines), 1)

    def report(self, message: str, severity: str = "error") -> None:
        self.problems.append(Problem(self.file, self.line, one_line(message, 400), severity))

    def pairs(self) -> Iterator[tuple[str, "Field"]]:
        if isinstance(self.value, dict):
            yield from ((key, self._child(key, item)) for key, item in self.value.items())
        elif self:
            self._refuse("`key: value` pairs")

    def mapping(self) -> dict[str, Any]:
        return {key: child.value for key, child in self.pairs()}

    def only(self, known: Collection[str], deeper: Iterable[str] = ()) -> "Field":
        """This mapping, after noting the keys that are not among `known`. One of `deeper` may have been meant too."""
        if not self:
            return self
        folded, meant = set(map(fold, known)), (*known, *deeper)
        unknown = ((key, child) for key, child in self.pairs() if fold(key) not in folded and not key.startswith("x-"))
        for key, child in islice(unknown, _MOST_UNKNOWN):
            child.report(f"unknown key '{one_line(key, 60)}'{nearest(key, meant, 0)}")
        return self

    def items(self) -> list["Field"]:
        """A list's items. A lone value is a list of one."""
        if isinstance(self.value, list):
            return [self._child(index, item) for index, item in enumerate(self.value) if item is not None]
        return [self] if self else []

    def named(self) -> Iterator[tuple[str, "Field"]]:
        """The entries of a mapping, or of a list whose items are names or have a `name`."""
        if not isinstance(self.value, list):
            yield from self.pairs()
            return
        for item in self.items():
            if isinstance(item.value, str):
                yield item.value, Field(self.file, None, self.lines, self.problems, item.keys)
            elif name := item["name"].text():
                yield name, item
            else:
                item.report(f"an entry of '{self.keys[-1]}' has no name")

    def text(self) -> str:
        if isinstance(self.value, dict | list):
            self._refuse("text")
            return ""
        return str(self.value).strip() if self else ""

    def texts(self) -> tuple[str, ...]:
        return tuple(filter(None, (item.text() for item in self.items())))

    def words(self) -> tuple[str, ...]:
        """A list, or one text with spaces or commas between its words."""
        return tuple(word for text in self.texts() for word in re.findall(r"(?:[^\s,(]|\([^()]*\))+", text))

    def read(self, reader: Callable[[Any], T], default: T) -> T:
        """The value as `reader` takes it. Its `ValueError` says what the value must be."""
        try:
            return reader(self.value) if self else default
        except ValueError as error:
            self._refuse(str(error))
            return default

    def _refuse(self, wanted: str) -> None:
        name = ".".join(key for key in self.keys if isinstance(key, str)) or "the file"
        self.report(f"{name} must be {wanted}, not '{one_line(redact(str(self.value)[:1000]), 60)}'")

    def _child(self, key: str | int, value: Any) -> "Field":
        return Field(self.file, value, self.lines, self.problems, (*self.keys, key))
