"""`retrieve`: whatever a pack left out, checked against what the pack saw."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from agentpack_git import tokens
from agentpack_git.code.targets import FolderError, NoSuchFileError, Target, defined_as, parse
from agentpack_git.compiler import Count, most_that_fit, within
from agentpack_git.errors import BudgetTooSmallError, StaleError, TargetError, UsageError
from agentpack_git.git.repo import Repo
from agentpack_git.index import corpus as corpora
from agentpack_git.index import kinds
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.notebooks import is_notebook, last_line
from agentpack_git.pack import registry as registries
from agentpack_git.pack.excerpts import Excerpt, Reader, as_stored, render
from agentpack_git.pack.registry import Registry, Requester
from agentpack_git.store import events, queue
from agentpack_git.store.state import State
from agentpack_git.text import closest, counted, one_line, quote_path

MODES = ("full", "symbols", "skeleton", "summary", "diff", "as_stored")
KINDS = ("any", "selected", "omitted")

_MOST_DEFINITIONS, _MOST_LISTED = 3, 10
"""How many definitions of a bare name are served, and how many further ones are listed."""
_TITLE_TOKENS = 30
"""The room that a map leaves for the title above it."""
_PACK_FIRST = 'make one with `git agentpack pack "TASK"`'


@dataclass(frozen=True)
class Retrieval:
    text: str
    """The blocks, rendered for an agent."""
    blocks: tuple[Excerpt, ...]
    tokens: int
    notes: tuple[str, ...] = ()
    """Why some of several targets were not served, and which other definitions a name has. They end `text`."""


def retrieve(
    repo: Repo,
    cwd: Path,
    targets: Sequence[str] = (),
    block_ids: Sequence[str] = (),
    *,
    mode: str = "full",
    kind: str = "any",
    allow_stale: bool = False,
    max_tokens: int | None = None,
    max_bytes: int | None = None,
    requester: Requester | None = None,
) -> Retrieval:
    """`max_bytes` limits the answer only where `max_tokens` is not given."""
    for name, value, choices in (("mode", mode, MODES), ("kind", kind, KINDS)):
        if value not in choices:
            raise UsageError(f"no {name} is named '{one_line(value, 40)}'", f"use one of {', '.join(choices)}")
    if not targets and not block_ids and kind == "any":
        raise UsageError("nothing to retrieve", "give NAME, PATH, PATH::Class.method, PATH:10-40, --block-id or --kind")
    started, state = time.perf_counter(), State(repo.root)
    queue.wait(repo)  # A commit's hooks may be about to refresh the pack.
    registry = registries.read(state)
    if requester:
        registry = requester.own(registry, block_ids)
    if registry is None and (block_ids or kind != "any" or mode == "as_stored"):
        raise TargetError("there is no pack to retrieve from", _PACK_FIRST)
    map_tokens = max(max_tokens // max(len(targets), 1) - _TITLE_TOKENS, 1) if max_tokens else 0
    server = _Server(corpora.of_work_tree(repo), registry, mode, allow_stale, map_tokens)

    excerpts = server.serve(targets, block_ids, cwd)
    if kind != "any":
        excerpts = server.of_kind(excerpts, kind)
    notes = tuple(server.notes)

    count = tokens.counter().count
    ending = "".join(f"[{note}]\n" for note in notes)
    excerpts, text = _within(excerpts, ending, max_tokens, count)
    if max_bytes and max_tokens is None:
        with suppress(BudgetTooSmallError):  # The first line alone is longer, so nothing is cut.
            excerpts, text = _within(excerpts, ending, max_bytes, lambda text: len(text.encode(errors="replace")))
    result = Retrieval(text, tuple(excerpts), count(text), notes)
    event = events.Retrieved(
        pack=registry.pack.id if registry else None,
        task=registry.pack.task_id if registry else None,
        blocks=tuple(events.Served(e.path, e.name[:200], e.view, e.start, e.end) for e in excerpts[:50]),
        tokens=result.tokens,
        seconds=time.perf_counter() - started,
    )
    events.log(state, event)
    return result


class _Server:
    """Serves targets from the work tree, and says where that differs from what the latest pack saw."""

    def __init__(
        self, corpus: Corpus, registry: Registry | None, mode: str, allow_stale: bool, map_tokens: int
    ) -> None:
        """`map_tokens` is the room for a folder's map, or 0 for the usual."""
        self._map_tokens = map_tokens
        self._corpus, self._registry, self._mode, self._allow_stale = corpus, registry, mode, allow_stale
        self._reader = Reader(corpus)
        self.notes: list[str] = []

    def serve(self, targets: Sequence[str], block_ids: Sequence[str], cwd: Path) -> list[Excerpt]:
        """One bad target is only noted, unless nothing else was served."""
        requests = [partial(self.named, text, cwd) for text in targets] + [partial(self.block, id) for id in block_ids]
        excerpts, failures = [], []
        for request in requests:
            try:
                excerpts += request()
            except (TargetError, StaleError, UsageError) as error:
                failures.append(error)
        if failures and not excerpts:
            raise failures[0]
        self.notes += [one_line(f"not served: {error.message}; {error.hint}", 600) for error in failures]
        return excerpts

    def of_kind(self, excerpts: list[Excerpt], kind: str) -> list[Excerpt]:
        """`excerpts`, which must be of the pack's selected or omitted files; if there are none, all those files."""
        assert self._registry
        pack = self._registry.pack
        listed = [file.path for file in (pack.files if kind == "selected" else pack.omitted)]
        if stray := next((excerpt.path for excerpt in excerpts if excerpt.path not in listed), None):
            raise TargetError(f"{quote_path(stray)} is not among the pack's {kind} files", "leave out `--kind`")
        return excerpts or self.read_all(listed)

    def named(self, text: str, cwd: Path) -> list[Excerpt]:
        """What a target names, which for a folder is its map, or else the definitions of a bare name."""
        if self._corpus.absent or self._corpus.repositories:
            try:
                with suppress(FolderError):
                    self._target(text, cwd)
            except TargetError:  # `find` also points into submodules, and outside a sparse checkout.
                self._corpus = self._corpus.widened
                self._reader = Reader(self._corpus)
        try:
            target = self._target(text, cwd)
        except FolderError as error:
            if self._mode in ("diff", "as_stored") or re.search(r"::|:\d", text):
                raise
            return [self._map(error.folder)]
        except NoSuchFileError as error:
            return [excerpt for target in self._definitions(text, error) for excerpt in self.read(target)]
        return self.read(target)

    def _map(self, folder: str) -> Excerpt:
        from agentpack_git.pack import maps  # Most calls name no folder.

        text = maps.of_folder(self._corpus, folder, self._map_tokens or maps.BUDGET)
        return Excerpt(folder or "./", text, "map", language=None)

    def _definitions(self, name: str, no_file: NoSuchFileError) -> list[Target]:
        found = list(dict.fromkeys(Target(one.path, one.name) for one in defined_as(self._corpus, name, no_file)))
        if others := found[_MOST_DEFINITIONS:]:
            listed = ", ".join(map(str, others[:_MOST_LISTED])) + (", …" if len(others) > _MOST_LISTED else "")
            self.notes.append(f"{counted(len(others), 'more definition')} of {name}: {listed}")
        return found[:_MOST_DEFINITIONS]

    def _target(self, text: str, cwd: Path) -> Target:
        # What the pack showed can be had even after its file is deleted.
        gone = self._registry and text in self._registry.views and text not in self._corpus.blobs
        if gone and self._mode == "as_stored" and self._corpus.visible([text]):
            return Target(text)
        return parse(text, self._corpus, cwd)

    def read(self, target: Target) -> list[Excerpt]:
        path, stale = target.path, self._is_stale(target.path)
        if stale and self._mode == "full" and target == Target(path) and not self._allow_stale:
            raise StaleError(
                f"{quote_path(path)} changed since the pack; --allow-stale reads it as it is now",
                "add `--allow-stale`, or run `git agentpack pack` again",
            )
        if self._mode == "as_stored":
            found = self._stored(target)
        else:
            found = self._reader.read(target, self._mode, self._registry.bases.get(path) if self._registry else None)
        return [self._marked(excerpt, stale=stale) for excerpt in found]

    def _marked(self, excerpt: Excerpt, *, stale: bool) -> Excerpt:
        note = "" if excerpt.text.isascii() else excerpt.encoding_note or self._corpus.encoding_note(excerpt.path)
        return replace(excerpt, stale=stale, encoding_note=note)

    def read_all(self, paths: Sequence[str]) -> list[Excerpt]:
        """Those of `paths` that can be served: a pack also lists binary files, and files may have gone since."""
        found = []
        for path in self._corpus.visible(paths):
            try:
                if self._mode == "as_stored" or (path in self._corpus.blobs and kinds.by_path(path) != kinds.BINARY):
                    found += self.read(Target(path))
            except TargetError:
                continue
        if not found:
            raise TargetError(f"the pack has no such files with a {self._mode} view", "name a file, or another --mode")
        return found

    def block(self, id: str) -> list[Excerpt]:
        assert self._registry
        known, id = self._registry.blocks, id.strip().lstrip("#").lower()
        if id not in known:
            close = [f"{near} ({known[near].name})" for near in closest(id, known)]
            hint = f"nearest: {', '.join(close)}" if close else "`git agentpack pack --format json` lists the ids"
            raise TargetError(f"the latest pack has no block '{one_line(id, 40)}'", hint)
        stored = known[id]
        if not self._corpus.visible([stored.path]):
            raise TargetError(f"{quote_path(stored.path)} is now ignored by .agentignore", "run `git agentpack pack`")
        if stored.text is not None and (self._mode == "as_stored" or stored.path not in self._corpus.blobs):
            found = [as_stored(stored)]
        elif stored.path not in self._corpus.blobs:
            raise TargetError(f"{quote_path(stored.path)} is gone", "run `git agentpack pack` again")
        else:
            found = [self._reader.block(id, stored, self._registry.bases.get(stored.path))]
            if self._mode in ("skeleton", "summary") and found[0].start and found[0].view != "as_stored":
                found = self._reader.read(Target(stored.path, lines=(found[0].start, found[0].end)), self._mode, None)
        return [self._marked(excerpt, stale=self._is_stale(stored.path)) for excerpt in found]

    def _stored(self, target: Target) -> list[Excerpt]:
        assert self._registry
        path, (first, last) = target.path, target.lines or (1, None)
        if target == Target(path) and path in self._registry.views:
            return [Excerpt(path, self._registry.views[path], "as_stored", language=None)]
        found = [
            as_stored(block)
            for block in self._registry.blocks.values()
            if block.path == path
            and block.text is not None
            and (not target.symbol or f".{target.symbol}." in f".{block.name}.")
            and first <= block.end
            and block.start <= (last or block.start)
        ]
        if not found:
            raise TargetError(f"the pack did not show that of {quote_path(path)}", "leave out `--mode as_stored`")
        return found

    def _is_stale(self, path: str) -> bool:
        if self._registry is None or path.startswith(tuple(self._corpus.inner)):
            return False
        pack, corpus = self._registry.pack, self._corpus
        listed = {file.path: file.blob for file in pack.files} | {file.path: file.blob for file in pack.omitted}
        then = pack.dirty.get(path) or listed.get(path)
        if then is None and path not in pack.dirty and pack.head:
            then = corpus.repo.object_id(f"{pack.head}:{path}")
        # A commit changes the id of a file that Git converts, but not its bytes.
        return then != corpus.blobs.get(path) and then != corpora.content_id(corpus.repo, path)


