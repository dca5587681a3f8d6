"""What `init` changed, written down before it is done, so that even half an install can be taken back."""

import json
import os
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentpack_git.files import replace_file
from agentpack_git.git.repo import Repo
from agentpack_git.install import changes, shims
from agentpack_git.install.changes import Content, FileEdit
from agentpack_git.store import places
from agentpack_git.store.records.codec import dump, load
from agentpack_git.store.state import parse_object


@dataclass(frozen=True)
class _Entry:
    path: str
    """From the common git directory where it lies in the repository, so that the repository can be moved."""
    before: Content | None
    after: Content | None
    block: str
    moved_to: str | None
    folders: tuple[str, ...]
    """Those that were made for it, the deepest first."""
    v: int = 1


def apply(repo: Repo, planned: Sequence[FileEdit]) -> None:
    home = shims.home(repo)
    for change in planned:
        # Our own folder goes as a whole.
        if not change.path.is_relative_to(home):
            home.mkdir(exist_ok=True)
            line = json.dumps(dump(_entry(repo, change)))
            # Private: it holds copies of other people's settings.
            text = "".join(f"{line}\n" for line in (*_lines(repo), line))
            replace_file(places.shared(repo, places.INSTALL_JOURNAL), text.encode(), 0o600)
        change.apply()


def history(repo: Repo) -> list[FileEdit]:
    """What `init` has written, oldest first."""
    return [FileEdit(_located(repo, entry.path), entry.before, entry.after, "") for entry in _entries(repo)]


def reversal(repo: Repo, skipped: Container[Path] = ()) -> tuple[list[FileEdit], list[str]]:
    """The changes that take all but `skipped` back, and a word on each file that has to stay as it is."""
    planned, left = [], []
    state: dict[Path, Content | None] = {}
    for entry in reversed(_entries(repo)):
        path, aside = _located(repo, entry.path), _located(repo, entry.moved_to) if entry.moved_to else None
        if path in skipped:
            continue
        now = state[path] if path in state else changes.read(path)
        if undo := FileEdit(path, entry.before, entry.after, "", entry.block, aside).reversal(now):
            state[path] = undo.before if aside else undo.after
            planned.append(undo)
        elif aside and os.path.lexists(aside):
            left.append(f"{path} has been replaced since; the hook that was there before `init` is kept as {aside}")
        elif now and now != entry.before and "agentpack" in now.text and path not in state:
            left.append(f"{path} has been edited since `init`, and still mentions agentpack")
    return planned, left


def remove_folders(repo: Repo) -> None:
    """Those that `init` made, where nothing else has been put into them."""
    for entry in reversed(_entries(repo)):
        for folder in entry.folders:
            with suppress(OSError):
                _located(repo, folder).rmdir()


def _entry(repo: Repo, change: FileEdit) -> _Entry:
    def name(path: Path) -> str:
        inside = path.is_relative_to(repo.root) or path.is_relative_to(repo.common_dir)
        return os.path.relpath(path, repo.common_dir) if inside else str(path)

    made: Iterable[Path] = (folder for folder in (change.moved_to or change.path).parents if not folder.exists())
    aside = name(change.moved_to) if change.moved_to else None
    before = None if aside else change.before
    return _Entry(name(change.path), before, change.after, change.block, aside, tuple(map(name, made)))


def _located(repo: Repo, name: str) -> Path:
    return Path(os.path.normpath(repo.common_dir / name))


def _entries(repo: Repo) -> list[_Entry]:
    return [entry for line in _lines(repo) if (entry := load(_Entry, parse_object(line)))]


def _lines(repo: Repo) -> list[str]:
    content = changes.read(places.shared(repo, places.INSTALL_JOURNAL))
    return content.text.splitlines() if content else []
