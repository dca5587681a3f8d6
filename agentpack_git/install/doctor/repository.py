"""The checks of a repository's hooks, notes, settings and trust."""

import os
import time
from collections.abc import Callable, Iterator, Sequence

from agentpack_git import config
from agentpack_git.errors import SettingsError
from agentpack_git.files import is_writable
from agentpack_git.git import notes as git_notes
from agentpack_git.git.repo import Repo
from agentpack_git.install import wiring
from agentpack_git.install.doctor.finding import FAULT, INIT, OK, WARNING, Finding
from agentpack_git.memory import ledger
from agentpack_git.store import places
from agentpack_git.store.state import FOLDER, State
from agentpack_git.store.switch import hooks_are_off
from agentpack_git.text import quote_path

_STALE_LOCK_SECONDS = 60


def work_tree(repo: Repo) -> Iterator[Finding]:
    folder = repo.root / FOLDER
    if folder.is_symlink() or (folder.exists() and not folder.is_dir()):
        yield Finding(FAULT, f"{FOLDER} is not a plain folder, so no pack or task is kept", f"run `rm {FOLDER}`")
    elif not is_writable(folder):
        yield Finding(FAULT, f"{FOLDER}/ cannot be written, so no pack or task is kept", "correct its permissions")
    elif not places.can_write_git(repo):
        yield Finding(WARNING, "the git directory is read-only, so notes have to wait", "commit from where it is not")
    else:
        yield Finding(OK, str(repo.root))


def hooks(repo: Repo) -> Iterator[Finding]:
    status = wiring.status(repo)
    uncalled = [hook for hook, caller in status.called_by.items() if caller is None]
    if status.python is None:
        yield Finding(FAULT, "not installed, so commits teach nothing", INIT)
    elif not status.python_exists:
        yield Finding(FAULT, f"they run {status.python}, which is gone", INIT)
    elif uncalled:
        fix = f"{INIT}; add `--yes` if the hooks folder is tracked or shared"
        yield Finding(FAULT, f"git does not call ours for {', '.join(uncalled)}", fix)
    elif not status.current:
        yield Finding(WARNING, "the shims differ from this install's, or run another Python", INIT)
    else:
        yield Finding(OK, ", ".join(status.called_by))
    if hooks_are_off():
        yield Finding(WARNING, "AGENTPACK_HOOKS turns them off", "run `unset AGENTPACK_HOOKS`")
    if status.queued:
        yield Finding(
            WARNING, f"jobs in the queue: {status.queued}", "`git agentpack memory` waits until they are done"
        )
    if status.failures:
        log = os.path.relpath(State(repo.root).path(places.HOOKS_LOG), repo.root)
        yield Finding(WARNING, "recent failures", f"see to their cause, then delete {log}", status.failures)


def notes(repo: Repo) -> Iterator[Finding]:
    counts, damaged, sound = [], 0, True
    for topic in ledger.TOPICS:
        ref, tip = ledger.PREFIX + topic, ledger.tip(repo, topic)
        lock = repo.common_dir / f"{ref}.lock"
        if lock.exists() and time.time() - lock.stat().st_mtime > _STALE_LOCK_SECONDS:
            sound = False
            yield Finding(FAULT, f"a stale lock keeps {ref} from being written", f"delete {lock}")
        if tip is None and (repo.object_id(ref) or (repo.common_dir / ref).is_file()):
            sound = False
            fix = f"run `git update-ref -d {ref}` or delete {repo.common_dir / ref}, then `git agentpack sync`"
            yield Finding(FAULT, f"{ref} does not point at a commit", fix)
        noted = git_notes.read(repo, tip)
        damaged += sum(ledger.parse(line) is None for lines in noted.values() for line in lines)
        counts.append(f"{len(noted)} with {topic}")
    if sound:
        yield Finding(OK, f"commits: {', '.join(counts)}")
    if damaged:
        fix = f"none is needed; `git log --notes='{ledger.PREFIX}*'` shows them"
        yield Finding(WARNING, f"damaged lines, which are kept and skipped: {damaged}", fix)
    if waiting := sum(len(lines) for topic in ledger.TOPICS for lines in ledger.waiting(repo, topic).values()):
        fix = "run `git agentpack learn` where the git directory can be written"
        yield Finding(WARNING, f"records that wait in {FOLDER}/ to be noted: {waiting}", fix)


def settings(repo: Repo) -> Iterator[Finding]:
    loaded = config.load(repo)
    for warning in loaded.warnings:
        yield Finding(WARNING, warning, "correct or remove that line")
    if not loaded.warnings:
        yield Finding(OK, f"valid; a pack has at most {loaded.max_tokens:,} tokens")


def trust(untrusted: Callable[[], Sequence[str]]) -> Iterator[Finding]:
    try:
        waiting = tuple(map(quote_path, untrusted()))
    except SettingsError:
        yield Finding(WARNING, "not checked, since the settings cannot be read", "correct the settings first")
        return
    if waiting:
        fix = "read them, then run `git agentpack trust`"
        yield Finding(WARNING, f"these commands in {config.FILE} are not trusted, and do not run", fix, waiting)
    else:
        yield Finding(OK, f"no command in {config.FILE} waits for it")
