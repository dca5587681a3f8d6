"""Checking an install. No check repairs anything or uses the network, and each fault comes with its fix."""

import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec

from agentpack_git import __version__, config, system, tokens
from agentpack_git.agents.inserts import HOOKS, UneditableError, jsonc
from agentpack_git.agents.inserts.servers import COMMAND, ServerEntry, command_of
from agentpack_git.agents.table import AGENTS
from agentpack_git.checks.configured import set_trust
from agentpack_git.code.outline.languages import PARSED
from agentpack_git.errors import AgentpackError, GitError, SettingsError
from agentpack_git.files import is_writable
from agentpack_git.git import hooks, notes
from agentpack_git.git.repo import Repo, discover, version
from agentpack_git.git_hooks import log
from agentpack_git.install import man_page, shims, watch, wiring
from agentpack_git.install.agent_files import InsertState, Project, agents_set_up
from agentpack_git.memory import ledger
from agentpack_git.store import places, queue
from agentpack_git.store.state import FOLDER, State
from agentpack_git.store.switch import hooks_are_off
from agentpack_git.text import quote_path, shell_word
from agentpack_git.tokens import vocabulary

OK, WARNING, FAULT = "ok", "warning", "fault"
_INIT = "run `git agentpack init`"

_SCRIPT = "git-agentpack"
_ADD_TO_PATH = f"add the folder that holds {_SCRIPT} to PATH, or run `uv tool update-shell` if uv installed it"

_LEAST_GIT = (2, 31)
_LIBRARIES = ("editorconfig", "mcp", "pathspec", "pygit2", "tiktoken", "unidiff", "yaml")

_STALE_LOCK_SECONDS = 60
"""A writer holds the lock of a ref for milliseconds, so one of this age was left by a crash."""


@dataclass(frozen=True)
class Finding:
    status: str
    """ok; warning, where things work but could be better; or fault, where something does not work."""
    message: str
    fix: str = ""
    details: tuple[str, ...] = ()
    name: str = ""
    """The name of the check that found it."""


@dataclass(frozen=True)
class Diagnosis:
    ok: bool
    """Whether no check found a fault."""
    checks: tuple[Finding, ...]


def diagnose(cwd: str | os.PathLike[str] | None = None) -> Diagnosis:
    """Run every check. Outside a repository, only those of the install itself can run."""
    general = {"git": _git, "install": _install, "manual": _manual, "tokenizer": _tokenizer, "grammars": _grammars}
    found = [finding for name, check in general.items() for finding in _run(name, check)]
    try:
        repo = discover(cwd)
    except AgentpackError as error:
        found.append(Finding(FAULT, error.message, error.hint, name="repository"))
    else:
        local = {"repository": _work_tree, "hooks": _hooks, "notes": _notes, "settings": _settings}
        local |= {"trust": _trust, "agents": _agents}
        found += [finding for name, check in local.items() for finding in _run(name, partial(check, repo))]
    return Diagnosis(all(finding.status != FAULT for finding in found), tuple(found))


def _run(name: str, check: Callable[[], Iterable[Finding]]) -> list[Finding]:
    """A check that cannot finish has found a fault, and the others still run."""
    found = []
    try:
        for finding in check():
            found.append(finding)
    except AgentpackError as error:
        found.append(Finding(FAULT, error.message, error.hint))
    except ImportError as error:
        found.append(Finding(FAULT, str(error), shims.REINSTALL))
    except OSError as error:
        found.append(Finding(FAULT, str(error), "check that path and its permissions"))
    return [replace(finding, name=name) for finding in found]


def _git() -> Iterator[Finding]:
    try:
        release = version()
    except GitError:
        release = ()
    said = f"git version {'.'.join(map(str, release))}"
    if release >= _LEAST_GIT:
        yield Finding(OK, said)
    else:
        least = ".".join(map(str, _LEAST_GIT))
        yield Finding(FAULT, f"{said} is too old" if release else "git does not run", f"install git {least} or later")


def _install() -> Iterator[Finding]:
    if missing := [name for name in _LIBRARIES if not find_spec(name)]:
        yield Finding(FAULT, f"these Python packages are missing: {', '.join(missing)}", shims.REINSTALL)
    elif old := list(_too_old()):
        yield Finding(FAULT, f"these Python packages are too old: {', '.join(old)}", shims.REINSTALL)
    elif script := shutil.which(_SCRIPT):
        yield Finding(OK, f"git agentpack {__version__}, at {script}")
    else:
        yield Finding(WARNING, f"{_SCRIPT} is not on PATH, so git cannot find it", _ADD_TO_PATH)


