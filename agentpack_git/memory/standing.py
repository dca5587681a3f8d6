"""What a lesson comes to in the code as it stands: its files' present names, and whether its code is still there."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from agentpack_git.git import commits
from agentpack_git.index.corpus import Corpus
from agentpack_git.memory.library import Entry
from agentpack_git.memory.renames import Renames
from agentpack_git.redact import redact
from agentpack_git.store.records.lesson import ACTIVE, COUPLING, MAX_TEXT, RETIRED, STALE, Lesson, Sighting
from agentpack_git.text import one_line

_MOST_EVIDENCE = 8


class Standing:
    def __init__(self, corpus: Corpus, renames: Renames | None = None) -> None:
        self.corpus = corpus
        self.renames = renames or Renames(corpus.repo, corpus.head)

    def lessons(self, entries: Sequence[Entry]) -> list[Lesson]:
        """Each on the form of its commit that HEAD holds, if a rewrite left several."""
        carriers = {commit for entry in entries for _, carriers in entry.sightings for commit in carriers}
        repo = self.corpus.repo
        tiers = [commits.reachable(repo, carriers, *tips) for tips in (["HEAD"], ["--branches", "--remotes"])]
        return [lesson for entry in entries if (lesson := self.lesson(entry, tiers))]

    def lesson(self, entry: Entry, preferred: Sequence[Collection[str]] = ()) -> Lesson | None:
        """None if it speaks of a file that may not be shown."""
        latest = entry.latest
        places = {path: self._place(path, latest.blobs.get(path)) for path in latest.paths}
        names = {*places, *filter(None, places.values())}
        if "" in names or len(self.corpus.visible(names)) < len(names):
            return None
        text = latest.text[: 4 * MAX_TEXT]
        for old, new in places.items():
            if new and new != old:
                text = re.sub(rf"(?<![\w/.-]){re.escape(old)}(?![\w/])", new.replace("\\", r"\\"), text)
        carriers = [commit for _, carriers in reversed(entry.sightings) for commit in carriers]
        # A coupling's latest counts include the earlier ones.
        told = [latest] if latest.kind == COUPLING else [sighting for sighting, _ in reversed(entry.sightings)]
        evidence = list(dict.fromkeys(line for sighting in told for line in sighting.evidence))
        # Notes come from other people, and from other releases.
        return Lesson(
            id=one_line(entry.id, 64),
            kind=one_line(latest.kind, 20),
            text=_shown(text),
            paths=tuple(new or old for old, new in places.items()),
            symbols=tuple(map(_shown, latest.symbols)),
            commit=next((commit for tier in preferred for commit in carriers if commit in tier), carriers[0]),
            evidence=tuple(map(_shown, evidence[:_MOST_EVIDENCE])),
            status=RETIRED if entry.retired else STALE if self._is_gone(latest, places) else ACTIVE,
            seen=len({sighting.key for sighting, _ in entry.sightings}),
            time=latest.time,
            feedback=tuple(replace(verdict, note=_shown(verdict.note)) for verdict in entry.verdicts),
        )

    def _place(self, path: str, blob: str | None) -> str | None:
        moved = (name for name, content in self.corpus.dirty.items() if content == blob)  # And not yet committed.
        return self.renames.today(path, self.corpus.blobs) or next(moved, None)

    def _is_gone(self, sighting: Sighting, places: dict[str, str | None]) -> bool:
        # A path without a blob was deleted by the very commit that taught the lesson.
        anchors = [path for path in places if path in sighting.blobs]
        left = {path: place for path in anchors if (place := places[path])}
        if not anchors:
            return False
        if not left or (sighting.kind == COUPLING and len(left) < len(anchors)):
            return True
        if not sighting.symbols:
            return False
        if all(self.corpus.blobs.get(left.get(path, "")) == sighting.blobs[path] for path in anchors):
            return False
        names = "|".join(re.escape(symbol.rpartition(".")[2]) for symbol in sighting.symbols)
        texts = map(self.corpus.text, left.values())
        return not any(text is None or re.search(rf"(?<!\w)(?:{names})(?!\w)", text) for text in texts)


def _shown(text: str) -> str:
    return one_line(redact(text[: 4 * MAX_TEXT]), MAX_TEXT)
