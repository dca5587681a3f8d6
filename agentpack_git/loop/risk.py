"""Risk review of the real diff. It goes by names and patterns: it catches the usual shortcuts, and proves nothing."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from agentpack_git import config
from agentpack_git.git.changes import between
from agentpack_git.git.objects import read_blob
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import Snapshot
from agentpack_git.git.trees import EMPTY_TREE, entries
from agentpack_git.index import kinds
from agentpack_git.index.ignore import matcher
from agentpack_git.loop import journals, risk_tests
from agentpack_git.loop.journals import Journal
from agentpack_git.redact import is_credential_file, redact
from agentpack_git.shell import commands, tools
from agentpack_git.store.records.loop import Risk, RiskFinding
from agentpack_git.store.state import parse_object
from agentpack_git.text import decode, is_binary, one_line, split_lines

HIGH, MEDIUM = "high", "medium"
CHECK_SETTINGS = "check_settings"

_MOST_BYTES = 2 << 20
"""A larger file is data rather than code, so its text is not reviewed."""
_LARGE_DELETION, _MANY_FILES = 100, 10
"""From this many deleted lines of one file, or this many deleted files, a deletion is flagged."""
_PLACES = {
    "ci": (
        "changes continuous integration",
        r"^(?:\.github/(?:workflows|actions)|\.circleci|\.buildkite|\.?ci|\.husky)/"
        r"|(?:^|/)(?:\.gitlab-ci|\.travis|\.drone|azure-pipelines|bitbucket-pipelines|\.?appveyor)\.ya?ml$|Jenkinsfile$",
    ),
    "dependency": (
        "changes dependencies or the build",
        r"(?:^|/)(?:(?:requirements|constraints)[^/]*\.(?:txt|in)|requirements/[^/]+|pyproject\.toml|setup\.(?:py|cfg)"
        r"|Pipfile|environment\.ya?ml|package\.json|go\.mod|Cargo\.toml|Gemfile|[^/]+\.(?:gemspec|csproj)|composer\.json"
        r"|pom\.xml|build\.gradle(?:\.kts)?|Package\.swift|Podfile|mix\.exs|pubspec\.yaml|\.gitmodules)$",
    ),
    "migration": (
        "changes a database migration",
        r"(?i)(?:^|/)(?:migrations?|migrate|alembic)/|(?:^|/)schema\.(?:sql|rb|prisma)$",
    ),
    "auth": (
        "changes authentication or permissions",
        r"(?:(?<![A-Za-z])(?:o?auth[nz2]?|authenticat\w*?|authori[sz]\w*?|login|passwords?|permissions?|security|jwt|rbac|acl|sso)"
        r"|O?Auth|Authenticat\w*?|Authori[sz]\w*?|Login|Password|Permissions?|Security)(?![a-z])|CODEOWNERS$",
    ),
}


@dataclass(frozen=True)
class _FileText:
    """Both sides of a changed file: their blobs, and their texts."""

    path: str
    was: str
    blob: str
    old: str
    new: str

    @cached_property
    def added(self) -> Counter[str]:
        return Counter(split_lines(self.new)) - Counter(split_lines(self.old))

    @cached_property
    def removed(self) -> Counter[str]:
        return Counter(split_lines(self.old)) - Counter(split_lines(self.new))


def review(
    repo: Repo, old: str, new: str, paths: Collection[str], checks: Sequence[str], packed: Collection[str] = ()
) -> list[RiskFinding]:
    """Review `paths` between two trees. `packed` are the files that the task was expected to be about."""
    changes = _read(repo, old, new, paths)
    tests = [(risk_tests.read(c.path, c.old), risk_tests.read(c.path, c.new)) for c in changes]
    found = [
        (MEDIUM if code == "assertions_changed" else HIGH, code, path, said)
        for path, code, said in risk_tests.weakened(tests)
    ]
    added = {line for change in changes for line in change.added}
    removed = {line for change in changes for line in change.removed}
    moved = {change.was for change in changes} & {change.blob for change in changes} - {""}
    is_exempt = matcher(config.unmasked(repo))
    for change, (before, _) in zip(changes, tests, strict=True):
        if _changes_checks(change.path, change.old, change.new, checks, holds_tests=bool(before.tests)):
            found.append((HIGH, CHECK_SETTINGS, change.path, "changes the checks' own settings"))
        if change.blob not in moved:
            found += [
                (HIGH, code, change.path, said) for code, said in _dangers(change, removed, is_exempt(change.path))
            ]
        found += [(MEDIUM, code, change.path, said) for code, said in _cautions(change, added, packed)]
    found += _many_deletions(changes, moved)
    blobs = {change.path: change.blob for change in changes}
    return [RiskFinding(level, code, path, one_line(redact(said)), blobs[path]) for level, code, path, said in found]


def of_loop(repo: Repo, journal: Journal, tree: str) -> list[RiskFinding]:
    """Review the loop's changes as they stand in `tree`, against the work tree as it was before the loop."""
    steps = journal.kept
    first = journals.find_snapshot(repo, steps[0].before) if journal.paths else None
    found = review(repo, first.tree, tree, journal.paths, journal.checks, journal.packed) if first else []
    found += _discarded(repo, first, tree, journal.paths) if first else ()
    return found + [flag for step in steps for flag in step.flags] + weakened_settings(journal)


