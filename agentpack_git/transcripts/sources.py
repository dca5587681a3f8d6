"""Where each agent keeps its transcripts, and which of them are about a work tree."""

from __future__ import annotations

import os
import re

from agentpack_git import system
from agentpack_git.git import glance
from agentpack_git.store import conversations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator

    from agentpack_git.transcripts.lines import Reader
    from agentpack_git.transcripts.transcript import Transcript

END_BYTES = 256 << 10
"""The end of a transcript that is enough to tell where its conversation stands, unless one entry is larger."""
RECENT_BYTES = 4 << 20
"""The end of a transcript that holds about as much as a model can have in sight."""

LOOP_PROMPT = "# One iteration of a guarded loop"
"""The first line of what the loop sends to its runner. Such a prompt quotes logs, and is not the user's words."""

_LONGEST_FOLDER_NAME = 200
"""Claude Code cuts the name of a project's folder here, and appends a hash."""


class Source:
    """A transcript that has not been read yet."""

    def __init__(self, agent: str, path: str, id: str = "", folder: str = "", changed: float = 0) -> None:
        """`id` picks a conversation from a database. `folder` is for a transcript that does not name its own."""
        self.agent, self.path, self.id, self.folder = agent, path, id, folder
        try:
            found = os.stat(path)
            self.changed, self.size = changed or found.st_mtime, 0 if id else found.st_size
        except (OSError, ValueError):
            self.changed = self.size = 0

    @property
    def key(self) -> tuple[str, str]:
        return system.real_path(self.path) if self.changed else "", self.id

    def stored(self) -> dict[str, str]:
        """The arguments that make this source again."""
        return {"agent": self.agent, "path": self.path, "id": self.id, "folder": self.folder}

    def may_be_about(self, roots: Collection[str]) -> bool:
        """Codex and Copilot CLI keep all projects' transcripts together, and name the folder in the first line."""
        return self.agent not in ("codex", "copilot") or bool(root_of(self.read(0), roots))

    def is_a_persons(self, end: Transcript) -> bool:
        """Whether a person leads the conversation that has this end, as against another agent or the loop."""
        if end.is_subagent:
            return False
        first = (end if end.is_whole else self.read(0, older=True, most=END_BYTES)).said()[:1]
        return not any(LOOP_PROMPT in words for turn in first for words in turn.words)

    def read(
        self, recent: int | None = None, older: Callable[[bytes], bool] | bool = False, most: int | None = None
    ) -> Transcript:
        """All of it, or its last `recent` bytes.

        With `older`, the user's words and the plans before those bytes are read too, or the lines that it accepts.
        With `most`, nothing after that many bytes is read.
        """
        if self.agent == "opencode":
            from agentpack_git.transcripts import opencode

            return opencode.read(self.path, self.id)
        reader = self.reader()
        if self.agent == "gemini":  # It names no folder, and its calls name files from the one that it was started in.
            reader.transcript.at(None, self.folder)
        transcript = reader.read(self.path, recent, reader.is_telling if older is True else older or None, most)
        transcript.at(None, "" if transcript.folders else self.folder)
        return transcript

    def reader(self) -> Reader:
        return _reader(self.agent, os.path.basename(self.path).rpartition(".")[0])


def of_hook(agent: str, transcript_path: str, session: str, folder: str) -> Source:
    """The transcript of the conversation that has called a hook. opencode names none."""
    if agent == "opencode":
        return Source(agent, _opencode_database(), session)
    return Source(agent, transcript_path, folder=folder)


def near(roots: Collection[str], common_dir: str, *, subagents: bool = False) -> list[Source]:
    """The transcripts that may be about these work trees, the newest first. Only `root_of` can tell for certain."""
    usual = (*_claude(roots), *_codex(), *_gemini(roots), *_copilot(), *_opencode(roots, subagents))
    named = (Source(agent, path, folder=folder) for agent, path, folder in conversations.transcripts(common_dir))
    found = {source.key: source for source in (*named, *usual) if source.changed}
    below = [one for source in found.values() for one in _subagents(source)] if subagents else []
    return sorted((*found.values(), *below), key=lambda source: -source.changed)


def root_of(transcript: Transcript, roots: Collection[str]) -> str:
    """The one of these work trees in which the conversation last worked, or ""."""
    for folder in map(system.real_path, reversed(transcript.folders)):
        # A folder that has gone may have been a work tree of its own, inside this one.
        if not os.path.isdir(folder):
            return ""
        if (root := glance.root_of(folder)) in roots:
            return root
    return ""


