"""Test runners: the command that runs some test files, and whether a check has run one. Nothing is run here."""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from agentpack_git.index import kinds
from agentpack_git.index.corpus import Corpus

_SCRIPTS = ("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts")
_JVM = ("java", "kt", "scala", "groovy")
_EXTENSIONS = {
    "pytest": ("py",),
    "unittest": ("py",),
    "vitest": _SCRIPTS,
    "jest": _SCRIPTS,
    "mocha": _SCRIPTS,
    "go": ("go",),
    "cargo": ("rs",),
    "mvn": _JVM,
    "gradle": _JVM,
}
"""The files that each runner runs."""
_RUN_NO_TESTS = frozenset(
    ("ruff", "mypy", "pyright", "flake8", "pylint", "black", "isort", "eslint", "prettier", "biome", "tsc", "gofmt")
) | {
    "golangci-lint",
    "vet",
    "clippy",
    "fmt",
    "lint",
    "typecheck",
    "pre-commit",
    "shellcheck",
    "echo",
    "true",
    "tail",
    "head",
    "tee",
    "grep",
}
_TAKE_A_PATH = frozenset(
    ("-c", "-r", "--config", "--rootdir", "--root", "--dir", "--ignore", "--deselect", "--exclude", "--require")
) | {"--cov", "--basetemp", "--confcutdir", "--manifest-path", "--project", "-p", "-f", "-s", "--settings"}
_COVERAGE = ("--cov", "--no-cov", "--watch")
"""A part of the tests would fail a threshold of coverage, and a watcher would never end."""
_OPERATORS = frozenset(("&&", "||", ";", "|", "&", "(", ")"))


@dataclass(frozen=True)
class _Step:
    """One simple command of a check."""

    folder: str
    words: tuple[str, ...]

    @cached_property
    def runner(self) -> str:
        return self._named[1]

    @property
    def launcher(self) -> tuple[str, ...]:
        """Up to the runner's name: `uv run pytest`."""
        return self.words[: self._named[0] + 1]

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.words[self._named[0] + 1 :]

    @cached_property
    def _named(self) -> tuple[int, str]:
        for place, word in enumerate(self.words):
            name = posixpath.basename(word)
            name = {"mvnw": "mvn", "gradlew": "gradle", "py.test": "pytest"}.get(name, name)
            if name in _EXTENSIONS and (name not in ("go", "cargo") or "test" in self.words[place + 1 : place + 3]):
                return place, name
        return 0, ""


