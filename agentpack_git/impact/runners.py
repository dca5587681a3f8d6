"""The command that runs some test files, and whether a check has run one. Nothing is run here."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agentpack_git.impact.runner_options import PYTEST_SETTINGS, RUNNERS, Arguments, Selection, TestFile
from agentpack_git.index import kinds
from agentpack_git.index.corpus import Corpus
from agentpack_git.shell.commands import ShellCommand, joined, split
from agentpack_git.shell.tools import SCRIPT_RUNNERS, Tool, purpose_of, tool_of
from agentpack_git.store.state import parse_object

_LANGUAGES = {
    "py": "pyi pyx pxd ipynb",
    "js": "jsx mjs cjs ts tsx mts cts vue svelte astro",
    "java": "kt kts scala groovy clj",
    "c": "h cc cpp cxx hh hpp hxx cu m mm swift",
    "cs": "fs",
    "ex": "exs erl hrl",
    "rb": "rake",
    "pl": "pm",
}
"""For a language's own extension, the others whose files call its files and share their tests."""
_LANGUAGE_OF = {extension: name for name, extensions in _LANGUAGES.items() for extension in extensions.split()}

_OTHER_NAMES = {"mvnw": "mvn", "gradlew": "gradle", "py.test": "pytest", "_mocha": "mocha"}
_PLAIN_LAUNCHER = re.compile(
    r"(?:(?:(?!PYTEST_ADDOPTS|GOFLAGS|MAVEN_ARGS)\w+=\S*|env|cross-env|time|nice|timeout \d+[smh]?|nyc|c8"
    r"|(?:poetry|pipenv|pdm|hatch) run|uv run(?: -q| --(?:frozen|locked|all-extras|(?:extra|group|with)[ =]\S+))*"
    r"|coverage run(?: -m)?|\S*python[\d.]*(?: -[BbEIu]+| -[WX] ?\S+)* -m"
    r"|npx|pnpm(?: exec)?|yarn|node(?: --(?:experimental|no|max|expose)-\S+)*) )*"
)
"""What may stand before a runner: it passes the arguments on, and keeps the folder and the choice of tests."""
_SCRIPT_FRAMEWORK = re.compile(
    r"""(?:from |require\()['"](?:@(jest)/globals|@playwright/\S+|(vitest|mocha|ava|tape?|uvu|\w+:test))['"]"""
    r"|\b(?:cy\.\w+|Deno\.test|(jest)\.(?:fn|mock|spyOn))\("
)
"""What a test in JavaScript says of its runner."""
_BROWSER_SUITES = tuple(
    f"{tool}.config.{ending}" for tool in ("playwright", "cypress") for ending in ("ts", "js", "mjs")
)
_MANIFESTS = {
    "go": ("go.mod",),
    "cargo": ("Cargo.toml",),
    "mvn": ("pom.xml",),
    "gradle": ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"),
}
_DEEPEST_SCRIPT = 4
"""How often a script of package.json may call another. Scripts that call each other would never end."""


class _Step(NamedTuple):
    """A command that may run tests."""

    folder: str
    runner: str
    """A key of `RUNNERS`, or "" for any other program."""
    launcher: tuple[tuple[str, ...], ...] = ()
    """The commands that prepare the shell, and last the words up to the runner's name."""
    arguments: Arguments | None = None
    """None unless all of the step is understood."""