def _within(excerpts: list[Excerpt], notes: str, limit: int | None, count: Count) -> tuple[list[Excerpt], str]:
    """The leading lines that fit in `limit`, and a note of what did not."""
    if limit is None:
        return excerpts, "".join(map(render, excerpts)) + notes
    lines = [excerpt.text.split("\n") for excerpt in excerpts]

    def leading(shown: int) -> list[Excerpt]:
        kept = []
        for excerpt, own in zip(excerpts, lines, strict=True):
            if shown >= len(own):
                kept.append(excerpt)
            elif shown > 0:
                cut = len(own) - shown
                end = excerpt.end - cut if excerpt.end else None
                if is_notebook(excerpt.path) and excerpt.start and excerpt.end:
                    end = last_line(own[:shown], excerpt.start)
                    cut = excerpt.end - end
                view = "lines" if excerpt.view == "full" else excerpt.view
                language = excerpt.language or ""  # Fenced anew, since the cut may fall inside a fence.
                kept.append(
                    replace(excerpt, text="\n".join(own[:shown]), view=view, end=end, cut=cut, language=language)
                )
            shown -= len(own)
        return kept

    def text(shown: int) -> str:
        kept = leading(shown)
        left = excerpts[len(kept) :]
        names = ", ".join(list(dict.fromkeys(quote_path(excerpt.path) for excerpt in left))[:3])
        return "".join(map(render, kept)) + (f"[{len(left)} more not shown, from {names}]\n" if left else "") + notes

    total = sum(map(len, lines))
    shown = most_that_fit(text, total, within(limit, count))
    if not shown:
        raise BudgetTooSmallError(limit, min(count(text(1)), count(text(total))), "--max-tokens")
    return leading(shown), text(shown)
