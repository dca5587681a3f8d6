"""What is known of the programs in a shell line: which test, build or lint, and which only show something."""

from __future__ import annotations

import posixpath
import re
from collections import namedtuple
from collections.abc import Sequence

from agentpack_git.shell.commands import SHELLS, ShellCommand, split

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    Purpose = Literal["test", "build", "lint", "look", "prepare", "other"]
    """`look` shows or compares files, and `prepare` only changes the shell, as `cd` does."""

# Each entry is a program, or a program and after a colon the subcommand or option that must follow it.
_TOOLS: dict[Purpose, str] = {
    "test": """
        pytest py.test unittest tox nox jest vitest mocha ava tap jasmine rspec phpunit pest ctest prove bats gotestsum
        bazel:test bun:test cargo:test cargo:nextest cypress:run dart:test deno:test dotnet:test flutter:test go:test
        hatch:test manage.py:test meson:test mix:test node:--test playwright:test rails:test swift:test zig:test
        """,
    "build": """
        tsc vue-tsc ninja bazel:build cargo:build cmake:--build dotnet:build go:build meson:compile mix:compile
        swift:build vite:build zig:build
        """,
    "lint": """
        mypy pyright basedpyright pylint flake8 eslint oxlint stylelint rubocop phpstan shellcheck staticcheck
        biome:check biome:lint biome:ci black:--check cargo:check cargo:clippy cargo:fmt dart:analyze deno:lint
        deno:check flutter:analyze go:vet golangci-lint:run pre-commit:run prettier:--check ruff:check
        """,
    "look": """
        grep egrep fgrep rg ag ack diff cmp ls find fd tree cat head tail sed nl wc stat test [ which type
        sort uniq cut pwd date
        git:grep git:diff git:log git:show git:status git:blame git:ls-files git:rev-parse git:check-ignore
        """,
    "prepare": "cd pushd popd source . export unset set echo true",
}
_PURPOSES = {name: purpose for purpose, names in _TOOLS.items() for name in names.split()}

SCRIPT_RUNNERS = frozenset({"npm", "pnpm", "yarn", "bun", "composer"})
_TARGET_RUNNERS = frozenset({"make", "just", "task", "rake", "gradle", "gradlew", "mvn", "mvnw", "sbt", "turbo", "nx"})
_INTERPRETERS = SHELLS | {"python", "py", "node", "ruby", "perl", "php", "pwsh"}

# These start the program that follows them: at once, or after `run` or `exec`.
_WRAPPERS = frozenset({"npx", "bunx", "uvx", "time", "nice", "env", "timeout", "cross-env", "xvfb-run", "nyc", "c8"})
_ENVIRONMENTS = frozenset({"uv", "poetry", "pipenv", "pdm", "hatch", "pixi", "conda", "bundle", "coverage"})
_OPTIONS_WITH_VALUES = {
    "uv": "--with --group --extra --python -p --package --project --directory --env-file",
    "uvx": "--with --from --python -p",
    "conda": "-n --name",
    "pixi": "-e",
    "env": "-u -C",
    "npx": "-p --package",
    "python": "-W -X",
    "node": "-r --require --import --loader",
    "git": "-C -c",
    "bash": "-o -eo -euo",
    "npm": "-w --workspace --prefix",
    "pnpm": "-C --dir -F --filter",
    "yarn": "--cwd workspace",
    "make": "-C -f",
}
"""The options whose values could be taken for the program, the subcommand or the script that follows them."""

# The words in the name of a script or a target that say what it is for.
_TEST_WORDS = frozenset({"test", "tests", "runtests", "spec", "e2e", "check", "checks", "verify", "ci", "all"})
_BUILD_WORDS = frozenset({"build", "compile", "package", "assemble"})
_LINT_WORDS = frozenset({"lint", "typecheck", "type", "types", "format", "fmt"})
_ENDLESS_WORDS = frozenset({"watch", "serve", "server", "runserver", "dev", "start", "preview"})
_OTHER_WORDS = _ENDLESS_WORDS | {"debug", "ui", "open", "deploy", "publish", "fix", "list"}
_SERVERS = frozenset({"uvicorn", "gunicorn", "nodemon", "flask", "streamlit", "storybook", "bootRun", "up"})