def weakened_settings(journal: Journal) -> list[RiskFinding]:
    return [RiskFinding(HIGH, CHECK_SETTINGS, "", journal.weakened)] if journal.weakened else []


def assess(findings: Iterable[RiskFinding]) -> Risk:
    """Each finding once, the worst first."""
    unique = {(f.level, f.path, f.code, "" if f.path else f.message): f for f in findings}
    ordered = tuple(unique[key] for key in sorted(unique))
    return Risk(ordered[0].level if ordered else "low", ordered)


def _read(repo: Repo, old: str, new: str, paths: Collection[str]) -> list[_FileText]:
    edits = [edit for edit in between(repo, old, new, links=True) if edit.path in paths and edit.old != edit.new]
    return [_FileText(edit.path, edit.old, edit.new, _text(repo, edit.old), _text(repo, edit.new)) for edit in edits]


def _discarded(repo: Repo, first: Snapshot, tree: str, paths: Collection[str]) -> Iterator[RiskFinding]:
    """Uncommitted work that is gone, as after a runner's `git stash`, `git reset --hard` or `git clean`."""
    committed, was, now = (entries(repo, side) for side in (first.head or EMPTY_TREE, first.tree, tree))
    held = set(now.values())  # A file that was moved is not lost.
    for path in paths:
        if path in was and was[path] != now.get(path) == committed.get(path) and was[path] not in held:
            yield RiskFinding(
                MEDIUM, "work_discarded", path, "lost uncommitted work, which `loop-rollback` brings back"
            )


def _many_deletions(changes: Sequence[_FileText], moved: Collection[str]) -> Iterator[tuple[str, str, str, str]]:
    deleted = [change.path for change in changes if not change.blob and change.was not in moved]
    if len(deleted) >= _MANY_FILES:
        yield MEDIUM, "large_deletion", deleted[0], f"is one of {len(deleted)} deleted files"


def _dangers(change: _FileText, removed: Collection[str], unmasked: bool) -> Iterator[tuple[str, str]]:
    lines = [(number, line) for number, line in enumerate(split_lines(change.new), 1) if line in change.added]
    if markers := [number for number, line in lines if re.match(r"(?:<{7}|>{7})(?: |$)", line)]:
        yield "conflict_markers", f"has conflict markers at line {markers[0]}"
    if change.blob and not change.was and is_credential_file(change.path):
        yield "secret", "is a file for secrets"
    elif not unmasked and kinds.by_path(change.path) not in (kinds.LOCK, kinds.MINIFIED):
        masked = redact("\n".join(line for _, line in lines)).split("\n")
        pairs = zip(lines, masked, strict=False)
        if secrets := [number for (number, line), shown in pairs if line != shown and line not in removed]:
            yield "secret", f"adds what looks like a secret at line {secrets[0]}"


