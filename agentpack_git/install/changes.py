"""Reversible changes to files. `init` is a plan of these, and `uninstall` takes them back from the journal."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from agentpack_git.files import replace_file
from agentpack_git.text import decode

SCRIPT, PLAIN = 0o755, 0o644


@dataclass(frozen=True)
class Content:
    text: str
    """The bytes through `os.fsdecode`, so that any encoding comes back as it was. For a link, its target."""
    mode: int = PLAIN
    is_link: bool = False


@dataclass(frozen=True)
class FileEdit:
    path: Path
    before: Content | None
    after: Content | None
    """None where there is no file."""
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
            write(self.path, self.after)

    def reversal(self, now: Content | None) -> "FileEdit | None":
        """What undoes this in a file that holds `now`. None if nothing of it is left there."""
        if self.moved_to:
            back = now is None and os.path.lexists(self.moved_to)
            return FileEdit(self.moved_to, read(self.moved_to), None, "move back", moved_to=self.path) if back else None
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
        texts = (decode(os.fsencode(content.text)) if content else "" for content in (self.before, self.after))
        old, new = (redact(text).splitlines() for text in texts)
        return "" if self.moved_to else "\n".join(list(unified_diff(old, new, lineterm=""))[2:])


@dataclass(frozen=True)
class EditPlan:
    changes: tuple[FileEdit, ...] = ()
    """Only what is not so already."""
    manual: tuple[str, ...] = ()
    """What we cannot do, each as an instruction with the line to add."""
    notices: tuple[str, ...] = ()

    def __add__(self, other: "EditPlan") -> "EditPlan":
        return EditPlan(self.changes + other.changes, self.manual + other.manual, self.notices + other.notices)


def read(path: Path) -> Content | None:
    try:
        mode = path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return Content(os.readlink(path), is_link=True)
    return Content(os.fsdecode(path.read_bytes()) if stat.S_ISREG(mode) else "", stat.S_IMODE(mode))


def write(path: Path, content: Content | None) -> None:
    if content is None:
        path.unlink(missing_ok=True)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if content.is_link:
        path.unlink(missing_ok=True)
        path.symlink_to(content.text)
    else:
        replace_file(path, os.fsencode(content.text), content.mode)


def appending(path: Path, block: str, summary: str) -> FileEdit:
    before = read(path)
    text = before.text if before else ""
    if text and not text.endswith("\n"):
        block = f"\n{block}"
    return FileEdit(path, before, Content(text + block, before.mode if before else PLAIN), summary, block)
