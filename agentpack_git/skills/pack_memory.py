"""A turn's memory: a digest of the pack's memory files, and the notes and lessons that match the message."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agentpack_git.skills import scoring
from agentpack_git.skills.library import SkillPack
from agentpack_git.text import one_line

MAX_EXCERPTS = 6
_LONGEST_NOTE, _LONGEST_LEAD, _LONGEST_DIGEST = 500, 160, 1200
"""The most characters of one excerpt, of a file's line in the digest, and of the digest. Every turn pays for them."""
_MOST_FILES, _MOST_HEADINGS = 50, 6
"""The most memory files that are read at each turn, and the most headings of one that the digest names."""
_NEAR_THE_BEST = 0.35
"""A note is quoted only if it has this share of the best note's score."""
_ITEM = re.compile(r"(?:[-*+]|\d+[.)])\s+")


@dataclass(frozen=True)
class Recalled:
    digest: tuple[str, ...]
    """The same for every message."""
    excerpts: tuple[str, ...]
    """Best first."""


def paths(pack: SkillPack) -> list[str]:
    """The pack's memory files. A folder stands for the Markdown and text files in it."""
    declared = pack.manifest
    if declared.memory is None:
        places = [pack.locate(None, name) for name in ("USER.md", "MEMORY.md", "memory")]
    else:
        places = [pack.locate(named) for named in declared.memory]
    found = []
    for place in filter(None, places):
        inside = (f"{place}/{name}" for name in pack.files.below(place, 2) if name.lower().endswith((".md", ".txt")))
        found += [place] if pack.files.stamped(place) else [pack.files.real(path) or "" for path in inside]
    # The soul, the digest and the modes have places of their own, and an inactive mode must stay out.
    proses = [declared.soul, *(mode.prose for mode in declared.modes.values())]
    named = [declared.digest, *(prose.file for prose in proses if prose)]
    apart = {pack.locate(None, text) for text in ("memory/soul.md", *(file.text for file in named if file))}
    return [path for path in dict.fromkeys(found) if path and path not in apart][:_MOST_FILES]


def recall(pack: SkillPack, message: str) -> Recalled:
    written = pack.read(pack.locate(pack.manifest.digest))
    digest = [line for line in written[:_LONGEST_DIGEST].split("\n") if line.strip()]
    notes: list[tuple[str, str]] = []
    for path in paths(pack):
        own = list(_notes(pack.read(path)))
        notes += own
        if own and not written and sum(map(len, digest)) < _LONGEST_DIGEST:
            digest.append(_outline(own))
    shown = "\n".join(digest)
    bags = [scoring.term_weights((text, 1), (heading, 0.5)) for heading, text in notes]
    found = [match for match in scoring.rank(bags, scoring.asked(message)) if match.words]
    near = (notes[match.index] for match in found[:100] if match.score >= _NEAR_THE_BEST * found[0].score)
    excerpts = (f"{heading}: {text}" if heading else text for heading, text in near if text not in shown)
    return Recalled(tuple(digest), tuple(dict.fromkeys(excerpts))[:MAX_EXCERPTS])


def _outline(notes: Sequence[tuple[str, str]]) -> str:
    """A file's opening note, and the headings of what else it holds."""
    lead = one_line(notes[0][1], _LONGEST_LEAD)
    others = [heading for heading in dict.fromkeys(heading for heading, _ in notes) if heading != notes[0][0]]
    return f"{lead} (Also: {'; '.join(others[:_MOST_HEADINGS])})" if others else lead


def _notes(text: str) -> Iterator[tuple[str, str]]:
    """(heading, text) for each list item and paragraph."""
    heading, lines = "", list[str]()
    for line in (*re.sub(r"(?s)<!--.{0,2000}?-->", "", text).split("\n"), ""):
        bare = line.strip()
        item, title = _ITEM.match(bare), re.match(r"#{1,6} ", bare)
        # A log of one fact a line has no blank lines between them.
        ended = bool(lines) and not line[:1].isspace() and not (bare[:1].islower() and lines[-1][-1:] not in ".!?")
        if (
            not bare
            or item
            or title
            or (ended and (lines[-1][-1:] in ".!?。" or len(lines[-1]) < 60 or len(lines) > 3))
        ):
            yield from ((heading, part) for part in _parts(" ".join(lines)))
            lines = []
        if title:
            heading = one_line(bare.strip("# "), 60)
        elif bare.strip("-=*_ "):
            lines.append(bare[item.end() if item else 0 :])


def _parts(note: str) -> list[str]:
    if len(note) <= _LONGEST_NOTE:
        return [one_line(note, _LONGEST_NOTE)] if note else []
    sentences = re.split(r"(?<=[.!?。])\s+", note)
    return [
        one_line(text[at : at + _LONGEST_NOTE], _LONGEST_NOTE)
        for text in sentences
        for at in range(0, len(text), _LONGEST_NOTE)
    ]
