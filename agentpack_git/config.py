"""Settings: the defaults, then the team's `agentpack.yml`, then `git config agentpack.*`. Flags come last."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

from agentpack_git.errors import SettingsError, UsageError
from agentpack_git.git import trees
from agentpack_git.git.repo import Repo
from agentpack_git.text import decode, fold, nearest, one_line, shell_word

FILE = "agentpack.yml"
FILES = (FILE, "agentpack.yaml")
MODES = {"lite": 4000, "balanced": 8000, "deep": 24000}


class Settings(NamedTuple):
    max_tokens: int = MODES["balanced"]
    skill_loading: str = "lazy"
    history_window: int = 8
    memory_policy: str = "summary_plus_query"
    verify: tuple[str, ...] = ()
    runner: str = ""
    max_iterations: int = 20
    max_repeated_failures: int = 3
    timeout: int = 600
    pre_push: str = "block"
    daily_tokens: int = 2_000_000
    session_tokens: int = 500_000
    skip_hooks: tuple[str, ...] = ()
    unmasked: tuple[str, ...] = ()
    """The paths in which nothing is masked. Only git config can set them."""
    committed: frozenset[str] = frozenset()
    """The fields whose value came from `agentpack.yml`. Commands among them may run only once trusted."""
    warnings: tuple[str, ...] = ()

    def budget(self, budget: int | None, mode: str | None) -> int:
        if mode is not None and mode not in MODES:
            raise UsageError(f"no mode is named '{one_line(mode, 40)}'", f"use one of {', '.join(MODES)}")
        return budget if budget is not None else MODES[mode] if mode else self.max_tokens


def _number(least: int) -> Callable[[Any], int]:
    def read(value: Any) -> int:
        match = re.fullmatch(r"(\d{1,12}|\d{1,3}(?:[,_ ]\d{3}){1,3})([km]?)", str(value).strip().lower())
        number = int(re.sub(r"\D", "", match[1])) * {"": 1, "k": 1000, "m": 1_000_000}[match[2]] if match else -1
        if number < least:
            raise ValueError(f"a whole number of at least {least}")
        return number

    return read


def _choice(*choices: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        # YAML reads a bare `off` as false.
        word = "off" if value is False else str(value).strip().lower()
        if word not in choices:
            raise ValueError(" or ".join(choices))
        return word

    return read


def _command(value: Any) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise ValueError("a command in quotes")
    return value.strip()


def _commands(value: Any) -> tuple[str, ...]:
    return tuple(filter(None, map(_command, value if isinstance(value, list) else [value])))


def _hook_names(value: Any) -> tuple[str, ...]:
    names = tuple(re.findall(r"\w+", str(value).lower()))
    if not set(names) <= {"prompt", "commands", "edits", "stop", "handoff", "none"}:
        raise ValueError("a list of prompt, commands, edits, stop and handoff")
    return names


# The last part of each key is its field in `Settings`.
KEYS: dict[str, Callable[[Any], Any]] = {
    "context.max_tokens": _number(1),
    "context.skill_loading": _choice("lazy", "eager"),
    "context.history_window": _number(0),
    "context.memory_policy": _choice("summary_plus_query"),
    "verify": _commands,
    "loop.runner": _command,
    "loop.max_iterations": _number(1),
    "loop.max_repeated_failures": _number(1),
    "loop.timeout": _number(1),
    "finish.pre_push": _choice("block", "warn", "off"),
    "quota.daily_tokens": _number(0),
    "quota.session_tokens": _number(0),
    "agents.skip_hooks": _hook_names,
}


_BY_SPELLING = {fold(key): key for key in KEYS}
_SECTIONS = {key.partition(".")[0] for key in KEYS if "." in key}
_MANIFEST_KEY = r"""(?im)^["']?(?:context|verify|loop|finish|quota|(?:provided_)?skills|soul|modes|fast_paths)\b"""


def unmasked(repo: Repo) -> tuple[str, ...]:
    """The paths in which nothing is masked, as gitignore patterns. A committed file cannot set them."""
    return tuple(pattern for _, pattern in repo.config(r"^agentpack\.unmasked$"))


def load(repo: Repo, needed: Collection[str] = KEYS, commit: str | None = None) -> Settings:
    """Read the settings. With `commit`, the team's file is read from that commit and not from the work tree.

    A wrong value is an error for the keys that are `needed`, and only a warning for the others.
    """
    values: dict[str, Any] = {}
    warnings = _misplaced_manifests(repo)

    def take(key: str, value: Any, place: str, hint: str) -> str:
        field = key.rpartition(".")[2]
        try:
            values[field] = KEYS[key](value)
        except ValueError as error:
            problem = f"{place} must be {error}, not '{one_line(str(value), 60)}'"
            if key in needed:
                raise SettingsError(problem, hint) from error
            warnings.append(problem)
        return field

    for spelled, value, place in _from_file(repo, commit):
        if key := _BY_SPELLING.get(fold(spelled)):
            if value is not None:
                take(key, value, f"{place}: {key}", f"correct that line of {FILE}")
        else:
            # This is no error, since a teammate may have a later release that knows the key.
            warnings.append(
                f"{place}: unknown setting '{one_line(spelled, 60)}'{nearest(spelled, [*KEYS, *_SECTIONS])}"
            )
    committed = set(values)

    local: dict[str, list[str]] = {}
    for name, text in repo.config(r"^agentpack\."):
        local.setdefault(name, []).append(text)
    for name, texts in local.items():
        if key := _BY_SPELLING.get(fold(name.removeprefix("agentpack."))):
            given = texts if key == "verify" else texts[-1]
            hint = f"run `git config --unset-all {shell_word(name)}`"
            committed.discard(take(key, given, f"git config {name}", hint))
    exempt = tuple(local.get("agentpack.unmasked", ()))
    return Settings(**values, unmasked=exempt, committed=frozenset(committed), warnings=tuple(warnings))


def _from_file(repo: Repo, commit: str | None) -> Iterator[tuple[str, Any, str]]:
    """Each (dotted key, value, place) in the team's file."""
    listing = trees.top_names(repo, commit) if commit else os.listdir(repo.root)
    names = sorted((name for name in listing if name.lower() in FILES), reverse=True)
    if not names:
        return
    from agentpack_git import yamlfile

    path = repo.root / names[0]
    if commit:
        document = yamlfile.parse(decode(trees.read_file(repo, commit, names[0]) or b""), names[0])
    elif not path.resolve().is_relative_to(repo.root):
        raise SettingsError(f"{names[0]} is a link that leaves the repository", "replace it with a file")
    else:
        document = yamlfile.read(path, names[0])

    def items(value: Any, *keys: str) -> Iterable[tuple[Any, Any]]:
        if not isinstance(value, dict | None):
            what = keys[0] if keys else "the file"
            raise SettingsError(f"{document.place(*keys)}: {what} must hold `key: value` pairs", f"correct {FILE}")
        return (value or {}).items()

    for name, value in items(document.value):
        if fold(str(name)) in _SECTIONS:
            for inner, item in items(value, name):
                yield f"{name}.{inner}", item, document.place(name, inner)
        else:
            yield str(name), value, document.place(name)


def _misplaced_manifests(repo: Repo) -> list[str]:
    """Warnings for a `pack.yml` at the root, which is not read. Other tools use that name too, so its keys decide."""
    found = []
    for name in os.listdir(repo.root):
        path = repo.root / name
        if name.lower() in ("pack.yml", "pack.yaml") and path.is_file() and os.access(path, os.R_OK):
            with path.open("rb") as file:
                text = decode(file.read(1 << 16))
            if re.search(_MANIFEST_KEY, text):
                places = f"put settings in {FILE}, and a skill pack in .agents/packs/NAME/"
                found.append(f"{name} at the root is not read: {places}")
    return found
