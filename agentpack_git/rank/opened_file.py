"""One of the leading files, opened and scored against the task chunk by chunk."""

import math
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from heapq import nlargest

from agentpack_git.code.parsed_file import ParsedFile
from agentpack_git.index import kinds
from agentpack_git.index.terms import compound, terms
from agentpack_git.rank.first_look import FirstLook
from agentpack_git.rank.mentions import Mention
from agentpack_git.rank.query import FILLER
from agentpack_git.rank.scores import Scores, damping, rarity, scaled, tally

_CALL_BACKWARDS = re.compile(r"\((\w{4,})")
_ASSIGNED = re.compile(r"([A-Za-z_]\w{5,80})[\"']?\s*[=:(]")
_USUAL_SIZE = 700
"""The characters in a chunk of ordinary length, which BM25 compares each chunk with."""
_PIECE_WORDS = 3
"""Values are put into a message as it is printed, so it is looked for in pieces of this many words."""
_SURE_PIECES = 3
"""A line with this many pieces of a message surely holds that message."""
_MOST_PLACES = 20
"""The search for one piece stops after this many lines of a file."""
_CALLABLE = ("function", "method", "test")
_CONSTRUCTORS = frozenset(("__init__", "__new__", "constructor", "new", "initialize", "init", "__construct"))


@lru_cache(maxsize=1 << 14)
def _name_terms(name: str) -> tuple[str, frozenset[str]]:
    return compound(name), frozenset(terms(name.replace("_", " "))) - FILLER


