"""The agents' files in a work tree, as text, with the edits that are planned for them."""

import codecs
import os
from dataclasses import dataclass
from pathlib import Path

from agentpack_git.agents.inserts.insert import UneditableError
from agentpack_git.files import is_writable
from agentpack_git.git.repo import Repo
from agentpack_git.install import changes
from agentpack_git.install.changes import Content
from agentpack_git.text import encoding_of, is_binary

_BOM = "\ufeff"


@dataclass(frozen=True)
class FileText:
    """A file's text, which encodes to the very bytes that it came from."""

    text: str = ""
    encoding: str = "utf-8"
    bom: str = ""

    @classmethod
    def of(cls, content: Content | None) -> "FileText":
        data = os.fsencode(content.text) if content else b""
        if is_binary(data):
            raise UneditableError("it is not text")
        encoding = encoding_of(data) or ""
        if not encoding.startswith(("utf-16", "utf-32")):
            encoding = "utf-8"  # We add only ASCII, so the bytes of any code page pass through as they are.
        if encoding in ("utf-16", "utf-32"):
            encoding += "-le" if data.startswith(codecs.BOM_UTF16_LE) else "-be"
        try:
            text = data.decode(encoding, _errors(encoding))
        except UnicodeError as error:
            raise UneditableError(f"it is not valid {encoding.upper()}") from error
        return cls(text.removeprefix(_BOM), encoding, _BOM if text.startswith(_BOM) else "")

    def holding(self, text: str, mode: int) -> Content:
        return Content(os.fsdecode((self.bom + text).encode(self.encoding, _errors(self.encoding))), mode)


class Project:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.planned: dict[Path, str] = {}

    def locate(self, name: str) -> Path:
        """The file itself, so that a link stays a link, and two names for one file get one edit."""
        path, root = Path(os.path.realpath(self.repo.root / name)), self.repo.root
        if not path.is_relative_to(root):
            raise UneditableError("it leads out of the repository")
        inner = [root / folder for folder in path.relative_to(root).parents[:-1]]
        if ".git" in path.relative_to(root).parts or any(os.path.lexists(folder / ".git") for folder in inner):
            raise UneditableError("it lies in a git directory or another repository")
        if any(os.path.lexists(folder) and not os.path.isdir(folder) for folder in inner):
            raise UneditableError("its folder is not a folder")
        if os.path.lexists(path) and not os.path.isfile(path):
            raise UneditableError("it is not a file")
        return path

    def content(self, path: Path) -> Content | None:
        """As it is now."""
        try:
            return changes.read(path)
        except OSError as error:
            raise UneditableError(f"it cannot be read: {error.strerror}") from error

    def text(self, name: str) -> str:
        """As it will be; "" where there is no file. The agent follows a link that leaves the repository, too."""
        path = Path(os.path.realpath(self.repo.root / name))
        return self.planned[path] if path in self.planned else FileText.of(self.content(path)).text

    def has(self, name: str) -> bool:
        return os.path.lexists(self.repo.root / name) or self.repo.root / name in self.planned

    def first(self, *names: str) -> str:
        """The first of these files that exists, else the first."""
        return next(filter(self.has, names), names[0])


def require_writable(path: Path) -> None:
    """Files are replaced by renaming, which would not respect a read-only one."""
    folder = next(folder for folder in path.parents if os.path.exists(folder))
    locked = os.path.exists(path) and not (is_writable(path) and path.stat().st_mode & 0o200)
    if locked or not is_writable(folder):
        raise UneditableError("it is read-only")


def _errors(encoding: str) -> str:
    # Our own text is ASCII, so a file in a legacy encoding only has to keep its other bytes.
    return "surrogateescape" if encoding == "utf-8" else "strict"
