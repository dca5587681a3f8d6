"""The command that runs some test files, and whether a check has run one. Nothing is run here."""

import posixpath
import re
import shlex
from collections.abc import Sequence

from agentpack_git.impact.steps import EXTENSIONS, JVM, SCRIPTS, BuildFiles, ShellCommand
from agentpack_git.impact.test_arguments import narrowed
from agentpack_git.index import kinds
from agentpack_git.index.corpus import Corpus

_RUNS_NO_TESTS = re.compile(
    r"ruff|mypy|pyright|flake8|pylint|black|isort|eslint|prettier|biome|tsc|gofmt|golangci-lint|vet|clippy|fmt|lint"
    r"|typecheck|pre-commit|shellcheck|install|echo|true|tail|head|tee|grep"
)
_MANIFESTS = {"go": "go.mod", "cargo": "Cargo.toml"}
_JVM_BUILDS = {
    "mvn": ("pom.xml",),
    "gradle": ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"),
}


class Runners:
    """How a repository runs its tests, going by its checks and its build files."""

    def __init__(self, corpus: Corpus, checks: Sequence[str] = ()) -> None:
        self._layout = BuildFiles(corpus)
        steps = (step for check in checks for step in self._layout.steps(check))
        # What the shell would expand cannot be quoted again.
        self._steps = [step for step in steps if step.runner and not re.search(r"[$`]", " ".join(step.words))]

    def command(self, tests: Sequence[str]) -> str | None:
        """One shell command, for the root of the work tree. It leaves out the files that no known runner takes."""
        groups: dict[ShellCommand, list[str]] = {}
        for path in tests:
            if step := self._step_for(path):
                groups.setdefault(step, []).append(path)
        commands = []
        for step, paths in groups.items():
            line = " ".join(map(_quoted, narrowed(self._layout, step, paths)))
            commands.append(f"(cd {shlex.quote('./' + step.folder)} && {line})" if step.folder else line)
        return " && ".join(commands) or None

    def is_runnable(self, test: str) -> bool:
        return self._step_for(test) is not None

    def may_have_run(self, check: str, test: str, folder: str = "") -> bool:
        """False only where it is plain: a script or a `make` target may run anything."""
        for step in self._layout.steps(check, folder):
            if step.runner:
                runs_such_tests = kinds.extension(test) in EXTENSIONS[step.runner]
            else:
                runs_such_tests = not any(_RUNS_NO_TESTS.fullmatch(posixpath.basename(w)) for w in step.words[:4])
            places = list(map(step.place, self._layout.chosen(step))) or [step.folder]
            if runs_such_tests and any(_lies_in(test, place) for place in places):
                return True
        return False

    def _step_for(self, test: str) -> ShellCommand | None:
        # A command has to stand on one line.
        if not test.isprintable() or not is_collected(self._layout.corpus, test):
            return None
        usual = self._usual_step(test)
        for step in self._steps:
            if kinds.extension(test) not in EXTENSIONS[step.runner]:
                continue
            # Go and Cargo are run in the module of the test, with the check's flags.
            if step.runner in _MANIFESTS and usual:
                return ShellCommand(usual.folder, step.words)
            if _lies_in(test, step.folder):
                return step
        return usual

    def _usual_step(self, test: str) -> ShellCommand | None:
        """For a test that no check speaks of."""
        suffix = kinds.extension(test)
        if suffix == "py":
            tools = [tool for tool in ("uv", "poetry") if self._layout.has("", f"{tool}.lock")]
            return ShellCommand("", (tools[0], "run", "pytest") if tools else ("pytest",))
        if suffix in SCRIPTS:
            return self._script_step(test)
        if suffix in JVM:
            return self._jvm_step(test)
        for program, manifest in _MANIFESTS.items():
            if suffix in EXTENSIONS[program] and (folders := self._layout.folders_with(test, manifest)):
                return ShellCommand(folders[0], (program, "test"))
        return None

    def _script_step(self, test: str) -> ShellCommand | None:
        for folder in self._layout.folders_with(test, "package.json"):
            for step in self._layout.steps("npm test", folder):
                if EXTENSIONS.get(step.runner) == SCRIPTS:
                    return step
            package = self._layout.package(folder)
            for runner in ("vitest", "jest", "mocha"):
                if runner in package.get("devDependencies", {}) or runner in package.get("dependencies", {}):
                    return ShellCommand(folder, ("npx", runner))
        return None

    def _jvm_step(self, test: str) -> ShellCommand | None:
        for program, names in _JVM_BUILDS.items():
            if folders := self._layout.folders_with(test, *names):
                top = folders[-1]
                return ShellCommand(top, (f"./{program}w" if self._layout.has(top, f"{program}w") else program, "test"))
        return None


def is_collected(corpus: Corpus, test: str) -> bool:
    """Whether a runner takes the file for tests, rather than for their helper."""
    folder, name = posixpath.split(test)
    if name.endswith(".go"):
        return name.endswith("_test.go")
    if kinds.extension(name) in SCRIPTS and posixpath.basename(folder) in ("__tests__", "test"):
        return True
    is_named_so = kinds.has_test_name(name) and name != "conftest.py" and not only_sounds_like_tests(corpus, test)
    return is_named_so or name.endswith(".rs")


def only_sounds_like_tests(corpus: Corpus, path: str) -> bool:
    """`tests.py` holds an app's tests in Django, and anything elsewhere."""
    if posixpath.basename(path) not in ("test.py", "tests.py") or path not in corpus.blobs:
        return False
    return not re.search(r"TestCase|import pytest|(?m:^def test\w*\(\))", corpus.text(path) or "")


def _lies_in(path: str, place: str) -> bool:
    return not place or f"{path}/".startswith(f"{place}/")


def _quoted(word: str) -> str:
    """A quoted assignment would be taken for a program."""
    setting = re.match(r"[A-Z_]\w*=", word)
    return setting[0] + shlex.quote(word[setting.end() :]) if setting else shlex.quote(word)
