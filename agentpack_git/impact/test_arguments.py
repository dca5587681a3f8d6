"""How each runner is told to run just some test files."""

import posixpath
import re
from collections.abc import Callable
from typing import NamedTuple

from agentpack_git.impact.steps import BuildFiles, ShellCommand, joined

_UNWANTED = re.compile(r"--cov(?:erage)?(?:[-=.].*)?|--watch(?:All)?")
"""A part of the tests would fail a threshold of coverage, and a watcher would never end."""


class _Request(NamedTuple):
    layout: BuildFiles
    folder: str
    flags: list[str]
    """The step's arguments, without the tests that it chose."""
    paths: list[str]
    """From `folder`."""


def narrowed(layout: BuildFiles, step: ShellCommand, tests: list[str]) -> list[str]:
    """The step's words, with `tests` in place of those that it chose."""
    chosen, flags = layout.chosen(step), []
    for before, word in zip(("", *step.arguments), step.arguments, strict=False):
        is_unwanted_value = re.fullmatch(r"--cov(?:-[a-z-]+)?", before) and not word.startswith("-")
        if word not in chosen and not _UNWANTED.fullmatch(word) and not is_unwanted_value:
            flags.append(word)
    inside = (posixpath.relpath(path, step.folder or ".") for path in tests)
    paths = [f"./{path}" if path.startswith("-") else path for path in inside]
    return [*step.launcher, *_ARGUMENTS[step.runner](_Request(layout, step.folder, flags, paths))]


def _vitest(request: _Request) -> list[str]:
    return ["run", *(flag for flag in request.flags if flag not in ("run", "watch")), *request.paths]


def _go(request: _Request) -> list[str]:
    packages = (posixpath.dirname(path.removeprefix("./")) for path in request.paths)
    return [*request.flags, *dict.fromkeys(f"./{package}" if package else "." for package in packages)]


def _cargo(request: _Request) -> list[str]:
    layout, folder, flags, paths = request
    targets = []
    for path in paths:
        own_target = re.fullmatch(r"tests/([^/]+)\.rs", path)
        if own_target and "autotests" not in layout.text(folder, "Cargo.toml"):
            targets.append(f"--test={own_target[1]}")
        elif path.startswith("src/"):
            targets.append("--lib" if layout.has(folder, "src/lib.rs") else "--bins")
        else:
            targets.append("--tests")
    own = flags[: flags.index("--")] if "--" in flags else flags
    kept = [flag for flag in own if flag not in ("--workspace", "--all", "--all-targets", *targets)]
    return [*kept, *dict.fromkeys(targets), *flags[len(own) :]]


def _maven(request: _Request) -> list[str]:
    options = [flag for flag in request.flags if not re.fullmatch(r"clean|test|verify|package|install|-Dtest=.*", flag)]
    words = [*options, "test", f"-Dtest={','.join(map(_class_name, request.paths))}"]
    modules = list(dict.fromkeys(_module(request, path, "pom.xml") for path in request.paths))
    if modules != ["."] and "-pl" not in options:
        # The modules that these depend on are built too, and hold none of the classes.
        words += ["-pl", ",".join(modules), "-am", "-Dsurefire.failIfNoSpecifiedTests=false"]
    return words


def _gradle(request: _Request) -> list[str]:
    tasks: dict[str, list[str]] = {}
    for path in request.paths:
        module = _module(request, path, "build.gradle", "build.gradle.kts")
        task = ":test" if module == "." else f":{module.replace('/', ':')}:test"
        tasks.setdefault(task, [task]).extend(("--tests", _class_name(path)))
    options = [flag for flag in request.flags if re.fullmatch(r"-[PD].*|--(?:no-daemon|offline|quiet|\S+=.*)|-q", flag)]
    return [*options, *(word for words in tasks.values() for word in words)]


def _module(request: _Request, path: str, *names: str) -> str:
    folders = request.layout.folders_with(joined(request.folder, path), *names)
    return posixpath.relpath(folders[0] or ".", request.folder or ".") if folders else "."


def _class_name(path: str) -> str:
    return posixpath.basename(path).rpartition(".")[0]


_ARGUMENTS: dict[str, Callable[[_Request], list[str]]] = {
    "pytest": lambda request: [*request.flags, *request.paths],
    "mocha": lambda request: [*request.flags, *request.paths],
    "unittest": lambda request: request.paths,
    # Jest takes plain arguments for patterns.
    "jest": lambda request: [*request.flags, "--runTestsByPath", *request.paths],
    "vitest": _vitest,
    "go": _go,
    "cargo": _cargo,
    "mvn": _maven,
    "gradle": _gradle,
}
