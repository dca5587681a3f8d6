"""A check, read as the simple commands in it, and the build files around a test."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from agentpack_git.index.corpus import Corpus

SCRIPTS = ("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts")
JVM = ("java", "kt", "scala", "groovy")
EXTENSIONS = {
    "pytest": ("py",),
    "unittest": ("py",),
    "vitest": SCRIPTS,
    "jest": SCRIPTS,
    "mocha": SCRIPTS,
    "go": ("go",),
    "cargo": ("rs",),
    "mvn": JVM,
    "gradle": JVM,
}
"""The files that each runner runs."""

_OTHER_NAMES = {"mvnw": "mvn", "gradlew": "gradle", "py.test": "pytest"}
_TAKES_A_PATH = re.compile(
    r"-[cfprs]|--(?:config|root|rootdir|dir|ignore|deselect|exclude|require|cov|basetemp|confcutdir|project|settings)"
)
_OPERATORS = frozenset(("&&", "||", ";", "|", "&", "(", ")"))


@dataclass(frozen=True)
class ShellCommand:
    """One simple command."""

    folder: str
    words: tuple[str, ...]

    @property
    def runner(self) -> str:
        """The test runner that it starts, or ""."""
        return self._named[1]

    @property
    def launcher(self) -> tuple[str, ...]:
        """Up to the runner's name: `uv run pytest`."""
        return self.words[: self._named[0] + 1]

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.words[self._named[0] + 1 :]

    def place(self, word: str) -> str:
        """From the root: `tests/a.py` for `tests/a.py::test_b`, and `pkg` for `./pkg/...` or `pkg/**/*.js`."""
        return joined(self.folder, re.sub(r"::.*|\.\.\.$|[^/]*\*.*", "", word))

    @cached_property
    def _named(self) -> tuple[int, str]:
        for place, word in enumerate(self.words):
            if word in ("install", "add"):
                break
            name = _OTHER_NAMES.get(posixpath.basename(word), posixpath.basename(word))
            if name in EXTENSIONS and (name not in ("go", "cargo") or "test" in self.words[place + 1 : place + 3]):
                return place, name
        return 0, ""


class BuildFiles:
    """What a repository's files say about its commands."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus

    def steps(self, check: str, folder: str = "", *, in_script: bool = False) -> Iterator[ShellCommand]:
        """With `npm test` and the like replaced by the steps of their script."""
        for words in _simple_commands(check):
            if words[0] == "cd" and len(words) == 2:
                folder = joined(folder, words[1])
                continue
            called = re.fullmatch(r"(?:npm|pnpm|yarn)(?: run)? ([\w:-]+)", " ".join(words))
            script = called and not in_script and self.package(folder).get("scripts", {}).get(called[1])
            if isinstance(script, str):
                yield from map(_outside_its_script, self.steps(script, folder, in_script=True))
            else:
                yield ShellCommand(folder, words)

    def chosen(self, step: ShellCommand) -> list[str]:
        """The arguments that name files or folders of tests."""
        if step.runner in ("", "cargo", "mvn", "gradle"):
            return []
        pairs = zip(("", *step.arguments), step.arguments, strict=False)
        words = [word for before, word in pairs if not _TAKES_A_PATH.fullmatch(before) and not word.startswith("-")]
        if step.runner == "go":
            return [word for word in words if word.startswith(".")]
        return [word for word in words if word != "run" and step.place(word) in self._places]

    def has(self, folder: str, name: str) -> bool:
        return joined(folder, name) in self.corpus.blobs

    def folders_with(self, path: str, *names: str) -> list[str]:
        """The folders above `path` that hold one of `names`, the nearest first."""
        parts = path.split("/")[:-1]
        above = ("/".join(parts[:length]) for length in range(len(parts), -1, -1))
        return [folder for folder in above if any(self.has(folder, name) for name in names)]

    def text(self, folder: str, name: str) -> str:
        return (self.has(folder, name) and self.corpus.text(joined(folder, name))) or ""

    def package(self, folder: str) -> dict[str, dict[str, object]]:
        """The tables of a folder's package.json."""
        with suppress(ValueError, RecursionError):
            if isinstance(package := json.loads(self.text(folder, "package.json")), dict):
                return {key: table for key, table in package.items() if isinstance(table, dict)}
        return {}

    @cached_property
    def _places(self) -> set[str]:
        """Every file and folder."""
        places = set(self.corpus.blobs)
        latest = places
        while latest := {posixpath.dirname(place) for place in latest} - places:
            places |= latest
        return places


def joined(folder: str, path: str) -> str:
    """The root is ""."""
    place = posixpath.normpath(posixpath.join(folder, path))
    return "" if place == "." else place


def _outside_its_script(step: ShellCommand) -> ShellCommand:
    """There the package's own programs are not on PATH."""
    settings = [word for word in step.launcher if re.match(r"\w+=", word)]
    return ShellCommand(step.folder, (*settings, "npx", step.runner, *step.arguments)) if step.runner else step


def _simple_commands(line: str) -> list[tuple[str, ...]]:
    """The words of each, without redirections. Of a line that the shell would refuse, none."""
    line = re.sub(r"\s\d?[<>]+(?:&\d|\s*\S+)", "", line.replace("\\\n", " ")).replace("\n", " ; ")
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word in _OPERATORS:
                commands.append([])
            else:
                commands[-1].append(word)
    except ValueError:
        return []
    return [tuple(words) for words in commands if words]