class Project:
    """How a repository runs its tests, going by its checks and its build files."""

    def __init__(self, corpus: Corpus, checks: Sequence[str] = ()) -> None:
        self._corpus = corpus
        self._steps = [step for check in checks for step in self._steps_of(check, "")]

    def command(self, tests: Sequence[str]) -> str | None:
        """One shell command, for the root of the work tree. It leaves out the files that no known runner takes."""
        groups: dict[_Step, list[str]] = {}
        for path in tests:
            if step := self._step_for(path):
                groups.setdefault(step, []).append(path)
        commands = []
        for step, paths in groups.items():
            inside = [posixpath.relpath(path, step.folder or ".") for path in paths]
            words = self._narrowed(step, [f"./{path}" if path.startswith("-") else path for path in inside])
            line = " ".join(map(_quoted, words))
            commands.append(f"(cd {shlex.quote('./' + step.folder)} && {line})" if step.folder else line)
        return " && ".join(commands) or None

    def is_runnable(self, test: str) -> bool:
        return self._step_for(test) is not None

    def may_have_run(self, check: str, test: str, folder: str = "") -> bool:
        """False only where it is plain: a script or a `make` target may run anything."""
        for step in self._steps_of(check, folder):
            if step.runner and kinds.extension(test) not in _EXTENSIONS[step.runner]:
                continue
            if not step.runner and not _RUN_NO_TESTS.isdisjoint(map(posixpath.basename, step.words[:4])):
                continue
            chosen = [self._place(step, word) for word in self._chosen(step)] if step.runner else []
            if any(f"{test}/".startswith(f"{place}/") or not place for place in chosen or [step.folder]):
                return True
        return False

    def _steps_of(self, check: str, folder: str, *, in_script: bool = False) -> Iterator[_Step]:
        """With `npm test` and the like replaced by the steps of their script."""
        for words in _simple_commands(check):
            if words[0] == "cd" and len(words) == 2:
                folder = _joined(folder, words[1])
                continue
            called = re.fullmatch(r"(?:npm|pnpm|yarn)(?: run)? ([\w:-]+)", " ".join(words))
            script = called and not in_script and self._package(folder).get("scripts", {}).get(called[1])
            if not isinstance(script, str):
                yield _Step(folder, words)
                continue
            for step in self._steps_of(script, folder, in_script=True):
                # Outside a script, the package's own programs are not on PATH.
                settings = [word for word in step.words if re.match(r"\w+=", word)]
                yield _Step(step.folder, (*settings, "npx", step.runner, *step.arguments)) if step.runner else step

    def _step_for(self, test: str) -> _Step | None:
        suffix = kinds.extension(test)
        is_in_suite = suffix in _SCRIPTS and test.split("/")[-2:-1] in (["__tests__"], ["test"])
        if not (kinds.has_test_name(test) or suffix == "rs" or is_in_suite) or test.endswith("conftest.py"):
            return None
        # A `tests.py` holds an app's tests in Django, and may hold anything elsewhere.
        if posixpath.basename(test) in ("test.py", "tests.py") and "TestCase" not in (self._corpus.text(test) or ""):
            return None
        usual = self._usual_step(test)
        fitting = (step for step in self._steps if suffix in _EXTENSIONS.get(step.runner, ()))
        for step in fitting:
            # Go and Cargo are run in the module of the test, with the check's flags.
            if step.runner in ("go", "cargo") and usual:
                return _Step(usual.folder, step.words)
            if test.startswith(f"{step.folder}/") or not step.folder:
                return step
        return usual

    def _usual_step(self, test: str) -> _Step | None:
        """For a test that no check speaks of."""
        suffix = kinds.extension(test)
        if suffix == "py":
            tools = [tool for tool in ("uv", "poetry") if f"{tool}.lock" in self._corpus.blobs]
            return _Step("", (tools[0], "run", "pytest") if tools else ("pytest",))
        if suffix in _SCRIPTS:
            return self._script_step(test)
        for program, manifest in (("go", "go.mod"), ("cargo", "Cargo.toml")):
            if suffix in _EXTENSIONS[program] and (folders := self._folders_with(test, manifest)):
                return _Step(folders[0], (program, "test"))
        for names, wrapper, program in (
            (("pom.xml",), "mvnw", "mvn"),
            (("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"), "gradlew", "gradle"),
        ):
            if suffix in _JVM and (folders := self._folders_with(test, *names)):
                has_wrapper = _joined(folders[-1], wrapper) in self._corpus.blobs
                return _Step(folders[-1], (f"./{wrapper}" if has_wrapper else program, "test"))
        return None

    def _script_step(self, test: str) -> _Step | None:
        folders = self._folders_with(test, "package.json")
        for folder in folders:
            if step := next((step for step in self._steps_of("npm test", folder) if step.runner), None):
                return step
            package = self._package(folder)
            for runner in ("vitest", "jest", "mocha"):
                if runner in package.get("devDependencies", {}) or runner in package.get("dependencies", {}):
                    return _Step(folder, ("npx", runner))
        return None

    def _narrowed(self, step: _Step, paths: list[str]) -> list[str]:
        """The step's words with `paths` in place of the tests that it chose."""
        chosen = set(self._chosen(step))
        flags = []
        for before, word in zip(("", *step.arguments), step.arguments, strict=False):
            is_coverage = word.startswith(_COVERAGE) or (re.fullmatch(r"--cov(?:-.*)?", before) and word[:1] != "-")
            if word not in chosen and not is_coverage:
                flags.append(word)
        narrow: Callable[[_Step, list[str], list[str]], list[str]] | None = {
            "vitest": lambda _, flags, paths: ["run", *(f for f in flags if f not in ("run", "watch")), *paths],
            "jest": lambda _, flags, paths: [*flags, "--runTestsByPath", *paths],
            "unittest": lambda _, flags, paths: paths,
            "go": self._go_packages,
            "cargo": self._cargo_targets,
            "mvn": self._maven_classes,
            "gradle": self._gradle_classes,
        }.get(step.runner)
        return [*step.launcher, *(narrow(step, flags, paths) if narrow else (*flags, *paths))]

    def _go_packages(self, step: _Step, flags: list[str], paths: list[str]) -> list[str]:
        packages = (posixpath.dirname(path.removeprefix("./")) for path in paths)
        return [*flags, *dict.fromkeys(f"./{package}" if package else "." for package in packages)]

    def _cargo_targets(self, step: _Step, flags: list[str], paths: list[str]) -> list[str]:
        manifest = self._corpus.text(_joined(step.folder, "Cargo.toml")) or ""
        unit = "--lib" if _joined(step.folder, "src/lib.rs") in self._corpus.blobs else "--bins"
        targets = []
        for path in paths:
            own_target = re.fullmatch(r"tests/([^/]+)\.rs", path)
            if own_target and "autotests" not in manifest:
                targets.append(f"--test={own_target[1]}")
            else:
                targets.append(unit if path.startswith("src/") else "--tests")
        own = flags[: flags.index("--")] if "--" in flags else flags
        kept = [flag for flag in own if flag not in ("--workspace", "--all", "--all-targets", *targets)]
        return [*kept, *dict.fromkeys(targets), *flags[len(own) :]]

    def _maven_classes(self, step: _Step, flags: list[str], paths: list[str]) -> list[str]:
        options = [flag for flag in flags if flag not in ("clean", "test", "verify", "package", "install")]
        words = [*(flag for flag in options if not flag.startswith("-Dtest=")), "test"]
        words.append(f"-Dtest={','.join(map(_class_name, paths))}")
        modules = list(dict.fromkeys(self._module(step, path, "pom.xml") for path in paths))
        if modules != ["."] and "-pl" not in flags:
            # The modules that these depend on are built too, and hold none of the classes.
            words += ["-pl", ",".join(modules), "-am", "-Dsurefire.failIfNoSpecifiedTests=false"]
        return words

    def _gradle_classes(self, step: _Step, flags: list[str], paths: list[str]) -> list[str]:
        tasks: dict[str, list[str]] = {}
        for path in paths:
            module = self._module(step, path, "build.gradle", "build.gradle.kts")
            task = ":test" if module == "." else f":{module.replace('/', ':')}:test"
            tasks.setdefault(task, [task]).extend(("--tests", _class_name(path)))
        options = [flag for flag in flags if re.fullmatch(r"-[PD].*|--(?:no-daemon|offline|quiet|\S+=.*)|-q", flag)]
        return [*options, *(word for words in tasks.values() for word in words)]

    def _module(self, step: _Step, path: str, *names: str) -> str:
        folders = self._folders_with(_joined(step.folder, path), *names)
        return posixpath.relpath(folders[0] or ".", step.folder or ".") if folders else "."

    def _chosen(self, step: _Step) -> list[str]:
        """The arguments that name files or folders of tests."""
        pairs = zip(("", *step.arguments), step.arguments, strict=False)
        words = [word for before, word in pairs if before not in _TAKE_A_PATH and not word.startswith("-")]
        if step.runner in ("cargo", "mvn", "gradle"):
            return []
        if step.runner == "go":
            return [word for word in words if word.startswith(".")]
        return [word for word in words if word != "run" and (self._place(step, word) or ".") in self._places]

    def _place(self, step: _Step, word: str) -> str:
        """`tests/a.py` for `tests/a.py::test_b`, and `pkg` for `./pkg/...` or `pkg/**/*.js`."""
        return _joined(step.folder, re.sub(r"::.*|\.\.\.$|[^/]*\*.*", "", word))

    @cached_property
    def _places(self) -> set[str]:
        places = {".", *self._corpus.blobs}
        folders = {posixpath.dirname(path) for path in self._corpus.blobs}
        while folders:
            places |= folders
            folders = {posixpath.dirname(folder) for folder in folders} - places
        return places

    def _folders_with(self, path: str, *names: str) -> list[str]:
        """The folders above `path` that hold one of `names`, the nearest first."""
        parts = path.split("/")[:-1]
        above = ("/".join(parts[:length]) for length in range(len(parts), -1, -1))
        return [folder for folder in above if any(_joined(folder, name) in self._corpus.blobs for name in names)]

    def _package(self, folder: str) -> dict[str, dict[str, object]]:
        """The tables of a folder's package.json."""
        path = _joined(folder, "package.json")
        with suppress(ValueError, RecursionError):
            if path in self._corpus.blobs and isinstance(package := json.loads(self._corpus.text(path) or ""), dict):
                return {key: table for key, table in package.items() if isinstance(table, dict)}
        return {}


def _simple_commands(line: str) -> list[tuple[str, ...]]:
    """The words of each, without redirections. Of a line that the shell would refuse, none."""
    lexer = shlex.shlex(re.sub(r"\s\d?[<>]+(?:&\d|\s*\S+)", "", line).replace("\n", ";"), None, True, True)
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


def _quoted(word: str) -> str:
    """A quoted assignment would be taken for a program."""
    setting = re.match(r"[A-Z_]\w*=", word)
    return setting[0] + shlex.quote(word[setting.end() :]) if setting else shlex.quote(word)


def _joined(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def _class_name(path: str) -> str:
    return posixpath.basename(path).rpartition(".")[0]
