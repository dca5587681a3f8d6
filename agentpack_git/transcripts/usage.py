"""The figures of each step of a transcript. They are cached, so that a transcript is read once, and then only its end.

The cache holds counts, times, branches and paths, and none of what was said.
"""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from hashlib import blake2b
from itertools import pairwise
from typing import NamedTuple

from agentpack_git import system
from agentpack_git.git import glance
from agentpack_git.index.cache import Cache
from agentpack_git.store.records.cost import Tokens, weigh
from agentpack_git.transcripts.sources import Source, is_within
from agentpack_git.transcripts.transcript import READ, SEARCH, SHELL, Call, Transcript

KEPT = 50_000
"""How many transcripts the cache keeps the figures of."""
_TOPIC, _ROOTS_TOPIC = "steps", "work trees"
_STRETCH_BYTES = 16 << 20
"""A long transcript is read in stretches of this size, which bounds the memory that it takes."""
_LARGEST = 10**10
"""A step with a larger count of tokens or dollars is taken for damage."""
_OUR_SEARCHES = [("agentpack", verb) for verb in ("find", "retrieve", "trace", "pack")]


class Spent(NamedTuple):
    """One step."""

    id: int
    """The same in every transcript that repeats the step."""
    time: float
    branch: str
    context: int
    cached: int
    written: int
    output: int
    dollars: float
    previous: int
    is_subagent: bool
    follows_prompt: bool
    action: str
    """`talk` if it called no tool, `look` if it only read or searched, or else `work`."""
    committed_in: list[str]
    """The folders in which it ran `git commit`."""
    read: dict[str, int]
    """The files by their full paths, each with the characters that came back."""
    edited: list[str]

    @property
    def weighted(self) -> float:
        return weigh(self.context, self.cached, self.output)

    @property
    def tokens(self) -> Tokens:
        return Tokens(self.context - self.cached - self.written, self.cached, self.written, self.output)


class Usage(NamedTuple):
    conversation: str
    """Its id, which for a subagent is that of the conversation that started it."""
    folders: list[str]
    steps: list[Spent]
    bills: dict[float, float]

    def priced(self) -> Iterator[tuple[Spent, float]]:
        """Each step with its dollars. What a running total has grown by is shared among the steps since the last."""
        place, before = 0, 0.0
        for time, total in sorted(self.bills.items()):
            start = place
            while place < len(self.steps) and self.steps[place].time <= time:
                place += 1
            if weight := sum(step.weighted for step in self.steps[start:place]):
                # A total that has fallen was begun again, when the conversation was resumed.
                rate, before = (total - before if total >= before else total) / weight, total
                yield from ((step, step.weighted * rate) for step in self.steps[start:place])
        yield from ((step, step.dollars) for step in self.steps[place:])


def key(source: Source) -> str:
    return ascii((source.path, source.id))


def is_about(folders: Sequence[str], roots: Collection[str]) -> bool:
    """Whether a conversation worked in one of these work trees, or in a folder inside one that has gone since."""
    return any(
        glance.root_of(system.real_path(folder)) in roots if os.path.isdir(folder) else is_within(folder, roots)
        for folder in folders
        if "\0" not in folder
    )


def with_removed(cache: Cache, roots: Collection[str]) -> set[str]:
    """These work trees, which are remembered, and those of earlier calls that have gone. Git forgets a removed one."""
    known = cache.recall(_ROOTS_TOPIC, [""]).get("", [])
    if not set(known).issuperset(roots):
        cache.remember(_ROOTS_TOPIC, {"": sorted({*known, *roots})}, 1)
    return {*roots, *(root for root in known if not os.path.exists(root))}


def of(cache: Cache, source: Source, advance: Callable[[int], None] = lambda place: None) -> Usage:
    """The figures as they stand now. `advance` is told how many bytes of the transcript have been dealt with."""
    usage, stamp, start = Usage("", [], [], {}), (source.changed, source.size), 0
    if kept := cache.recall(_TOPIC, [key(source)]).get(key(source)):
        was, start, conversation, folders, steps, bills = kept
        usage = Usage(conversation, folders, list(map(Spent._make, steps)), bills)
        if was == stamp:
            return usage
    if source.agent in ("claude", "codex"):
        with suppress(OSError):  # An agent deletes its old transcripts.
            usage, start = _read_on(source, usage, start, advance)
    else:  # The others rewrite what they have written, or sum it up at the end.
        transcript = source.read()
        usage = _joined(Usage("", [], [], {}), transcript, list(_spent(transcript)))
    plain = (stamp, start, usage.conversation, usage.folders, list(map(tuple, usage.steps)), usage.bills)
    cache.remember(_TOPIC, {key(source): plain}, KEPT)
    return usage