def _cautions(change: _FileText, added: Collection[str], packed: Collection[str]) -> Iterator[tuple[str, str]]:
    path, kind = change.path, kinds.by_path(change.path)
    for code, (said, pattern) in _PLACES.items():
        if (code == "dependency" and kind == kinds.LOCK) or (
            kind not in (kinds.TEST, kinds.CHANGELOG) and re.search(pattern, path)
        ):
            yield code, said
    gone = sum(count for line, count in change.removed.items() if line not in added)
    if kind not in kinds.LAST and min(gone, change.removed.total() - change.added.total()) >= _LARGE_DELETION:
        yield "large_deletion", f"deletes {change.removed.total()} lines"
    if path.endswith(".gitignore") and any(line.strip()[:1] not in ("", "#") for line in change.removed):
        yield "ignore_rules", "stops ignoring files, which `git add -A` would now commit"
    if packed and path not in packed and kind not in (kinds.TEST, kinds.CHANGELOG, kinds.LOCK):
        folder = posixpath.dirname(path)
        # Every project has many unrelated files at its root.
        if (change.was and not folder) or folder not in map(posixpath.dirname, packed):
            yield "far_from_pack", "is far from the files of the task's pack"


def _text(repo: Repo, blob: str) -> str:
    data = read_blob(repo, blob, _MOST_BYTES) if blob else None
    return "" if not data or is_binary(data) else decode(data)


_SETTINGS_FILE = re.compile(
    r"(?:^|/)(?:\.?pytest\.(?:ini|toml)|tox\.(?:ini|toml)|noxfile\.py|\.coveragerc|\.?mypy\.ini|\.?ruff\.toml|\.flake8"
    r"|\.?pylintrc|pyrightconfig\.json|(?:jest|vitest|karma|playwright|cypress|eslint|ava)\.(?:config|conf|workspace)\.\w+"
    r"|\.mocharc\S*|\.eslint(?:rc\S*|ignore)|\.nycrc\S*|phpunit\.xml\S*|\.rspec|\.rubocop\.yml|\.golangci\.\w+"
    r"|\.?clippy\.toml|nextest\.toml|(?:site|user)customize\.py)$"
    r"|^(?:pytest\.py|unittest\.py)$"
)
_SETTINGS_SECTION = re.compile(
    r"\[+(?:tool[.:])?(?:pytest|coverage|mypy|ruff|pyright|pylint|flake8|tox|nox|lints|test)\b"
)
_PYTEST_HOOK = re.compile(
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
_SCRIPT = re.compile(r"(?i)check|verif|valid|test|lint|(?:^|[/._-])(?:ci|run|scripts?|tools|gate)[/._-]")


def _changes_checks(path: str, old: str, new: str, checks: Sequence[str], *, holds_tests: bool) -> bool:
    name = posixpath.basename(path)
    if path.lower() in config.FILES:  # A first one only adds checks, unless it turns them off.
        return bool(old) or "push" in new.lower()
    if _SETTINGS_FILE.search(path):
        return True
    if name in ("pyproject.toml", "setup.cfg", "Cargo.toml"):
        return _sections(old) != _sections(new)
    if name in ("package.json", "composer.json"):
        return _scripts(old, checks) != _scripts(new, checks)
    if name == "conftest.py":
        return any(_PYTEST_HOOK.search(line) for line in set(old.split("\n")) ^ set(new.split("\n")))
    return bool(old) and not holds_tests and any(_runs(command, path) for command in checks)


def _runs(command: str, path: str) -> bool:
    """Whether a check runs this file as its script. A file that it only reads or tests is part of the work."""
    for part in commands.split(command):
        tool = tools.tool_of(part)
        if any(posixpath.basename(path) in _BUILD_FILES.get(word, ()) for word in part.words):
            return True
        # The script may also be the operand of a runtime, as in `bun check.ts`.
        for word in (*tool.launcher, *(tool.operands[:2] if tool.name in ("bun", "deno") else ())):
            if f"/{commands.joined(part.folder, word)}".endswith(f"/{path}") and _SCRIPT.search(path):
                return True
    return False


def _sections(text: str) -> list[str]:
    lines, inside = [], False
    for line in map(str.strip, text.split("\n")):
        if re.fullmatch(r"\[+[\w.:\"' *-]+\]+(?: *#.*)?", line):
            inside = bool(_SETTINGS_SECTION.match(line))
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
