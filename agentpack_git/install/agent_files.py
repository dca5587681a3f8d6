"""The agents' files in a work tree: their text, the edits that are planned for them, and which hold our inserts."""

import codecs
import os
from dataclasses import dataclass
from pathlib import Path

from agentpack_git import system
from agentpack_git.agents import recipes
from agentpack_git.agents.inserts import INSTRUCTIONS, READING, Insert, UneditableError
from agentpack_git.agents.table import AGENTS
from agentpack_git.files import is_writable
from agentpack_git.git.repo import Repo
from agentpack_git.install import file_edits
from agentpack_git.install.file_edits import Content
from agentpack_git.install.watch import text_of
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
        data = system.fsencode(content.text) if content else b""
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
        return Content(system.fsdecode((self.bom + text).encode(self.encoding, _errors(self.encoding))), mode)


class Project:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.planned: dict[Path, str] = {}

    def locate(self, name: str) -> Path:
        """The file itself, so that a link stays a link, and two names for one file get one edit."""
        path, root = Path(system.real_path(self.repo.root / name)), self.repo.root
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
        """What the file holds now."""
        try:
            return file_edits.content_of(path)
        except OSError as error:
            raise UneditableError(f"it cannot be read: {error.strerror}") from error

    def text(self, name: str) -> str:
        """The text with the planned edits, or "" for no file. Like the agent, this follows a link anywhere."""
        path = Path(system.real_path(self.repo.root / name))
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


@dataclass(frozen=True)
class InsertState:
    insert: Insert
    place: str
    """The file's real path, which is the same for two links to one file."""
    present: bool
    current: bool = False
    problem: str = ""
    """Why the file cannot be read. The insert then counts as present if the file mentions us."""


def agents_set_up(project: Project) -> dict[str, list[InsertState]]:
    """The agents that have any of our inserts. Instructions in a file that several agents read count for only one."""
    every = {name: [_look(project, one) for one in recipe.inserts(project)] for name, recipe in recipes.RECIPES.items()}
    sure = {name for name, states in every.items() if _has_own_insert(project, states)}
    explained = {state.place for name in sure for state in every[name]} | {
        system.real_path(project.repo.root / recipes.SHARED)
    }
    for name, states in sorted(every.items(), key=lambda pair: list(AGENTS).index(pair[0])):
        if any(
            state.present and state.insert.role == INSTRUCTIONS and state.place not in explained for state in states
        ):
            sure.add(name)
            explained.update(state.place for state in states)
    return {name: every[name] for name in sorted(sure)}


def _has_own_insert(project: Project, states: list[InsertState]) -> bool:
    present = {state.insert.role: state for state in states if state.present}
    if set(present) == {READING}:  # aider may have been reading that file before we came.
        return "agentpack" in text_of(project.repo.root / present[READING].insert.file)
    return bool(set(present) - {INSTRUCTIONS})


def _look(project: Project, insert: Insert) -> InsertState:
    path = project.repo.root / insert.file
    place = system.real_path(path)
    try:
        text = project.text(insert.file)
        present = insert.is_in(text)
        return InsertState(insert, place, present, present and insert.add(text) == text)
    except UneditableError as error:
        return InsertState(insert, place, "agentpack" in text_of(path), problem=str(error))