def _read_on(source: Source, usage: Usage, start: int, advance: Callable[[int], None]) -> tuple[Usage, int]:
    """Read from the byte `start`, and give the next start too.

    A stretch begins with the last two steps of the one before. The first of them shows that the file is still the
    same one, and the second may have been unfinished.
    """
    while True:
        reader = source.reader()
        places, end = reader.read_on(source.path, start, _STRETCH_BYTES)
        steps = list(_spent(reader.transcript))
        if not start:
            usage = _joined(Usage("", [], [], {}), reader.transcript, steps)
        elif steps[:1] and [steps[0].id] == [step.id for step in usage.steps[-2:-1]]:
            usage = _joined(usage._replace(steps=usage.steps[:-1]), reader.transcript, steps[1:])
        else:
            transcript = source.read()
            return _joined(Usage("", [], [], {}), transcript, list(_spent(transcript))), 0
        is_last = end < start + _STRETCH_BYTES or len(places) < 3
        start = places[-2] if len(places) > 1 else start
        advance(end)
        if is_last:
            return usage, start


def _joined(usage: Usage, transcript: Transcript, steps: list[Spent]) -> Usage:
    conversation = (transcript.is_subagent and transcript.parent) or transcript.id
    folders = list(dict.fromkeys((*usage.folders, *transcript.folders)))
    bills = {time: total for time, total in transcript.bills.items() if 0 <= total < _LARGEST}
    return Usage(conversation, folders, usage.steps + steps, usage.bills | bills)


def _spent(transcript: Transcript) -> Iterator[Spent]:
    prompted = {turn.steps[0] for turn in transcript.turns if turn.words and turn.steps}
    for step in transcript.steps:
        id = blake2b(ascii((step.id, step.time, step.context, step.cached)).encode(), digest_size=7).digest()
        counts = (step.context, step.cached, step.written, step.output)
        if min(counts) < 0 or max(counts) > _LARGEST or step.cached + step.written > step.context:
            counts = (0, 0, 0, 0)
        yield Spent(
            int.from_bytes(id, "big"),
            step.time,
            step.branch,
            *counts,
            step.dollars if 0 <= step.dollars < _LARGEST else 0,
            step.previous if 0 < step.previous < _LARGEST else 0,
            step.is_subagent or transcript.is_subagent,
            step in prompted,
            *_action(step.calls),
            *_files(step.calls),
        )


def _action(calls: Sequence[Call]) -> tuple[str, list[str]]:
    """What a step did, and where it committed."""
    from agentpack_git.shell.commands import split
    from agentpack_git.shell.tools import purpose_of, tool_of

    # A call of no known kind that has a command is a script of Codex's, whose own calls are listed too.
    calls = [call for call in calls if call.kind == SHELL or not call.command] or calls
    only_looks, committed_in = all(call.kind in (READ, SEARCH, SHELL) for call in calls), []
    for call in calls:
        for command in split(call.command) if call.kind == SHELL else ():
            tool = tool_of(command)
            words = tuple(tool.operands) if tool.name == "git" else ()
            if words[:1] == ("commit",):
                options = pairwise(tool.arguments[: tool.arguments.index("commit")])
                folders = (command.folder, *(value for option, value in options if option == "-C"))
                committed_in.append(system.joined(call.folder, *map(os.path.expanduser, folders)))
            only_looks = only_looks and (words[:2] in _OUR_SEARCHES or purpose_of(command) in ("look", "prepare"))
    return "talk" if not calls else "look" if only_looks else "work", committed_in


def _files(calls: Sequence[Call]) -> tuple[dict[str, int], list[str]]:
    from agentpack_git.transcripts import touched

    read, edited = dict[str, int](), list[str]()
    for call in calls:
        top = os.path.splitdrive(call.folder)[0] + os.sep
        written, shown = ([system.joined(top, path) for path in paths] for paths in touched.files([call], top))
        edited += written
        # A word of a command that names no file is part of what was said.
        paths = [path for path in shown if call.kind == READ or os.path.isfile(path)]
        read |= dict.fromkeys(paths, call.size // max(len(paths), 1))
    return read, edited