_NO_VERDICT = (
    r"-h|-help|-list|--(?:help|version|co|collect-only|list[\w-]*|fixtures|markers|dry-run|(?:show|print)-?[cC]onfig"
    r"|watch(?:All|-all)?|looponfail|continuous|ui|interactive)"
)
"""With one of these options a tool lists, explains or waits, so its status says nothing about the code."""
_ASKS_FOR_OUTPUT = (
    r"-[xq]*[sv][svxq]*|-[nNVX]|-VV|-r[a-zA-Z]*[AP][a-zA-Z]*|-json|-bench|-test\.v|V|VERBOSE|DEBUG|log_cli"
    r"|--(?:verbos(?:e|ity)|debug|info|no-?capture|show-output|capture|showlocals|full-trace|durations|diff|json|format"
    r"|reporters?|cov(?:erage|-report)?|log-cli-level|pdb|trace|stacktrace)"
)
"""Options with which someone wants to read more of a tool's output than its failures."""
_LONGEST_LINE = 4000
"""Characters. A longer line holds a script or data, and splitting it would hold up an agent's hook."""


class Tool(namedtuple("Tool", "launcher name arguments")):
    """The program that does a command's work."""

    launcher: tuple[str, ...]
    """The words up to and including the program's: `CI=1 uv run pytest`."""
    name: str
    """Without its folder, version or `.exe`: `python` for `.venv/bin/python3.12`. It is "" if nothing is started."""
    arguments: tuple[str, ...]

    @property
    def operands(self) -> list[str]:
        """The arguments that are no options or assignments, such as a subcommand, a script or targets."""
        takes_value = _OPTIONS_WITH_VALUES.get(self.name, "").split()
        pairs = zip(("", *self.arguments), self.arguments, strict=False)
        return [word for before, word in pairs if not (_is_option(word) or {before, word} & set(takes_value))]


def tool_of(command: ShellCommand) -> Tool:
    """Looks past variables, `timeout 60`, `uv run`, `python -m` and the like. Of `python x.py` the tool is `x.py`."""
    words = command.words
    start = next((place for place, word in enumerate(words) if not re.match(r"\w+=", word)), len(words))
    while start < len(words):
        name = re.sub(r"(?i)\.(?:exe|cmd|bat)$", "", posixpath.basename(words[start]) or words[start])
        name = re.sub(r"(?<=^python)[\d.]+$|(?<=.)@[\w.]+$", "", name)
        tool = Tool(words[: start + 1], name, words[start + 1 :])
        if (started := _started_by(tool)) is None:
            return tool
        start += 1 + started
    return Tool(words, "", ())


def _started_by(tool: Tool) -> int | None:
    """Which of the arguments names the program that this one only starts."""
    first, second = [*tool.operands, "", ""][:2]
    if tool.name in _INTERPRETERS:
        # These options bring their own code, and `node --test` is itself the runner.
        options = tool.arguments[: tool.arguments.index(first)] if first else ()
        inline = {"-c"} if tool.name in SHELLS else {"-c", "-e", "--test"}
        program = first if inline.isdisjoint(options) else ""
    elif tool.name in _WRAPPERS:
        program = first
    elif tool.name in _ENVIRONMENTS:
        program = second if first in ("run", "exec") else ""
    elif tool.name in SCRIPT_RUNNERS and first in ("exec", "dlx", "x"):
        program = second
    elif tool.name in ("pnpm", "yarn") and _names_a_checker(first):
        program = first
    elif tool.name in ("docker", "podman", "docker-compose") and {"run", "exec"} & {first, second}:
        # What follows `run` are options, an image and the command, and only a known name tells them apart.
        program = next((word for word in tool.operands[2:] if _names_a_checker(word) or word == "make"), "")
    else:
        program = ""
    return tool.arguments.index(program) if program else None


def _names_a_checker(word: str) -> bool:
    return any(name.partition(":")[0] == word for name in (_TOOLS["test"] + _TOOLS["build"] + _TOOLS["lint"]).split())


def _is_option(word: str) -> bool:
    """A number counts too, as the value of the option before it or as the time of `timeout 60s`."""
    return word.startswith(("-", "+")) or "=" in word or bool(re.fullmatch(r"[\d.]*\d[smh]?", word))


