"""Telling a shell line that only tests, builds or lints from any other. What is not plainly one is left alone."""

from __future__ import annotations

_TOOLS = frozenset(
    """
    pytest py.test unittest tox nox mypy pyright pylint flake8 jest vitest mocha ava tap jasmine tsc eslint stylelint
    rspec rubocop phpunit phpstan pest ctest ninja prove bats shellcheck staticcheck gotestsum runtests.py
    """.split()  # noqa: SIM905
)
_SUBCOMMANDS = {
    "bazel": "test build",
    "biome": "check lint ci",
    "cargo": "test nextest build check clippy",
    "cmake": "--build",
    "dart": "test analyze",
    "deno": "test lint check",
    "dotnet": "test build",
    "flutter": "test analyze",
    "go": "test build vet",
    "golangci-lint": "run",
    "manage.py": "test",
    "meson": "test compile",
    "mix": "test compile",
    "node": "--test",
    "playwright": "test",
    "pre-commit": "run",
    "rails": "test",
    "ruff": "check",
    "swift": "test build",
    "zig": "test",
}
_SCRIPT_RUNNERS = frozenset({"npm", "pnpm", "yarn", "bun", "composer"})
_TARGET_RUNNERS = frozenset({"make", "just", "rake", "gradle", "gradlew", "mvn", "mvnw", "sbt"})
_WRAPPERS = frozenset({"npx", "bunx", "uvx", "time", "nice", "env", "timeout"})
_ENVIRONMENTS = frozenset({"uv", "poetry", "pipenv", "pdm", "hatch", "pixi", "bundle", "coverage"})
_PROGRAMS = _TOOLS | _SUBCOMMANDS.keys() | _SCRIPT_RUNNERS | _TARGET_RUNNERS

_CHECK_WORDS = frozenset(
    "test tests check lint build all ci typecheck types compile verify package assemble spec clean".split()  # noqa: SIM905
)
_LASTING_WORDS = frozenset({"watch", "serve", "dev", "start", "debug", "ui", "open", "deploy", "publish"})
# These wait for a person or never end, or ask for the very output that a summary would cut.
_UNWANTED_FLAGS = frozenset(
    """
    --watch --watchAll --watch-all -w --looponfail --continuous --pdb --trace --ui --interactive --inspect --inspect-brk
    --debug --help -h --version --collect-only --co --list --listTests --fixtures --dry-run --diff --showConfig
    """.split()  # noqa: SIM905
)
_PREPARATIONS = ("cd", "source", ".", "export")

_PLAIN = r"[\w@%+=:,./~^*?\[\]-]"
_QUOTED = r"""'[^-'\n][^'\n]*'|"[^-"$`\\!\n][^"$`\\!\n]*\""""
_WORD = rf"(?:{_PLAIN}*=)?(?:{_QUOTED})|{_PLAIN}++"
_COMMAND = rf"(?:{_WORD})(?: +(?!2>)(?:{_WORD}))*+"
_LONGEST_LINE = 4000


class CheckLine:
    def __init__(self, preparations: list[str], checks: list[str]) -> None:
        self.preparations = preparations
        """The commands that come first and change the shell itself, such as `cd`."""
        self.checks = checks
        self.text = " && ".join(checks)


def parse(line: str) -> CheckLine | None:
    """The line's commands, if `&&` alone joins them, their words are plain, and all but the preparations are checks."""
    if len(line) > _LONGEST_LINE or _PROGRAMS.isdisjoint(word.rpartition("/")[2] for word in line.split()):
        return None
    import re

    commands, place, line = [], 0, line.strip()
    # `2>&1` sends nothing anywhere else: the agent reads both streams.
    next_command = re.compile(rf"({_COMMAND})(?: +2>&1)?(?: *&& *(?!$)|$)")
    while found := next_command.match(line, place):
        commands.append(found[1])
        place = found.end()
    if place < len(line):
        return None
    preparations = []
    while commands and commands[0].split()[0] in _PREPARATIONS:
        preparations.append(commands.pop(0))
    if commands and all(_is_check(re.findall(_WORD, command)) for command in commands):
        return CheckLine(preparations, commands)
    return None


def status_mark(line: str) -> str:
    """What a rewritten line prints before its status. Each has its own, so a nested run's cannot pass for it."""
    from zlib import crc32

    return f"agentpack-status-{crc32(line.encode(errors='replace')):08x}:"


def _is_check(words: list[str]) -> bool:
    if any(word.partition("=")[0] in _UNWANTED_FLAGS and not word.endswith("=false") for word in words):
        return False
    words = _unwrapped(words)
    if not words:
        return False
    program, arguments = words[0].rpartition("/")[2], words[1:]
    names = [word for word in arguments if word[0] not in "-+" and "=" not in word and not word.isdecimal()]
    if program in _TOOLS:
        return _LASTING_WORDS.isdisjoint(names[:1])
    if program in _SUBCOMMANDS:
        return not set(_SUBCOMMANDS[program].split()).isdisjoint((*arguments[:1], *names[:1]))
    if program in _SCRIPT_RUNNERS:
        script = names[1:] if names[:1] in (["run"], ["exec"]) else names
        if names[:1] == ["ci"] or not script:  # `npm ci` installs.
            return False
        return _names_check(script[0]) or (script[0] in _PROGRAMS and _is_check(words[words.index(script[0], 1) :]))
    if program in _TARGET_RUNNERS:
        return _are_check_targets(names) or (program == "make" and not names)
    return False


def _unwrapped(words: list[str]) -> list[str]:
    """From the program that does the work on: past variables, `timeout 60`, `uv run`, `python -m` and their like."""
    for place, word in enumerate(words):
        name = word.rpartition("/")[2]
        is_option = word[0] == "-" or word[0].isdecimal() or "=" in word
        is_wrapper = name in _WRAPPERS or name in _ENVIRONMENTS or name.rstrip("0123456789.") == "python"
        if not (is_option or is_wrapper or (place and word in ("run", "exec"))):
            return words[place:]
    return []


def _are_check_targets(names: list[str]) -> bool:
    """The other names may be the values of options."""
    return any(map(_names_check, names)) and all(_LASTING_WORDS.isdisjoint(_parts(name)) for name in names)


def _names_check(name: str) -> bool:
    return not _CHECK_WORDS.isdisjoint(_parts(name)) and _LASTING_WORDS.isdisjoint(_parts(name))


def _parts(name: str) -> list[str]:
    """Of `test:unit`, `type-check` or `integrationTest`."""
    spaced = "".join(f" {letter}" if letter.isupper() else letter if letter.isalnum() else " " for letter in name)
    return spaced.lower().split()