class OpenedFile:
    """How each chunk of one file matches the task. Every score is by chunk number."""

    def __init__(self, source: ParsedFile, first_look: FirstLook, mentions: Sequence[Mention]) -> None:
        self.source, self._query = source, first_look.query
        self.body, self.title, self.cover, self.local = (tally() for _ in range(4))
        self.named, self.named_around, self.name_words = (tally() for _ in range(3))
        self.member, self.frame, self.phrase, self.complaint, self.message = (tally() for _ in range(5))
        self.raisers: dict[str, float] = {}
        """The definitions and constants that hold one of the task's messages, each with how sure that is."""
        self.quoted = ""
        """The longest of the task's phrases that the file holds."""
        self.own_names = [definition.name.rpartition(".")[2] for definition in source.outline.definitions]
        self._holding = {term: entries for term in first_look.worth if (entries := source.terms.holding(term))}
        self.words = list(self._holding)
        """The task's terms in this file, the most telling first."""
        self._match_terms(first_look)
        self._match_names(first_look)
        self._match_phrases(first_look)
        self._match_frames(mentions)
        for message in self._query.messages if source.chunks else ():
            self._match_message(message)
        self.runs = self._held_runs()

    def _match_terms(self, first_look: FirstLook) -> None:
        query, chunks = self._query, self.source.chunks
        dampings = [damping(chunk.size / _USUAL_SIZE, 0.6) for chunk in chunks]
        for term, entries in self._holding.items():
            worth, rare = first_look.worth[term], first_look.rarity[term]
            local = math.sqrt(rare) * query.weights[term] * rarity(len(chunks), len(entries))
            in_title = term in query.title_terms or term in query.title_names
            for chunk, times in entries:
                share = times / (times + dampings[chunk])
                self.body[chunk] += worth * share
                self.local[chunk] += local * share
                self.complaint[chunk] += query.complaint.get(term, 0.0) * rare * share
                if in_title:
                    self.title[chunk] += rare * share
                    self.cover[chunk] += rare

    def _match_names(self, first_look: FirstLook) -> None:
        query, chunks, definitions = self._query, self.source.chunks, self.source.outline.definitions
        for number in self.body:
            if (index := chunks[number].owner) >= 0 and (owner := definitions[index]).name:
                whole, words = _name_terms(owner.name if owner.kind in ("heading", "test") else self.own_names[index])
                if whole in query.names:
                    self.named[number] = min(query.names[whole], 2.0) / 2
                if shared := words & first_look.worth.keys():
                    worth = math.fsum(first_look.worth[word] for word in shared)
                    self.name_words[number] = worth / math.sqrt(len(words) + 1)
        for number, chunk in enumerate(chunks):
            if chunk.owner >= 0 and "." in (name := definitions[chunk.owner].name):
                around = _name_terms(name.rsplit(".", 2)[-2])[0]
                if around in query.names:
                    self.named_around[number] = min(query.names[around], 2.0) / 2
                    if query.members and (around, compound(self.own_names[chunk.owner])) in query.members:
                        self.member[number] = 1.0

    def _match_phrases(self, first_look: FirstLook) -> None:
        source = self.source
        for phrase in self._query.phrases:
            # Only a chunk that holds all of its terms can hold the phrase.
            wanted = [term for term in _name_terms(phrase)[1] if term in self._query.weights]
            if not wanted or not all(term in source.terms for term in wanted):
                continue
            chunks = set.intersection(*({chunk for chunk, _ in source.terms.holding(term)} for term in wanted[:3]))
            holders = [number for number in sorted(chunks) if phrase in source.chunk_text(number)]
            for number in holders:
                self.phrase[number] += (1 - source.chunks[number].prose / 2) / len(holders)
            if holders and len(phrase) > len(self.quoted):
                self.quoted = phrase

    def _match_frames(self, mentions: Sequence[Mention]) -> None:
        for mention in mentions:
            if not (mention.line or mention.function):
                continue
            weight = mention.sure / (1 + (mention.depth or 0) / 3)
            for number, chunk in enumerate(self.source.chunks):
                owner = self.source.owner(chunk)
                # Lines drift between the reporter's version and ours; names do not.
                by_name = owner is not None and mention.function == last_part(owner.name)
                by_line = chunk.start <= mention.line <= chunk.end
                if by_name or by_line:
                    fit = 1.0 if by_line and (by_name or not mention.function) else 0.7 if by_name else 0.3
                    self.frame[number] = max(self.frame[number], weight * fit)

    def _match_message(self, message: str) -> None:
        source, pieces = self.source, _message_pieces(message)
        held = [piece for piece, words in pieces if all(word in source.terms for word in words)]
        lines = Counter(line for piece in held for line in _lines_with(source.text, piece))
        for line, found in lines.items():
            number = max(bisect_right(source.chunks, line, key=lambda chunk: chunk.start) - 1, 0)
            sure = min((found + lines[line + 1]) / min(len(pieces) + 0.5, _SURE_PIECES), 1.0)
            self.message[number] = max(self.message[number], sure * (1 - source.chunks[number].prose / 2))
            if sure > 0.5:
                owner = source.owner(source.chunks[number])
                names = _ASSIGNED.findall(source.lines[line - 1][:200])[:1]
                self.raisers |= dict.fromkeys([*names, last_part(owner.name)] if owner else names, sure)

    def _held_runs(self) -> dict[str, float]:
        """Those of the query's `runs` that the file has in any case and with any separator, with their weights."""
        runs = self._query.runs if self.source.chunks else {}
        squeezed = self.source.squeezed if runs else b""
        return {run: weight for run, weight in runs.items() if run.encode(errors="replace") in squeezed}

    def promising(self, most: int) -> set[int]:
        """The `most` chunks that match best, what lies beside the first few, and any that the task points at."""
        order, last = sorted(self.local, key=self.local.__getitem__, reverse=True), len(self.source.chunks) - 1
        telling = (self.named, self.member, self.frame, self.phrase, self.message)
        pointed = (number for scores in telling for number in scores if scores[number] >= 0.5)
        beside = (number + step for number in order[:8] for step in (-1, 1))
        return {number for number in (0, 1, last, *order[:most], *pointed, *beside) if 0 <= number <= last}

    def chunk_features(self, numbers: Iterable[int], kind: str, best_anywhere: float) -> list[dict[str, float]]:
        source, chunks, query = self.source, self.source.chunks, self._query
        body, title, cover, local = scaled(self.body), scaled(self.title), scaled(self.cover), scaled(self.local)
        name_words = scaled(self.name_words)
        order = sorted(local, key=local.__getitem__, reverse=True)
        places = {number: place for place, number in enumerate(order)}
        whole = tally()
        for number, score in local.items():
            whole[chunks[number].owner] = max(whole[chunks[number].owner], score)
        called = self._called_from({number: local[number] for number in order[:3]})
        is_test, adds = float(kind == kinds.TEST), float("feature" in query.intents)
        rows = []
        for number in numbers:
            chunk, owner = chunks[number], source.owner(chunks[number])
            rows.append(
                {
                    "body": body.get(number, 0.0),
                    "title": title.get(number, 0.0),
                    "title cover": cover.get(number, 0.0),
                    "local": local.get(number, 0.0),
                    "place": 1 / (1 + places[number]) if number in places else 0.0,
                    "strength": self.body.get(number, 0.0) / best_anywhere,
                    "before": local.get(number - 1, 0.0),
                    "after": local.get(number + 1, 0.0),
                    "definition": whole.get(chunk.owner, 0.0) if owner else 0.0,
                    "named": self.named.get(number, 0.0),
                    "named around": self.named_around.get(number, 0.0),
                    "name words": name_words.get(number, 0.0),
                    "member": self.member.get(number, 0.0),
                    "frame": self.frame.get(number, 0.0),
                    "phrase": min(self.phrase.get(number, 0.0), 2.0) / 2,
                    "called": called.get(chunk.owner, 0.0),
                    "size": math.log(chunk.size) / 8,
                    "prose": chunk.prose,
                    "opening": float(owner is None and number < 2 and chunk.prose < 0.8),
                    "closing": float(number == len(chunks) - 1),
                    "top level": float(owner is None),
                    "callable": float(owner is not None and owner.kind in _CALLABLE),
                    "constructor": float(owner is not None and last_part(owner.name) in _CONSTRUCTORS),
                    "later part": float(owner is not None and chunk.start > owner.body),
                    "chunks": math.log(len(chunks)) / 5,
                    "test": is_test,
                    "feature": adds,
                    "report": query.report,
                }
            )
        return rows

    def calls(self) -> dict[str, float]:
        """The names that the two best chunks call, as compound terms, weighted by how well the chunks match."""
        found: dict[str, float] = defaultdict(float)
        if kinds.is_code(self.source.path):
            local = scaled(self.local)
            for number in nlargest(2, local, key=local.__getitem__):
                for name in sorted(set(map(compound, _called(self.source.chunk_text(number))))):
                    found[name] += local[number] ** 2
        return found

    def _called_from(self, callers: Scores) -> Scores:
        """For each definition that the `callers` chunks call, the score of the best of those chunks."""
        called = tally()
        for number, score in callers.items():
            names, owner = _called(self.source.chunk_text(number)), self.source.chunks[number].owner
            for index, name in enumerate(self.own_names):
                if name in names and index != owner:
                    called[index] = max(called[index], score)
        return called


def _called(code: str) -> set[str]:
    # Read backwards, each call begins with a bracket, and the engine can skip from one to the next.
    return {name[::-1] for name in _CALL_BACKWARDS.findall(code[::-1])}


def last_part(name: str) -> str:
    return name.rpartition(".")[2]


@lru_cache(maxsize=256)
def _message_pieces(message: str) -> list[tuple[str, frozenset[str]]]:
    """Each run of a few words in a message that is more than filler, with its terms."""
    words = [word.strip("\"'`") for word in message.rstrip(".").split()[:30]]
    runs = (" ".join(words[start : start + _PIECE_WORDS]) for start in range(len(words) - _PIECE_WORDS + 1))
    return [(run, telling) for run in runs if len(run) >= 10 and (telling := frozenset(terms(run)) - FILLER)]


def _lines_with(text: str, part: str) -> list[int]:
    lines: list[int] = []
    line, offset = 1, 0
    while len(lines) < _MOST_PLACES and (found := text.find(part, offset)) >= 0:
        line += text.count("\n", offset, found)
        lines.append(line)
        offset = found + len(part)
    return lines