class Runners:
    """How a repository runs its tests, going by its checks and its build files."""

    def __init__(self, corpus: Corpus, checks: Sequence[str] = ()) -> None:
        self._corpus = corpus
        self._steps = [step for check in checks for step in self._steps_of(check, "")]

    def command(self, tests: Sequence[str]) -> str | None:
        """One shell line, for the root of the work tree. It leaves out the tests that are not `is_runnable`."""
        groups: dict[tuple[str, tuple[tuple[str, ...], ...]], list[tuple[str, ...]]] = {}
        for step, selection in filter(None, map(self._way_to_run, tests)):
            *preparations, launcher = step.launcher
            key = (step.folder, (*preparations, launcher + selection.shared))
            groups.setdefault(key, []).append(selection.own)
        lines = []
        for (folder, (*preparations, shared)), selections in groups.items():
            own = " ".join(shlex.join(words) for words in dict.fromkeys(selections))
            run = f"{_quoted(shared)} {own.replace(' -Dtest=', ',')}".rstrip()  # Maven takes one list of classes.
            commands = [f"cd {shlex.quote('./' + folder)}"] if folder else []
            commands += [*map(_quoted, preparations), run]
            lines.append(f"({' && '.join(commands)})" if commands[1:] else run)
        return " && ".join(lines) or None

    def is_runnable(self, test: str) -> bool:
        return self._way_to_run(test) is not None

    def may_have_run(self, check: str, test: str, folder: str = "") -> bool:
        """It is False only where that is plain, since a script or a `make` target may run anything."""
        return any(
            not step.runner or (RUNNERS[step.runner].language == language_of(test) and self._takes_in(step, test))
            for step in self._steps_of(check, folder)
        )

    def _way_to_run(self, test: str) -> tuple[_Step, Selection] | None:
        # A command has to stand on one line.
        if not test.isprintable() or not is_collected(self._corpus, test):
            return None
        runners = self._runners_of(test)
        # A package with a test script of its own is no part of a suite that runs further out.
        packages = self._folders_with(test, "package.json") if language_of(test) == "js" else ()
        home = next((folder for folder in packages if "test" in self._package(folder, "scripts")), "")
        steps = [step for step in self._steps if step.runner in runners and _lies_in(test, step.folder)]
        steps = [step for step in steps if step.folder.startswith(home)]
        # Where a check starts the runner in a way that is not understood, the usual way may not do for the project.
        if all(step.arguments for step in steps):
            # pytest runs any file that it is given, while the others' choice of files may be what marks their suite.
            steps = [step for step in steps if step.runner == "pytest" or self._takes_in(step, test)]
            usual = (step for step in self._usual_steps(test) if step.runner in runners)
            steps = steps or [step for step in usual if self._takes_in(step, test)]
        for check in sorted(steps, key=lambda step: not self._takes_in(step, test)):
            # Go and Cargo run in the module of the test, with the check's options.
            manifests = _MANIFESTS[check.runner] if check.runner in ("go", "cargo") else ()
            step = check._replace(folder=next(self._folders_with(test, *manifests), check.folder))
            if step.arguments and (selection := RUNNERS[step.runner].select(step.arguments, self._seen(step, test))):
                return step, selection
        return None

    def _runners_of(self, test: str) -> list[str]:
        """The runners of the test's language, less those that it was plainly not written for."""
        runners = [name for name, runner in RUNNERS.items() if runner.language == language_of(test)]
        if language_of(test) != "js":
            return runners
        if framework := _SCRIPT_FRAMEWORK.search(self._text(test)):
            return [name for name in runners if name in framework.groups()]
        for folder in self._folders_with(test, *_BROWSER_SUITES):
            config = TestFile(self._corpus, folder, "").read(*_BROWSER_SUITES)
            named = re.findall(r"""testDir: *['"](.*?)['"]""", config)
            if any(_lies_in(test, joined(folder, place)) for place in (*named, "e2e", "cypress")):
                return []
        return runners

    def _takes_in(self, step: _Step, test: str) -> bool:
        """Whether the files that a step names, if any, include the test."""
        if not _lies_in(test, step.folder):
            return False
        if not step.arguments or step.runner in ("cargo", "mvn", "gradle", "unittest"):
            return True
        subcommands = {"go": ["test"], "vitest": ["run", "watch"]}.get(step.runner, [])
        operands = step.arguments.operands
        places = operands[1:] if set(operands[:1]) <= set(subcommands) else operands
        return not places or any(self._seen(step, test).is_under(place.partition("::")[0]) for place in places)

    def _seen(self, step: _Step, test: str) -> TestFile:
        return TestFile(self._corpus, step.folder, test.removeprefix(f"{step.folder}/"))

    def _steps_of(self, line: str, folder: str) -> Iterator[_Step]:
        """Each command of a line that may run tests."""
        preparations: list[ShellCommand] = []
        needs_earlier_work = False
        for command, is_scripted in self._without_scripts(line, folder, depth=0):
            tool, purpose = tool_of(command), purpose_of(command)
            runner = _runner_named(tool.name)
            if runner in ("go", "cargo") and purpose != "test":
                continue  # Their tests build for themselves.
            if runner:
                launcher = _outside_its_script(tool.launcher) if is_scripted else tool.launcher
                is_understood = not needs_earlier_work and _is_plainly_started(command, preparations)
                arguments = RUNNERS[runner].parse(tool.arguments) if is_understood else None
                yield _Step(command.folder, runner, (*(earlier.words for earlier in preparations), launcher), arguments)
            elif tool.name in ("source", ".", "export", "unset"):
                preparations.append(command)
            elif "install" not in tool.operands and command.after != "|":
                if purpose in ("test", "other"):
                    yield _Step(command.folder, _runner_behind(tool))
                # The tests may need what such a command builds or starts.
                needs_earlier_work |= purpose in ("build", "other") and "--noEmit" not in tool.arguments

    def _without_scripts(self, line: str, folder: str, depth: int) -> Iterator[tuple[ShellCommand, bool]]:
        """A line's commands, with `npm test` and the like replaced by those of the script, which are marked True."""
        for command in split(line, folder):
            called = re.fullmatch(r"(\w+)(?: run)? ([\w:.-]+)(?: -- (.*))?", shlex.join(command.words))
            scripts = self._package(command.folder, "scripts") if called and called[1] in SCRIPT_RUNNERS else {}
            if called and called[2] in scripts and depth < _DEEPEST_SCRIPT:
                script = f"{scripts.get(f'pre{called[2]}', '')}\n{scripts[called[2]]} {called[3] or ''}"
                yield from self._without_scripts(script, command.folder, depth + 1)
            else:
                yield command, depth > 0

    def _usual_steps(self, test: str) -> Iterator[_Step]:
        """The steps that the build files suggest, for a test that no check speaks of."""
        if language_of(test) == "py":
            folder = next(self._folders_with(test, *PYTEST_SETTINGS), "")
            is_django = list(self._folders_with(test, "manage.py", "runtests.py"))
            # Django's tests need its settings, which only its own runner or a plugin of pytest loads.
            if not is_django or "DJANGO_" in TestFile(self._corpus, folder, "").read(*PYTEST_SETTINGS):
                tools = [tool for tool in ("uv", "poetry") if list(self._folders_with(test, f"{tool}.lock"))]
                yield from self._steps_of(f"{tools[0]} run pytest" if tools else "pytest", folder)
        elif language_of(test) == "js":
            yield from self._script_steps(test)
        for runner, names in _MANIFESTS.items():
            if folders := list(self._folders_with(test, *names)):
                folder = folders[0] if runner in ("go", "cargo") else folders[-1]
                has_wrapper = joined(folder, f"{runner}w") in self._corpus.blobs
                yield from self._steps_of(f"./{runner}w test" if has_wrapper else f"{runner} test", folder)

    def _script_steps(self, test: str) -> Iterator[_Step]:
        """The steps of the nearest package.json that says how its tests are run."""
        for folder in self._folders_with(test, "package.json"):
            scripts = sorted(name for name in self._package(folder, "scripts") if re.match(r"test\b", name))
            packages = self._package(folder, "devDependencies") | self._package(folder, "dependencies")
            lines = [f"npm run {name}" for name in scripts]
            lines = lines or [f"npx {runner}" for runner in ("vitest", "jest", "mocha") if runner in packages]
            if lines:
                steps = [step for line in lines for step in self._steps_of(line, folder)]
                # If the main script is not understood, what it prepares may be needed by the others too.
                yield from steps if any(step.arguments for step in self._steps_of(lines[0], folder)) else ()
                return

    def _folders_with(self, path: str, *names: str) -> Iterator[str]:
        """The folders above `path` that hold one of `names`, the nearest first."""
        while path:
            path = posixpath.dirname(path)
            if any(joined(path, name) in self._corpus.blobs for name in names):
                yield path

    def _package(self, folder: str, key: str) -> dict[str, object]:
        table = (parse_object(self._text(joined(folder, "package.json"))) or {}).get(key)
        return table if isinstance(table, dict) else {}

    def _text(self, path: str) -> str:
        return TestFile(self._corpus, "", path).text


