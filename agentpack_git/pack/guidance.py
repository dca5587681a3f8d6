"""Skills and nested instruction files as layers of a pack."""

import os
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from agentpack_git.compiler import Layer, Trim, shortened
from agentpack_git.errors import AgentpackError
from agentpack_git.pack.brief import Brief
from agentpack_git.pack.sections import Sections
from agentpack_git.redact import redact
from agentpack_git.skills import LOOSE, PACKS
from agentpack_git.store.state import State
from agentpack_git.text import quote_path

if TYPE_CHECKING:
    from agentpack_git.skills.skill import Skill

_SHARE = 0.15
"""The share of the budget for cards, instruction files and lessons together."""
_BODY_SHARE = 1 / 3
"""The share for the active skill. With `_SHARE` it stays within the half of a budget that the code leaves."""
_INSTRUCTION_FILES = ("AGENTS.override.md", "AGENTS.md")
"""In each folder only the first of these that exists counts."""
_MOST_FILES = 8
"""The most instruction files in a pack. More would leave too little of the share for any of them."""


class Guidance:
    def __init__(self, brief: Brief) -> None:
        self._corpus = corpus = brief.corpus
        self._text_of = cache(lambda path: redact(corpus.text(path) or "").strip())
        self._matching: list[tuple[str, Skill]] = []
        """The skills that match the task, best first, each after the name that `skill view` knows it by."""
        self._active: tuple[Skill, str] | None = None
        """The skill that is in use, with its body."""
        folders = (PACKS, *LOOSE)
        # Most repositories have no skills, and must not pay for importing the code that reads them.
        if corpus.past:
            has_skills = any(path.startswith(folders) for path in corpus.blobs)
        else:
            has_skills = any(os.path.lexists(corpus.repo.root / folder) for folder in folders)
        if has_skills:
            self._read_skills(brief)

    def layers(self, s: Sections, shown: Iterable[str], spent: int) -> list[Layer]:
        """The guidance for the files that are `shown`. `spent` is how many tokens of its share lessons have taken."""
        paths = _governing(shown, self._corpus.blobs)[:_MOST_FILES]
        texts = {path: self._text_of(path) for path in paths if self._text_of(path)}
        room = int(s.budget * _SHARE) - spent
        cards = list(self._cards(s, max(room // 3, room - s.count(_rules(s, texts, None)))))
        return [
            Layer("skill_body", self._body(s), Trim.GUIDANCE + 2),
            Layer("skill_cards", cards, Trim.GUIDANCE),
            Layer("instructions", _instructions(s, texts, room - s.count(cards[0])), Trim.GUIDANCE + 1),
        ]

    def _read_skills(self, brief: Brief) -> None:
        from agentpack_git.skills import routing, sessions
        from agentpack_git.skills.library import InstalledSkills
        from agentpack_git.skills.skill_files import PastSkillFiles, SkillFiles

        corpus, folders = brief.corpus, (f"{folder}/" for folder in (PACKS, *LOOSE))
        files = PastSkillFiles(corpus, *folders) if corpus.past else SkillFiles(corpus.repo)
        # The active skill is that of the task's session, or else the one that the task's `/command` names.
        stored = sessions.read(State(corpus.repo.root), brief.saved.id if brief.saved else None)
        command = re.match(r"/([^\s/]+)(?!\S)", brief.task)
        name = f"{stored.skill_pack}:{stored.skill}" if stored.skill else command[1] if command else None
        with InstalledSkills(files, brief.settings).remembering() as library:
            if name:
                with suppress(AgentpackError):
                    skill = library.skill(name)
                    self._active = skill, skill.body(library.files)
            offered = [skill for pack in library.packs for skill in pack.offered()]
            if corpus.is_confined:
                offered = [skill for skill in offered if skill.path in corpus.blobs]
            for skill in routing.matching(offered, brief.task or (corpus.branch or "").rpartition("/")[2]):
                if not self._active or skill is not self._active[0]:
                    self._matching.append((skill.name if len(library.called(skill.name)) == 1 else skill.id, skill))

    def _body(self, s: Sections) -> Iterator[str]:
        if self._active:
            from agentpack_git.chat.layers import Forms

            yield from Forms(int(s.budget * _BODY_SHARE), s.count, s.style).body(*self._active)
        yield ""

    def _cards(self, s: Sections, limit: int) -> Iterator[str]:
        """Descriptions are cut to ever fewer characters before a card is dropped."""
        for shown in range(len(self._matching), 0, -1):
            for length in (500, 240, 120) if shown > 1 else (500, 240, 120, 60):
                cards = s.style.items([skill.card(length, name) for name, skill in self._matching[:shown]])
                text = s.style.section("Skills (open with `git agentpack skill view NAME`)", cards)
                if (size := s.count(text)) <= limit:
                    limit = size - 1
                    yield text
        yield ""


def _governing(paths: Iterable[str], present: Container[str]) -> list[str]:
    """The instruction files above each path, nearest first. The root's is left out, as agents read it themselves."""
    found: dict[str, str | None] = {}
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in found:
            found[path] = next((file for name in _INSTRUCTION_FILES if (file := f"{path}/{name}") in present), None)
    return [file for file in found.values() if file]


def _instructions(s: Sections, texts: dict[str, str], limit: int) -> Iterator[str]:
    """Long files are cut to one length, so that short ones stay whole; at worst a file is only named."""
    if texts:
        longest = max(texts.values(), key=len)
        yield from shortened(longest, lambda kept, cut: _rules(s, texts, len(kept) if cut else None), limit, s.count)
    for shown in range(len(texts) - 1, 0, -1):
        if s.count(text := _rules(s, dict(list(texts.items())[:shown]), 0)) <= limit:
            yield text
    yield ""


def _rules(s: Sections, texts: dict[str, str], length: int | None) -> str:
    """The files cut to `length` characters each. With None, only what could never fit the budget is cut."""
    parts = []
    # From the top down, as agents read them: the nearer file has the last word.
    for path in sorted(texts, key=lambda path: path.split("/")[:-1]):
        text = texts[path][: s.budget * 12 if length is None else length]
        label = quote_path(path)
        if text != texts[path]:
            label += " (cut; retrieve the rest)"
            line = text.rpartition("\n")[0]
            text = (line if 2 * len(line) > len(text) else text).rstrip()
        parts += [s.style.label(label), text and s.style.fence(text)]
    return s.style.section("Instructions to follow in these folders", *parts) if texts else ""
