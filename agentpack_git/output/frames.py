"""Places in source files as logs name them, and which of them are the project's."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from agentpack_git import system
from agentpack_git.lazy_regex import lazy

PATH = r"(?:[A-Za-z]:)?[^\s:()'\"<>|,]*\.[A-Za-z]\w{0,9}"
"""A pattern for a file's path with no space in it."""

_PLACE = lazy(rf"(?<![^\s(\['\"])(?:file://)?({PATH})(?::(?:line )?|\(|\"?,? line )(\d+)")
_FILE_URL = lazy(r"^file://(?:/(?=[A-Za-z]:))?")
_GO_LIBRARY = "runtime|testing|reflect|sync|net|os|time|internal|io|fmt|encoding|database|sort|slices|strings|context"
_FOREIGN = lazy(
    r"(?:^|/)(?:site-packages|dist-packages|node_modules|\.venv|\.tox|\.cargo|\.rustup|pkg/mod|gems|vendor)/"
    r"|/stretchr/testify/"
    r"|/lib/python\d|/[Pp]ython[\d.]*/[Ll]ib/|^(?:node:|<|\[eval|internal/[\w/]+\.js|/rustc/|/usr/(?:include|lib))"
    r"|/include/c\+\+/|\.sdk/usr/include/"
    rf"|/(?:go[\w.-]*|libexec|x64)/src/(?:{_GO_LIBRARY})/|_testmain\.go|/bin/py\.?test$|/(?:libsanitizer|sysdeps|csu)/"
    r"|^(?:javax?|jdk|sun|com/sun|kotlinx?|scala|junit|worker/org|org/(?:junit|testng|opentest4j|assertj|hamcrest"
    r"|mockito|gradle|apache/(?:maven|catalina|tomcat)|hibernate|springframework))/.*\.(?:java|kt|scala)$"
)


@dataclass(frozen=True)
class Frame:
    path: str
    line: int
    text: str
    """The place in the tool's own notation, so that it can be searched for in the raw log."""
    beside_the_test: bool = False
    """Whether it is in the failing test's package, which is the project's even if it has a library's name."""

    @classmethod
    def at(cls, path: str, line: str | int, text: str = "") -> "Frame":
        path = _FILE_URL.sub("", path) if path.startswith("file:") else path
        return cls(path.replace("\\", "/").removeprefix("./"), int(str(line)[:9]), text or f"{path}:{line}")

    @property
    def foreign(self) -> bool:
        return not self.beside_the_test and bool(_FOREIGN.search(self.path))


def mentioned(text: str) -> list[Frame]:
    """The places that a line of any tool names."""
    return [Frame.at(*place) for place in _PLACE.findall(text)]


def own(frames: Iterable[Frame]) -> list[Frame]:
    """The project's frames, each once."""
    return list({(frame.path, frame.line): frame for frame in frames if not frame.foreign}.values())


def shortened(path: str, roots: list[str]) -> str:
    """The path from the first of `roots` that it lies under."""
    for root in roots:
        if path.replace("\\", "/").startswith(root.replace("\\", "/") + "/"):
            return path[len(root) + 1 :]
    return path


def shared_start(one: list[str], other: list[str]) -> list[str]:
    """The parts that two paths begin with."""
    return [part for part, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))]


def locate(
    places: Iterable[tuple[str, int]], root: Path, cwd: Path, tracked: Callable[[], Iterable[str]]
) -> tuple[tuple[str, int], ...]:
    """The places that are files of the work tree, with paths from its root.

    Logs name a file from the folder of the run or of a package, from another machine's root, or by its base name.
    """
    by_name: dict[str, list[str]] = {}
    found: dict[tuple[str, int], None] = {}
    for path, line in places:
        direct = (Path(system.real_path(system.joined(base, path))) for base in (cwd, root))
        file = next((file for file in direct if file.is_relative_to(root) and os.path.isfile(file)), None)
        if file:
            found[file.relative_to(root).as_posix(), line] = None
            continue
        if not by_name:
            for known in tracked():
                by_name.setdefault(known.rpartition("/")[2], []).append(known)
        parts = path.split("/")[::-1]
        shared = {known: len(shared_start(parts, known.split("/")[::-1])) for known in by_name.get(parts[0], ())}
        best = [known for known, depth in shared.items() if depth == max(shared.values())]
        # A shared base name proves nothing, unless it is all that one of the two paths has.
        if len(best) == 1 and shared[best[0]] >= min(len(parts), best[0].count("/") + 1, 2):
            found[best[0], line] = None
    return tuple(found)
