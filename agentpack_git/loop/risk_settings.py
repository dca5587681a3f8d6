"""Did a change touch what decides whether the checks pass: their scripts, their settings or their hooks?"""

import posixpath
import re
from collections.abc import Sequence

from agentpack_git import config
from agentpack_git.store.state import parse_object

_WHOLE = re.compile(
    r"(?:^|/)(?:\.?pytest\.(?:ini|toml)|tox\.(?:ini|toml)|noxfile\.py|\.coveragerc|\.?mypy\.ini|\.?ruff\.toml|\.flake8"
    r"|\.?pylintrc|pyrightconfig\.json|(?:jest|vitest|karma|playwright|cypress|eslint|ava)\.(?:config|conf|workspace)\.\w+"
    r"|\.mocharc\S*|\.eslint(?:rc\S*|ignore)|\.nycrc\S*|phpunit\.xml\S*|\.rspec|\.rubocop\.yml|\.golangci\.\w+"
    r"|\.?clippy\.toml|nextest\.toml|(?:site|user)customize\.py)$"
    r"|^(?:pytest\.py|unittest\.py)$"
)
_SECTION = re.compile(r"\[+(?:tool[.:])?(?:pytest|coverage|mypy|ruff|pyright|pylint|flake8|tox|nox|lints|test)\b")
_HOOK = re.compile(
    r"pytest_(?:collect|ignore|runtest|pyfunc|sessionfinish|report|configure|cmdline)|collect_ignore|exitstatus"
    r"|\b(?:skip|xfail|_?exit|autouse|outcome|deselect\w*)\b|sys\.modules|monkeypatch|mock"
)
_BUILD_FILES = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile"),
    "rake": ("Rakefile",),
    "task": ("Taskfile.yml",),
    "pre-commit": (".pre-commit-config.yaml",),
    "tsc": ("tsconfig.json",),
}
_INTERPRETER = re.compile(r"(?:ba|z|da)?sh|python[\d.]*|node|ruby|perl|php|deno|bun|pwsh|-\w")
_SCRIPT = re.compile(r"(?i)check|verif|valid|test|lint|(?:^|[/._-])(?:ci|run|scripts?|tools|gate)[/._-]")


def changed(path: str, old: str, new: str, checks: Sequence[str], *, holds_tests: bool) -> bool:
    name = posixpath.basename(path)
    if path.lower() in config.FILES:  # A first one only adds checks, unless it turns them off.
        return bool(old) or "push" in new.lower()
    if _WHOLE.search(path):
        return True
    if name in ("pyproject.toml", "setup.cfg", "Cargo.toml"):
        return _sections(old) != _sections(new)
    if name in ("package.json", "composer.json"):
        return _scripts(old, checks) != _scripts(new, checks)
    if name == "conftest.py":
        return any(_HOOK.search(line) for line in set(old.split("\n")) ^ set(new.split("\n")))
    return bool(old) and not holds_tests and any(_runs(command, path) for command in checks)


def _runs(command: str, path: str) -> bool:
    """Whether a check runs this file. One that it merely reads, or the program under test, is the work itself."""
    for part in re.split(r"[;&|()\n]+", command):
        words = [word.strip("'\"") for word in part.split() if not re.match(r"\w+=", word)]
        for place, word in enumerate(words):
            if posixpath.basename(path) in _BUILD_FILES.get(word, ()):
                return True
            is_run = place == 0 or all(_INTERPRETER.fullmatch(posixpath.basename(word)) for word in words[:place][-2:])
            if is_run and f"/{posixpath.normpath(word)}".endswith(f"/{path}") and _SCRIPT.search(path):
                return True
    return False


def _sections(text: str) -> list[str]:
    lines, inside = [], False
    for line in map(str.strip, text.split("\n")):
        if re.fullmatch(r"\[+[\w.:\"' *-]+\]+(?: *#.*)?", line):
            inside = bool(_SECTION.match(line))
        if inside and line and not line.startswith("#"):
            lines.append(line)
    return lines


def _scripts(text: str, checks: Sequence[str]) -> dict[str, object]:
    manifest = parse_object(text) or {}
    scripts = manifest.get("scripts")
    named = {word for command in checks for word in command.split()}
    listed = scripts.items() if isinstance(scripts, dict) else ()
    found = {f"script {name}": line for name, line in listed if name in named or re.search("test|lint|check", name)}
    return found | {key: manifest.get(key) for key in ("jest", "mocha", "ava", "nyc", "eslintConfig")}
