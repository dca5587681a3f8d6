"""Separates a log into the streams of its packages or services, so that each is read by itself.

A task runner either puts a label before every line, and then the streams may be interleaved, or prints a heading
before each package's output.
"""

import re
from collections import Counter
from collections.abc import Iterator

from agentpack_git.lazy_regex import lazy

_MAX_STREAMS = 300
"""The most streams that are told apart, to bound memory. Further ones stay in the unnamed stream, with their labels."""
_NAME = r"[A-Za-z@][\w/@.-]{0,80}"
_TASK = r"[a-z][\w:-]{0,40}"
_USUAL_TASK = r"(?:test|build|lint|check|typecheck)[\w:-]{0,30}"
_LEVEL = r"(?:(?i:warn(?:ing)?|err(?:or)?|info|debug|trace|fatal|notice|note|fail(?:ed)?|pass|ok|success)\b)"

_ANY_LABEL = lazy(
    rf"(?!\[?{_LEVEL})(?:(?P<service>{_NAME}) +\|"  # Docker Compose, foreman
    r"|\[(?P<bracketed>[a-z\d@][\w/@.:-]{0,80}) *\]:?"  # concurrently, npm-run-all, Yarn, kubectl
    rf"|(?P<task>(?:{_NAME}|\.[\w/.-]{{0,80}}|//)(?:[: ]{_TASK})?)[:$])(?: |$)"  # Turborepo, pnpm, Nx, Lerna
)
"""What may be a label. Much else looks the same, so it takes evidence to be read as one."""
_TELLTALE = lazy(
    rf"[A-Za-z][\w.-]*[-_.]\d+ +\||@[\w.-]+/[\w.-]+(?:[: ]{_TASK})?: |\w[\w.-]*(?::|/[\w/.-]+ ){_USUAL_TASK}: "
)
"""Labels that little else looks like."""
_ANNOUNCEMENT = lazy(
    rf"(?P<turbo>\S+:{_TASK}): cache (?:miss|hit|bypass)\b|(?P<pnpm>\S+ {_TASK})\$ |> nx run (?P<nx>[^\s:]+):"
    r"|(?P<lerna>\S+): > \S+@\S* |\[(?P<concurrently>\S+) *\] .* exited with code |Attaching to (?P<compose>.*)"
)
_HEADING = lazy(r"> nx run (?P<nx>[^\s:]+):\S+|> (?P<npm>@?[\w/.-]+)@\d\S* [\w:-]+$|(?P<tox>[\w.-]+): commands\[0\]> ")
_TURBO_HEADING = lazy(rf"(?:::group::|##\[group\])?(\S+?):{_TASK}$")
_TURBO_STATUS = ("cache miss", "cache hit", "cache bypass")


class Streams:
    """Remembers the labels of one log from page to page."""

    def __init__(self) -> None:
        self._labels: set[str] = set()
        self._headings: set[str] = set()
        self._heading = ""

    def split(self, lines: list[str]) -> dict[str, list[tuple[int, str]]]:
        """For each stream's name, the indices of its lines and their text without the label. "" has all the others."""
        labels = [_ANY_LABEL.match(line) for line in lines]
        for name in _believed(lines, labels):
            if len(self._labels) < _MAX_STREAMS:
                self._labels.add(name)
        if not any(_name(label) in self._labels for label in labels if label):
            return self._by_heading(lines)
        streams: dict[str, list[tuple[int, str]]] = {}
        for index, (line, label) in enumerate(zip(lines, labels, strict=True)):
            if not label or _name(label) not in self._labels:
                streams.setdefault("", []).append((index, line))
            else:
                # pnpm announces the command with `$` in place of the colon.
                text = f"$ {line[label.end() :]}" if "$" in label[0] else line[label.end() :]
                streams.setdefault(_name(label), []).append((index, text))
        return streams

    def _by_heading(self, lines: list[str]) -> dict[str, list[tuple[int, str]]]:
        headings = dict(_headings(lines))
        self._headings.update(headings.values())
        if not 1 < len(self._headings) <= _MAX_STREAMS:
            return {"": list(enumerate(lines))}
        streams: dict[str, list[tuple[int, str]]] = {}
        for index, line in enumerate(lines):
            self._heading = headings.get(index, self._heading)
            streams.setdefault(self._heading, []).append((index, line))
        return streams


def without_label(line: str) -> str:
    """The text after whatever may be a label, for a line that is seen without the rest of its log."""
    label = _ANY_LABEL.match(line)
    return line[label.end() :] if label else line


def are_labelled(lines: list[str]) -> bool:
    return any(_believed(lines, [_ANY_LABEL.match(line) for line in lines]))


def short_names(names: list[str]) -> dict[str, str]:
    """The name that a summary gives each stream. A lone stream has none, and a task that they all run is left out."""
    named = [name for name in names if name]
    if len(named) < 2:
        return dict.fromkeys(names, "")
    parts = {name: re.split("[: ]", name, maxsplit=1) for name in named}
    if len({tuple(split[1:]) for split in parts.values()}) > 1:
        return {name: name for name in names}
    return {name: parts[name][0] if name else "" for name in names}


def folder(name: str) -> str:
    """The folder that a stream's paths start from, if its label says so, as pnpm's `packages/api test` does."""
    package, _, task = name.partition(" ")
    return package if task and not package.startswith(("@", ".")) else ""


def _name(label: re.Match[str]) -> str:
    return label[label.lastgroup or 0]


def _believed(lines: list[str], labels: list[re.Match[str] | None]) -> Iterator[str]:
    """The labels that the task runner announced, that are telltale and recur, or whose style most lines have."""
    for line in lines:
        if announced := _ANNOUNCEMENT.match(line):
            yield from _name(announced).split(", ")
    found = [label for label in labels if label]
    times = Counter(map(_name, found))
    written = sum(map(bool, lines))
    # `word:` starts too many messages, and a table has another word before each `|`.
    styles = Counter(label.lastgroup for label in found if label.lastgroup != "task")
    recurring = len(times) * 3 <= len(found)
    for name, label in {_name(label): label for label in found}.items():
        is_telltale = _TELLTALE.match(f"{label[0]} ") and times[name] >= 3
        if is_telltale or (recurring and styles[label.lastgroup] * 2 > written):
            yield name


def _headings(lines: list[str]) -> Iterator[tuple[int, str]]:
    for index, line in enumerate(lines):
        if heading := _HEADING.match(line):
            yield index, _name(heading)
        elif index and line.startswith(_TURBO_STATUS) and (heading := _TURBO_HEADING.match(lines[index - 1])):
            yield index - 1, heading[1]