def _too_old() -> Iterator[str]:
    """The packages that are older than we need, as after another install into the same environment."""
    from importlib import metadata

    def numbers(release: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", release)]

    with suppress(metadata.PackageNotFoundError):
        for requirement in metadata.requires("agentpack-git") or ():
            found = re.fullmatch(r"([\w.-]+)[^;]*>=([\d.]+)[^;]*", requirement)
            if found and numbers(installed := metadata.version(found[1])) < numbers(found[2]):
                yield f"{found[1]} {installed} (at least {found[2]} is needed)"


def _manual() -> Iterator[Finding]:
    if system.IS_WINDOWS:
        yield Finding(OK, "`git agentpack -h` shows the help; for `--help`, Git for Windows opens only its own pages")
        return
    if os.path.isfile(found := _first_line("man", "-w", _SCRIPT)):
        yield Finding(OK, f"`git agentpack --help` shows {found}")
        return
    if not shutil.which("man"):
        fix = "install `man`"
    elif man_page.missing_link():
        fix = _INIT
    elif page := man_page.installed():
        fix = f'add `export MANPATH={shlex.quote(str(page.parents[1]))}:"$MANPATH"` to your shell\'s profile'
    else:
        fix = "install the wheel, which brings it"
    yield Finding(WARNING, "`git agentpack --help` cannot find the man page", f"{fix}; `git agentpack -h` needs none")


def _tokenizer() -> Iterator[Finding]:
    if path := tokens.vocabulary_path():
        yield Finding(OK, f"exact counts with {tokens.counter().name}, from {path}")
        return
    found = vocabulary.locate()
    cause = f"{found[0]} is damaged" if found else "the o200k_base vocabulary is not on disk"
    fix = f"{_INIT} with a network and without AGENTPACK_OFFLINE, or set TIKTOKEN_CACHE_DIR to a folder that holds it"
    yield Finding(WARNING, f"tokens are estimated, on the high side: {cause}", fix)


def _grammars() -> Iterator[Finding]:
    from importlib.metadata import version

    from agentpack_git.code.outline.parsing import parse

    release = version("tree-sitter-language-pack")
    # Trying a later release would start its download.
    if not release.startswith("0."):
        yield Finding(FAULT, f"tree-sitter-language-pack {release} downloads its grammars at run time", shims.REINSTALL)
    elif missing := [language for language in sorted(PARSED) if parse(language, b"\n") is None]:
        yield Finding(FAULT, f"these grammars do not load: {', '.join(missing)}", shims.REINSTALL)
    else:
        yield Finding(OK, f"all {len(PARSED)} load")


def _first_line(*command: str) -> str:
    """The first line that a command prints, or "" if it fails."""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else system.fsdecode(done.stdout).partition("\n")[0]


def _work_tree(repo: Repo) -> Iterator[Finding]:
    folder = repo.root / FOLDER
    if folder.is_symlink() or (folder.exists() and not folder.is_dir()):
        yield Finding(FAULT, f"{FOLDER} is not a plain folder, so no pack or task is kept", f"run `rm {FOLDER}`")
    elif not is_writable(folder):
        yield Finding(FAULT, f"{FOLDER}/ cannot be written, so no pack or task is kept", "correct its permissions")
    elif not repo.is_writable():
        yield Finding(WARNING, "the git directory is read-only, so notes have to wait", "commit from where it is not")
    else:
        yield Finding(OK, str(repo.root))


def _hooks(repo: Repo) -> Iterator[Finding]:
    if (python := watch.python_of(repo)) is None:
        yield Finding(FAULT, "not installed, so commits teach nothing", _INIT)
    elif not os.access(python, os.X_OK):
        yield Finding(FAULT, f"they run {python}, which is gone", _INIT)
    elif uncalled := wiring.uncalled(repo):
        fix = f"{_INIT}; add `--yes` if the hooks folder is tracked or shared"
        yield Finding(FAULT, f"git does not call ours for {', '.join(uncalled)}", fix)
    elif shims.copies(repo) or not hooks.has_alias(repo):
        yield Finding(WARNING, "they are from another version, or run another Python", _INIT)
    else:
        yield Finding(OK, ", ".join(watch.HOOKS))
    if hooks_are_off():
        yield Finding(WARNING, "AGENTPACK_HOOKS turns them off", "run `unset AGENTPACK_HOOKS`")
    if queued := len(queue.jobs(repo)):
        yield Finding(WARNING, f"jobs in the queue: {queued}", "`git agentpack memory` waits until they are done")
    if failures := tuple(log.recent(State(repo.root))):
        fix = f"see to their cause, then delete {FOLDER}/{places.HOOKS_LOG}"
        yield Finding(WARNING, "recent failures", fix, failures)


def _notes(repo: Repo) -> Iterator[Finding]:
    counts, damaged, sound = [], 0, True
    for topic in ledger.TOPICS:
        ref, tip = ledger.PREFIX + topic, ledger.tip(repo, topic)
        lock = repo.common_dir / f"{ref}.lock"
        if lock.exists() and time.time() - lock.stat().st_mtime > _STALE_LOCK_SECONDS:
            sound = False
            yield Finding(FAULT, f"a stale lock keeps {ref} from being written", f"delete {lock}")
        if tip is None and (repo.object_id(ref) or (repo.common_dir / ref).is_file()):
            sound = False
            command = f"git update-ref -d {shell_word(ref)}"
            fix = f"run `{command}` or delete {repo.common_dir / ref}, then `git agentpack sync`"
            yield Finding(FAULT, f"{ref} does not point at a commit", fix)
        noted = notes.read(repo, tip)
        damaged += sum(ledger.parse(line) is None for lines in noted.values() for line in lines)
        counts.append(f"{len(noted)} with {'facts' if topic == ledger.LESSONS else topic}")
    if sound:
        yield Finding(OK, f"commits: {', '.join(counts)}")
    if damaged:
        fix = f"none is needed; `git log --notes='{ledger.PREFIX}*'` shows them"
        yield Finding(WARNING, f"damaged lines, which are kept and skipped: {damaged}", fix)
    if waiting := sum(len(lines) for topic in ledger.TOPICS for lines in ledger.waiting(repo, topic).values()):
        fix = "run `git agentpack learn` where the git directory can be written"
        yield Finding(WARNING, f"records that wait in {FOLDER}/ to be noted: {waiting}", fix)


def _settings(repo: Repo) -> Iterator[Finding]:
    loaded = config.load(repo)
    for warning in loaded.warnings:
        yield Finding(WARNING, warning, "correct or remove that line")
    if not loaded.warnings:
        yield Finding(OK, f"valid; a pack has at most {loaded.max_tokens:,} tokens")


def _trust(repo: Repo) -> Iterator[Finding]:
    try:
        waiting = tuple(
            map(quote_path, [one.command for one in set_trust(repo, revoke=False, dry_run=True) if not one.trusted])
        )
    except SettingsError:
        yield Finding(WARNING, "not checked, since the settings cannot be read", "correct the settings first")
        return
    if waiting:
        fix = "read them, then run `git agentpack trust`"
        yield Finding(WARNING, f"these commands in {config.FILE} are not trusted, and do not run", fix, waiting)
    else:
        yield Finding(OK, f"no command in {config.FILE} waits for it")


def _agents(repo: Repo) -> Iterator[Finding]:
    project = Project(repo)
    found = agents_set_up(project)
    if not found:
        yield Finding(OK, f"none is set up; `git agentpack init --agent {'|'.join(AGENTS)}` does that")
    for name, inserts in found.items():
        problems = [problem for one in inserts for problem in _problems(project, name, one)]
        problems += _claude_switches(project) if name == "claude" else ()
        held = ", ".join(f"{one.insert.role} in {one.insert.file}" for one in inserts if one.present)
        yield from dict.fromkeys(problems) or [Finding(OK, f"{name}: {held}")]


def _problems(project: Project, name: str, one: InsertState) -> Iterator[Finding]:
    insert, again = one.insert, f"run `git agentpack init --agent {name}`"
    if one.problem:
        yield Finding(FAULT, f"{name}: {insert.file}: {one.problem}", f"correct {insert.file}, then {again}")
    elif not one.present:
        if insert.role != HOOKS:  # The user may have declined that.
            yield Finding(FAULT, f"{name}: {insert.file} lacks the {insert.role}", f"{again}, with `--yes` in a script")
    elif not one.current:
        yield Finding(WARNING, f"{name}: what {insert.file} has of the {insert.role} is out of date", again)
    elif isinstance(insert, ServerEntry) and (entry := insert.registered(project.text(insert.file))):
        command = command_of(entry)
        if command == COMMAND and not shutil.which(_SCRIPT) and not hooks.finds_us(project.repo):
            yield Finding(FAULT, f"{name}: the server cannot start, since {_SCRIPT} is not on PATH", _ADD_TO_PATH)
        elif os.path.isabs(command[0]) and not shutil.which(command[0]):
            yield Finding(FAULT, f"{name}: the server's {command[0]} is gone", f"correct that path in {insert.file}")
        if entry.get("enabled") is False or entry.get("disabled") is True:
            yield Finding(WARNING, f"{name}: the server is switched off", f"switch it on in {insert.file}")


def _claude_switches(project: Project) -> Iterator[Finding]:
    for file in (".claude/settings.json", ".claude/settings.local.json"):
        with suppress(UneditableError):
            settings = jsonc.get(project.text(file)) or {}
            if settings.get("disableAllHooks") is True:
                yield Finding(WARNING, "claude: all hooks are switched off", f"remove `disableAllHooks` from {file}")
            if "agentpack" in str(settings.get("disabledMcpjsonServers")):
                fix = f"take it out of `disabledMcpjsonServers` in {file}"
                yield Finding(WARNING, "claude: the server is switched off", fix)
