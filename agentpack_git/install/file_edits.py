"""Reversible edits of files. `init` is a plan of these, and `uninstall` takes them back by their journal."""

import json
import os
import stat
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentpack_git import system
from agentpack_git.files import replace_file
from agentpack_git.git.repo import Repo
from agentpack_git.store import places
from agentpack_git.store.records.codec import dump, load
from agentpack_git.store.state import parse_object
from agentpack_git.text import decode

SCRIPT, PLAIN = 0o755, 0o644


@dataclass(frozen=True)
class Content:
    text: str
    """The bytes through `system.fsdecode`, so that any encoding comes back as it was. For a link, its target."""
    mode: int = PLAIN
    is_link: bool = False


@dataclass(frozen=True)
class FileEdit:
    path: Path
    before: Content | None
    after: Content | None
    """Either side is None where there is no file."""
    summary: str
    block: str = ""
    """The text that was put in. If someone edits the file later, just this is taken out again."""
    moved_to: Path | None = None
    """Where the file goes, if it is only set aside. It is moved back with whatever it holds by then."""
    consent: str = ""
    """Why the user has to agree, if they do."""
    manual: str = ""
    """What they can do themselves instead."""

    def apply(self) -> None:
        if self.moved_to:
            self.moved_to.parent.mkdir(parents=True, exist_ok=True)
            self.path.rename(self.moved_to)
        else:
            write_content(self.path, self.after)

    def reversal(self, now: Content | None) -> "FileEdit | None":
        """What undoes this in a file that holds `now`. None if nothing of it is left there."""
        if self.moved_to:
            if now is not None or not os.path.lexists(self.moved_to):
                return None
            return FileEdit(self.moved_to, content_of(self.moved_to), None, "move back", moved_to=self.path)
        if now is None or self.after is None:
            return FileEdit(self.path, None, self.before, "restore") if now is self.after else None
        if (now.text, now.is_link) == (self.after.text, self.after.is_link):
            return FileEdit(self.path, now, self.before, "restore" if self.before else "remove")
        if self.block and self.block in now.text:
            return FileEdit(
                self.path, now, Content(now.text.replace(self.block, "", 1), now.mode), "take our lines out of"
            )
        return None

    def diff(self) -> str:
        from difflib import unified_diff

        from agentpack_git.redact import redact

        # Settings hold keys, and a dry run may be pasted anywhere.
        texts = (decode(system.fsencode(content.text)) if content else "" for content in (self.before, self.after))
        old, new = (redact(text).splitlines() for text in texts)
        return "" if self.moved_to else "\n".join(list(unified_diff(old, new, lineterm=""))[2:])


@dataclass(frozen=True)
class EditPlan:
    changes: tuple[FileEdit, ...] = ()
    """The edits that are still needed."""
    manual: tuple[str, ...] = ()
    """What we cannot do, each as an instruction with the line to add."""
    notices: tuple[str, ...] = ()

    def __add__(self, other: "EditPlan") -> "EditPlan":
        return EditPlan(self.changes + other.changes, self.manual + other.manual, self.notices + other.notices)


def content_of(path: Path) -> Content | None:
    try:
        mode = path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return Content(os.readlink(path), is_link=True)
    return Content(system.fsdecode(path.read_bytes()) if stat.S_ISREG(mode) else "", stat.S_IMODE(mode))


def write_content(path: Path, content: Content | None) -> None:
    if content is None:
        system.remove_file(path)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if content.is_link:
        path.unlink(missing_ok=True)
        path.symlink_to(content.text)
    else:
        replace_file(path, system.fsencode(content.text), content.mode)


def appending(path: Path, block: str, summary: str) -> FileEdit:
    before = content_of(path)
    text = before.text if before else ""
    if text and not text.endswith("\n"):
        block = f"\n{block}"
    return FileEdit(path, before, Content(text + block, before.mode if before else PLAIN), summary, block)


@dataclass(frozen=True)
class _Entry:
    """One line of the journal."""

    path: str
    """A path inside the repository is relative to the git directory, so that the repository can be moved."""
    before: Content | None
    after: Content | None
    block: str
    moved_to: str | None
    folders: tuple[str, ...]
    """The folders that were made for the file, the deepest first."""
    v: int = 1


def apply_journalled(repo: Repo, planned: Sequence[FileEdit]) -> None:
    """Write each edit down before it is made, so that even half an install can be taken back."""
    home = repo.common_dir / places.SHIMS
    for change in planned:
        # Our own folder needs no entries, since `uninstall` deletes all of it.
        if not change.path.is_relative_to(home):
            home.mkdir(exist_ok=True)
            line = json.dumps(dump(_entry(repo, change)))
            # The journal is private, since it holds copies of other people's settings.
            text = "".join(f"{line}\n" for line in (*_lines(repo), line))
            replace_file(repo.common_dir / places.INSTALL_JOURNAL, text.encode(), 0o600)
        change.apply()


def journalled(repo: Repo) -> list[FileEdit]:
    """What `init` has written, oldest first."""
    return [FileEdit(_located(repo, entry.path), entry.before, entry.after, "") for entry in _entries(repo)]


def journal_reversal(repo: Repo, skipped: Container[Path] = ()) -> tuple[list[FileEdit], list[str]]:
    """The edits that undo the journal, except in `skipped`, and a notice for each file that has to stay as it is."""
    planned, left = [], []
    state: dict[Path, Content | None] = {}
    for entry in reversed(_entries(repo)):
        path, aside = _located(repo, entry.path), _located(repo, entry.moved_to) if entry.moved_to else None
        if path in skipped:
            continue
        now = state[path] if path in state else content_of(path)
        if undo := FileEdit(path, entry.before, entry.after, "", entry.block, aside).reversal(now):
            state[path] = undo.before if aside else undo.after
            planned.append(undo)
        elif aside and os.path.lexists(aside):
            left.append(f"{path} has been replaced since; the hook that was there before `init` is kept as {aside}")
        elif now and now != entry.before and "agentpack" in now.text and path not in state:
            left.append(f"{path} has been edited since `init`, and still mentions agentpack")
    return planned, left


def remove_made_folders(repo: Repo) -> None:
    """Remove the folders that `init` made, unless something else has been put into them."""
    for entry in reversed(_entries(repo)):
        for folder in entry.folders:
            with suppress(OSError):
                _located(repo, folder).rmdir()


def _entry(repo: Repo, change: FileEdit) -> _Entry:
    def name(path: Path) -> str:
        inside = path.is_relative_to(repo.root) or path.is_relative_to(repo.common_dir)
        return system.relative_path(path, repo.common_dir) if inside else path.as_posix()

    made: Iterable[Path] = (folder for folder in (change.moved_to or change.path).parents if not folder.exists())
    aside = name(change.moved_to) if change.moved_to else None
    before = None if aside else change.before
    return _Entry(name(change.path), before, change.after, change.block, aside, tuple(map(name, made)))


def _located(repo: Repo, name: str) -> Path:
    return Path(os.path.normpath(repo.common_dir / name))


def _entries(repo: Repo) -> list[_Entry]:
    return [entry for line in _lines(repo) if (entry := load(_Entry, parse_object(line)))]


def _lines(repo: Repo) -> list[str]:
    content = content_of(repo.common_dir / places.INSTALL_JOURNAL)
    return content.text.splitlines() if content else []