def language_of(path: str) -> str:
    """One name for the languages that share their tests, as `js` is for TypeScript. What is no program has ""."""
    extension = kinds.extension(path)
    return _LANGUAGE_OF.get(extension, extension) if kinds.is_program(path) else ""


def is_collected(corpus: Corpus, test: str) -> bool:
    """Whether a runner takes the file for tests, rather than for their helper."""
    folder, name = posixpath.split(test)
    if name.endswith(".go"):
        return name.endswith("_test.go")
    if language_of(name) == "js" and posixpath.basename(folder) in ("__tests__", "test"):
        return True
    is_named_so = kinds.has_test_name(name) and name != "conftest.py" and not only_sounds_like_tests(corpus, test)
    return is_named_so or name.endswith(".rs")


def only_sounds_like_tests(corpus: Corpus, path: str) -> bool:
    """A `tests.py` holds an app's tests in Django, while elsewhere it may be an ordinary module."""
    if posixpath.basename(path) not in ("test.py", "tests.py") or path not in corpus.blobs:
        return False
    return not re.search(r"TestCase|import pytest|(?m:^def test\w*\(\))", corpus.text(path) or "")


def _runner_named(program: str) -> str:
    name = re.sub(r"\.[mc]?js$", "", _OTHER_NAMES.get(program, program))
    return name if name in RUNNERS else ""