def _reader(agent: str, id: str) -> Reader:
    if agent == "codex":
        from agentpack_git.transcripts.codex import CodexReader

        return CodexReader(id)
    if agent == "gemini":
        from agentpack_git.transcripts.gemini import GeminiReader

        return GeminiReader(id)
    if agent == "copilot":
        from agentpack_git.transcripts.copilot import CopilotReader

        return CopilotReader(id)
    from agentpack_git.transcripts.claude import ClaudeReader

    return ClaudeReader(id)


def _subagents(parent: Source) -> Iterator[Source]:
    """Claude Code and Gemini CLI keep them in a folder that is named for the parent. Codex's stand with the rest."""
    stem = parent.path.rpartition(".")[0]
    folders = [f"{stem}/subagents"] if parent.agent == "claude" else []
    if parent.agent == "gemini":  # The file's name ends with the start of the conversation's id.
        beside = _inside(os.path.dirname(stem))
        folders = [path for path in beside if os.path.basename(path).startswith(stem.rpartition("-")[2])]
    for folder, _, names in (level for top in folders for level in os.walk(top)):
        paths = (os.path.join(folder, name) for name in names if name.endswith(".jsonl"))
        yield from (Source(parent.agent, path, folder=parent.folder) for path in paths)


def _claude(roots: Collection[str]) -> Iterator[Source]:
    # The folder is named for where the agent was started, which may be below the root.
    # Its case is as the user typed it, and an editor on Windows starts the agent in `c:` rather than `C:`.
    spellings = (*roots, *map(system.folded, roots))  # It composes accents, which the Finder writes in two parts.
    names = tuple(re.sub("[^a-zA-Z0-9]", "-", root)[:_LONGEST_FOLDER_NAME].lower() for root in spellings)
    for folder in _inside(_home("CLAUDE_CONFIG_DIR", "~/.claude"), "projects"):
        if os.path.basename(folder).lower().startswith(names):
            yield from (Source("claude", path) for path in _inside(folder) if path.endswith(".jsonl"))


def _codex() -> Iterator[Source]:
    tops = (os.path.join(_home("CODEX_HOME", "~/.codex"), name) for name in ("sessions", "archived_sessions"))
    for folder, _, names in (level for top in tops for level in os.walk(top)):
        yield from (Source("codex", os.path.join(folder, name)) for name in names if name.endswith(".jsonl"))


def _gemini(roots: Collection[str]) -> Iterator[Source]:
    for project in _inside(_home("GEMINI_CLI_HOME", "~"), ".gemini", "tmp"):
        try:
            with open(os.path.join(project, ".project_root"), "rb") as file:
                folder = system.fsdecode(file.read()).strip()
        except OSError:  # Earlier releases named the folder by a hash of the project's path.
            from hashlib import sha256

            folder = next((root for root in roots if project.endswith(sha256(system.fsencode(root)).hexdigest())), "")
        if is_within(folder, roots):
            chats = (path for path in _inside(project, "chats") if path.endswith((".jsonl", ".json")))
            yield from (Source("gemini", path, folder=folder) for path in chats)


def _copilot() -> Iterator[Source]:
    for folder in _inside(_home("COPILOT_HOME", "~/.copilot"), "session-state"):
        yield Source("copilot", os.path.join(folder, "events.jsonl"))


def _opencode(roots: Collection[str], subagents: bool) -> Iterator[Source]:
    if os.path.isfile(database := _opencode_database()):
        from agentpack_git.transcripts import opencode

        for id, folder, changed, parent in opencode.sessions(database):
            if (subagents or not parent) and is_within(folder, roots):
                yield Source("opencode", database, id, changed=changed)


def _opencode_database() -> str:
    folder = os.path.join(_home("XDG_DATA_HOME", "~/.local/share"), "opencode")
    return os.path.join(folder, os.environ.get("OPENCODE_DB") or "opencode.db")


def is_within(folder: str, roots: Collection[str]) -> bool:
    return bool(folder) and f"{system.real_path(folder)}/".startswith(tuple(f"{root}/" for root in roots))


def _home(variable: str, default: str) -> str:
    return os.path.expanduser(os.environ.get(variable) or default)


def _inside(*folder: str) -> list[str]:
    try:
        return [entry.path for entry in os.scandir(os.path.join(*folder))]
    except OSError:
        return []
