"""Skills and nested instruction files as layers of a pack."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from agentpack_git.chat.cuts import shortened
from agentpack_git.compiler import Layer, Trim
from agentpack_git.pack.brief import Brief, Contents, Extra
from agentpack_git.pack.sections import Sections
from agentpack_git.redact import redact
from agentpack_git.skills import LOOSE, PACKS, instructions
from agentpack_git.text import quote_path

if TYPE_CHECKING:
    from agentpack_git.pack.task_skills import TaskSkills

SHARE = 0.15
"""Of the budget, for cards, instruction files and lessons together."""
_LESSONS_SHARE = 0.1
_BODY_SHARE = 1 / 3
"""With `SHARE`, within the half of a budget that the files leave to other layers."""
_MOST_FILES = 8


def extra(brief: Brief, beside: Sequence[Extra] | None = None) -> Extra | None:
    """`beside` are the extras that the share is shared with. If they are not known, they may need all of theirs."""
    corpus = brief.corpus
    skills = None
    # Most repositories have no skills, and must not pay for the machinery.
    if corpus.past or any(os.path.lexists(corpus.repo.root / top) for top in (PACKS, *LOOSE)):
        skills = _skills(brief)
    text_of = cache(lambda path: redact(corpus.text(path) or "").strip())

    def layers(s: Sections, contents: Contents) -> list[Layer]:
        paths = instructions.governing((file.path for file in contents.files), corpus.blobs)
        texts = {path: text_of(path) for path in paths[:_MOST_FILES] if text_of(path)}
        if not texts and not skills:
            return []
        others = (layer for other in beside or () for layer in other.layers(s, contents))
        spent = sum(s.count(next(iter(layer.forms), "")) for layer in others)
        room = int(s.budget * SHARE) - (int(s.budget * _LESSONS_SHARE) if beside is None else spent)
        cards = list(_cards(s, skills, max(room // 3, room - s.count(_rules(s, texts, None)))))
        return [
            Layer("skill_body", _body(s, skills), Trim.GUIDANCE + 2),
            Layer("skill_cards", cards, Trim.GUIDANCE),
            Layer("instructions", _instructions(s, texts, room - s.count(cards[0])), Trim.GUIDANCE + 1),
        ]

    return Extra(layers)


def _skills(brief: Brief) -> "TaskSkills | None":
    if brief.corpus.past and not any(path.startswith((PACKS, *LOOSE)) for path in brief.corpus.blobs):
        return None
    from agentpack_git.pack.task_skills import for_task

    found = for_task(brief)
    return found if found.active or found.matching else None


def _body(s: Sections, skills: "TaskSkills | None") -> Iterator[str]:
    if skills and skills.active:
        from agentpack_git.chat.layers import Forms

        skill, text = skills.active
        yield from Forms(int(s.budget * _BODY_SHARE), s.count, s.style).body(skill, text)
    yield ""


def _cards(s: Sections, skills: "TaskSkills | None", limit: int) -> Iterator[str]:
    matching = skills.matching if skills else ()
    for shown in range(len(matching), 0, -1):
        for length in (500, 240, 120) if shown > 1 else (500, 240, 120, 60):
            cards = s.style.items([skill.card(length, name) for name, skill in matching[:shown]])
            text = s.style.section("Skills (open with `git agentpack skill view NAME`)", cards)
            if (size := s.count(text)) <= limit:
                limit = size - 1
                yield text
    yield ""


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
    parts = []
    # From the top down, as agents read them: the nearer file has the last word.
    for path in sorted(texts, key=lambda path: path.split("/")[:-1]):
        text = texts[path][: s.budget * 12 if length is None else length]
        if cut := text != texts[path]:
            line = text.rpartition("\n")[0]
            text = (line if 2 * len(line) > len(text) else text).rstrip()
        parts += [s.style.label(quote_path(path) + " (cut; retrieve the rest)" * cut), text and s.style.fence(text)]
    return s.style.section("Instructions to follow in these folders", *parts) if texts else ""