def _runner_behind(tool: Tool) -> str:
    """The runner that another program starts in a way of its own, as `tox` and `make pytest` do, or ""."""
    if tool.name in ("tox", "nox", "manage.py", "runtests.py"):
        return "pytest"
    return next(filter(None, map(_runner_named, tool.operands)), "")


def _is_plainly_started(command: ShellCommand, preparations: Sequence[ShellCommand]) -> bool:
    """Whether a runner's launcher and the commands that prepare its shell can be repeated as they are."""
    launcher = "".join(f"{''.join(word.split())} " for word in tool_of(command).launcher[:-1])
    are_literal = all(one.is_literal and one.folder == command.folder for one in (*preparations, command))
    return are_literal and bool(_PLAIN_LAUNCHER.fullmatch(launcher))


def _outside_its_script(launcher: tuple[str, ...]) -> tuple[str, ...]:
    """Only in a script are the package's own programs on PATH. Coverage goes, and `cross-env` is for Windows."""
    *before, program = (word for word in launcher if word not in ("nyc", "c8", "cross-env"))
    is_on_path = program in ("jest", "vitest", "mocha", "_mocha") and {"npx", "pnpm", "yarn"}.isdisjoint(before)
    return (*before, "npx", program) if is_on_path else (*before, program)


def _lies_in(path: str, folder: str) -> bool:
    return not folder or path.startswith(f"{folder}/")


def _quoted(words: Sequence[str]) -> str:
    """Only the value of an assignment is quoted, or the shell would take it for a program."""
    parts = (re.fullmatch(r"(?s)(\w+=)?(.*)", word).groups("") for word in words)  # type: ignore[union-attr]
    return " ".join(name + shlex.quote(value) for name, value in parts)