def purpose_of(command: ShellCommand) -> Purpose:
    tool = tool_of(command)
    if not tool.name:
        return "prepare"
    spellings = (tool.name, *(f"{tool.name}:{word}" for word in (*tool.operands[:1], *tool.arguments[:1])))
    known = next((_PURPOSES[spelling] for spelling in spellings if spelling in _PURPOSES), None)
    if known in ("look", "prepare") and not tool.launcher[-1].startswith("./"):
        return "other" if _writes(command, tool) else known
    is_dry_run = "-n" in tool.arguments and tool.name in ("make", "just", "rake", "go", "ninja")
    if is_dry_run or _has_option(tool, _NO_VERDICT):
        return "other"
    if known in ("test", "build", "lint"):
        return "other" if _OTHER_WORDS.intersection(tool.operands[:1]) else known
    if tool.name in SCRIPT_RUNNERS:
        # `npm ci` installs, while `npm run ci` runs a script.
        scripts = tool.operands[1:] if tool.operands[:1] in (["run"], ["run-script"], ["ci"]) else tool.operands
        return _purpose_by_names(scripts[:1])
    if tool.name in _TARGET_RUNNERS:
        return _purpose_by_names(tool.operands or ["all" if tool.name == "make" else ""])
    is_own_script = "." in tool.name or not (posixpath.isabs(tool.launcher[-1]) or tool.launcher[-1] == tool.name)
    return _purpose_by_names([tool.name]) if is_own_script else "other"


def _writes(command: ShellCommand, tool: Tool) -> bool:
    """Whether a tool that usually only shows something is told to change a file."""
    options = {"sed": r"-[a-zA-Z]*i.*|--in-place", "find": "-delete|-exec(?:dir)?", "fd": "-[xX]|--exec", "sort": "-o"}
    targets = {target for operator, target in command.redirections if ">" in operator} - {"1", "2", "/dev/null"}
    return bool(targets) or (tool.name in options and _has_option(tool, options[tool.name]))


def _purpose_by_names(names: Sequence[str]) -> Purpose:
    """Judges scripts and targets by the words in their names: `test:unit`, `run_tests.sh` or `integrationTest`."""
    words = {word.lower() for name in names for word in re.findall(r"[A-Z]?[a-z\d]+", name)}
    if words & _OTHER_WORDS:
        return "other"
    if words & (_TEST_WORDS - {"check"}):
        return "test"
    if words & _BUILD_WORDS:
        return "build"
    if words & _LINT_WORDS:
        return "lint"
    return "test" if "check" in words else "other"


def _has_option(tool: Tool, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word.partition("=")[0]) and not word.endswith("=false") for word in tool.arguments)


def is_check(line: str) -> bool:
    """Whether the line does nothing but test, build or lint, and its status is that of those tools.

    So only `&&` may follow a check: `pytest | tail` and `pytest || true` succeed whatever the tests do.
    """
    has_checked = False
    for command in split(line) if len(line) <= _LONGEST_LINE else ():
        purpose = purpose_of(command)
        if purpose in ("look", "other") or (has_checked and command.after != "&&"):
            return False
        has_checked = has_checked or purpose != "prepare"
    return has_checked


def asks_for_output(line: str) -> bool:
    """Whether an option such as `-s`, `-v` or `--durations` shows that more than the failures is wanted."""
    # An option may also be passed on in a variable, as in `PYTEST_ADDOPTS="-x -s"` or `make test ARGS=-v`.
    parts = (part for command in split(line) for word in command.words for part in re.split(r"[= ](?!false)", word))
    return any(re.fullmatch(f"{_ASKS_FOR_OUTPUT}|{_NO_VERDICT}|list", part) for part in parts)


def only_looks(line: str) -> bool:
    """Whether the line only shows or compares files. Its status then answers a question, and "no" is not a fault."""
    commands = split(line) if len(line) <= _LONGEST_LINE else []
    return bool(commands) and all(purpose_of(command) in ("look", "prepare") for command in commands)


def never_ends(line: str) -> bool:
    """Whether the line starts a server or a watcher, which runs until someone stops it."""
    for command in split(line):
        tool = tool_of(command)
        names = {word for name in (tool.name, *tool.operands[:2]) for word in re.split(r"[:_.-]", name)}
        watches = "-[fF]" if tool.name == "tail" else r"--watch(?:All)?|--follow|--looponfail|--continuous"
        if (names & (_SERVERS | _ENDLESS_WORDS) and purpose_of(command) == "other") or _has_option(tool, watches):
            return True
    return False
