"""The entry in aider's `read` setting, without which it reads no instruction file."""

import posixpath
import re
from dataclasses import dataclass
from typing import Any

from agentpack_git import yamlfile
from agentpack_git.agents.inserts import READING, Insert, UneditableError, paragraphs
from agentpack_git.agents.inserts.paragraphs import BREAK, LINE_END, LINE_START, line_end, line_start
from agentpack_git.errors import SettingsError
from agentpack_git.text import well_formed

FILE = ".aider.conf.yml"

_KEY = "read"
_MARK = " # git agentpack"
_MARK_OF_BRACKETS = f"{_MARK}, and the brackets"
_UNEDITABLE = f"`{_KEY}` cannot be changed in the way that it is written"


@dataclass(frozen=True)
class ReadEntry(Insert):
    role = READING
    name: str
    """The name of the file that aider is to read."""

    def is_in(self, text: str) -> bool:
        return self.name in listed(text)

    def add(self, text: str) -> str:
        if self.is_in(text):
            return text
        return _checked(text, self._added(text), [self.name, *listed(text)])

    def remove(self, text: str, original: str) -> str:
        if _MARK not in text or not self.is_in(text):
            return text
        name, rest = re.escape(self.name), [path for path in listed(text) if path != self.name]
        edited = text.replace(f" {_MARK}", _MARK)  # The first release put two spaces, which formatters refuse.
        edited = re.sub(rf"{BREAK}[ \t]*- {name}{_MARK}{LINE_END}", "", edited)
        if len(rest) == 1:
            edited = re.sub(rf"\[{name}, ([^\r\n]*)\]([^\r\n\]]*){_MARK_OF_BRACKETS}{LINE_END}", r"\1\2", edited)
        edited = re.sub(rf"{name}(?:, ?)?([^\r\n]*)(?:{_MARK_OF_BRACKETS}|{_MARK}){LINE_END}", r"\1", edited)
        if key := re.search(rf"{LINE_START}{_KEY}:({_MARK}){LINE_END}", edited):
            edited = edited[: key.start(1)] + edited[key.end() :] if rest else paragraphs.cut(edited, *key.span())
        return _checked(text, edited, rest)

    def _added(self, text: str) -> str:
        import yaml

        root = yaml.compose(well_formed(text), yaml.SafeLoader)
        found = [(key, value) for key, value in (root.value if root else ()) if key.value == _KEY]
        if not found:
            return paragraphs.append(text, f"{_KEY}:{_MARK}\n  - {self.name}{_MARK}")
        key, value = found[0]
        start, stop = value.start_mark.index, value.end_mark.index
        if start == stop or text[start] == "-":
            indent = "  " if start == stop else text[line_start(text, start) : start]
            end = line_end(text, key.end_mark.index)
            return f"{text[:end]}{paragraphs.newline(text)}{indent}- {self.name}{_MARK}{text[end:]}"
        end = line_end(text, start)
        if text[start] == "[":
            entry = f"{self.name}, " if value.value else self.name
            return f"{text[: start + 1]}{entry}{text[start + 1 : end]}{_MARK}{text[end:]}"
        return f"{text[:start]}[{self.name}, {text[start:stop]}]{text[stop:end]}{_MARK_OF_BRACKETS}{text[end:]}"


def listed(text: str) -> list[str]:
    value = _settings(text).get(_KEY) or []
    return [posixpath.normpath(str(path)) for path in (value if isinstance(value, list) else [value])]


def _settings(text: str) -> dict[Any, Any]:
    try:
        value = yamlfile.parse(well_formed(text), "line").value
    except SettingsError as error:
        raise UneditableError(error.message.replace(":", " ", 1)) from error
    if not isinstance(value, dict | None):
        raise UneditableError("it does not hold `key: value` pairs")
    return value or {}


def _checked(text: str, edited: str, expected: list[str]) -> str:
    """Return `edited` if it differs from `text` in nothing but our entry, and refuse it otherwise."""
    try:
        same = {**_settings(edited), _KEY: None} == {**_settings(text), _KEY: None}
        if edited == text or (same and listed(edited) == expected):
            return edited
    except UneditableError:
        pass
    raise UneditableError(_UNEDITABLE)
