"""The digest for ls, find and tree: the shape of the listing, true counts, and its first and last entries."""

import re
from collections import Counter, deque
from functools import reduce
from heapq import nsmallest

from agentpack_git.lazy_regex import lazy
from agentpack_git.output import severity
from agentpack_git.output.detection import LONG_ENTRY, TREE_ENTRY, is_name
from agentpack_git.output.fragments import Draft, Fragment, Rank, SummaryRequest, clip
from agentpack_git.output.frames import shared_start
from agentpack_git.output.lines import LineBlock, plain_lines
from agentpack_git.output.log_digest import StrayLines

_SAMPLES = 5
"""This many first and last entries are shown, so that the reader sees the form and the order of the names."""
_MAX_NAMES, _MAX_KEYS = 500, 20_000
"""The most names of the top folder, and the most folders or suffixes, that are held, so that memory is bounded."""
_TOP, _SUB, _LOOSE = 60, 12, 30
"""How many top folders, subfolders of each, and files at the top are shown when no budget gives room for more."""
_BLOCKS = lazy(r"\w+ [\d.,]+[KMG]?")  # `total 48`, in any language.
_SIZES = lazy(r" *(?:\d[\d.,]*[KMGT]?\s+){1,2}(?=\S)")  # `ls -is`, `du`, `find -printf`.
_TOTALS = lazy(r"\d+ director(?:y|ies)(?:, \d+ files?)?$")


class ListingDigest:
    def __init__(self) -> None:
        self._stray = StrayLines()
        self._folders: Counter[str] = Counter()
        """How many entries each folder holds directly."""
        self._suffixes: Counter[str] = Counter()
        self._head: list[str] = []
        self._tail: deque[str] = deque(maxlen=_SAMPLES)
        self._shallow: dict[str, list[str]] = {}
        self._branch: list[str] = []
        self._folder = self._totals = ""
        self._tree = self._long = self._sized = self._commas = False
        self._entries = self._files = self._subfolders = 0

    def take(self, block: LineBlock) -> None:
        lines = plain_lines(block.data)
        if block.first == 1:
            self._tree = any(map(TREE_ENTRY.match, lines[:5]))
            self._long = any(map(LONG_ENTRY.match, lines[:5]))
            entries = [line for line in lines[:200] if line and line[-1] != ":" and not _BLOCKS.fullmatch(line)]
            self._sized = not self._long and all(map(_SIZES.match, entries))
            self._commas = sum(", " in line for line in entries) * 3 > len(entries)
        paths = []
        for number, line in enumerate(lines, block.first):
            found = self._read(line) if line else []
            if found is None:
                self._stray.add(number, line)
            else:
                paths += found
        self._count(paths)

    def _read(self, line: str) -> list[str] | None:
        """The paths that a line lists; None if it is no part of a listing."""
        if self._tree:
            return self._read_branch(line)
        if self._long and (entry := LONG_ENTRY.match(line)):
            return self._read_long(entry)
        if self._sized and (sizes := _SIZES.match(line)):
            line = line[sizes.end() :]
        if line[0] == '"':  # `ls -Q`
            line = line.replace('"', "") or line
        if "/" not in line and "." not in line and severity.level_of(line) == severity.FAILURE:
            return None  # It is a message, such as the shell's `Killed`.
        if line[-1] == ":" and is_name(line[:-1]):
            self._folder = line[:-1].rstrip("/") + "/"
            return []
        return self._read_names(line)

    def _read_branch(self, line: str) -> list[str] | None:
        if entry := TREE_ENTRY.match(line):
            name = re.sub(r"^\[.*?\]  ", "", line[entry.end() :]).partition(" -> ")[0].rstrip("/")
            self._branch[entry.end() // 4 - 1 :] = [name]
            return ["/".join(self._branch)]
        if _TOTALS.match(line):
            self._totals = line
        return [] if self._totals == line or is_name(line) else None

    def _read_long(self, entry: re.Match[str]) -> list[str]:
        name = entry.string[entry.end() :].partition(" -> ")[0].replace("\\ ", " ")
        if name in (".", ".."):
            return []
        if entry[1] == "d":
            self._subfolders += 1
        else:
            self._files += 1
        return [self._folder + name]

    def _read_names(self, line: str) -> list[str] | None:
        if " " not in line and "\t" not in line and not self._long:
            return [self._folder + (line.rstrip(",") if self._commas else line)]
        if _BLOCKS.fullmatch(line):
            return []
        names = line.rstrip(",").split(", ") if self._commas else re.split(r"\s{2,}|\t", line.strip())
        return [self._folder + name for name in names] if not self._long and all(map(is_name, names)) else None

    def _count(self, paths: list[str]) -> None:
        paths = [path.removeprefix("./") for path in paths if path != "."]
        self._entries += len(paths)
        self._head += paths[: _SAMPLES - len(self._head)]
        self._tail += paths[-_SAMPLES:]
        parts = [path.replace("\\", "/").rstrip("/").rpartition("/") for path in paths]
        self._folders.update(folder for folder, _, _ in parts)
        self._suffixes.update(name[dot:] for _, _, name in parts if (dot := name.rfind(".")) > 0)
        self._shallow = {top: self._shallow.get(top, []) for top in nsmallest(2, self._folders, key=len)}
        for top, names in self._shallow.items():
            names += [name for folder, _, name in parts if folder == top][: _MAX_NAMES - len(names)]
        while len(self._folders) > _MAX_KEYS:
            # The deepest folders are merged into their parents; counts stay true.
            depth = max(folder.count("/") for folder in self._folders)
            merged: Counter[str] = Counter()
            for place, (folder, count) in enumerate(self._folders.items()):
                deepest = folder.count("/") == depth and (depth or place > _MAX_KEYS // 2)
                merged[folder.rpartition("/")[0] if deepest else folder] += count
            self._folders = merged
        if len(self._suffixes) > _MAX_KEYS:
            self._suffixes = Counter(dict(self._suffixes.most_common(100)))

    def draft(self, request: SummaryRequest) -> Draft:
        root = _common_folder(self._folders)
        known = f"{self._files} files, {self._subfolders} directories" if self._long else self._totals
        header = f"{self._entries} entries" + (f" under {root}/" if root else "") + (f" ({known})" if known else "")
        totals: Counter[str] = Counter()
        children: dict[str, Counter[str]] = {}
        for folder, count in self._folders.items():
            first, _, rest = folder[len(root) :].lstrip("/").partition("/")
            totals[first] += count
            children.setdefault(first, Counter())[rest.partition("/")[0]] += count
        totals.pop("", None)
        fragments = [Fragment(f"\n{header}", Rank.HEADER)]
        largest = {name for name, _ in totals.most_common(_TOP)}
        for name, count in totals.items():
            rank = Rank.ESSENTIAL if name in largest else Rank.EXTRA
            fragments.append(Fragment(f"\n{name}/ {count}", rank, "folder", turn=1))
            children[name].pop("", None)
            if name in largest and children[name]:
                fragments.append(Fragment(f": {_shares(children[name], _SUB, '/')}", Rank.MORE))
        loose = [name for name in self._shallow.get(root, []) if name.rstrip("/") not in totals]
        for place, name in enumerate(loose):
            joint = ", " if place else "\nat the top: "
            fragments.append(Fragment(joint + name, Rank.PLACE if place < _LOOSE else Rank.EXTRA, "name"))
        if self._suffixes:
            fragments.append(Fragment(f"\ntypes: {_shares(self._suffixes, 8, '')}", Rank.DETAIL))
        fragments.append(Fragment("\nfirst: " + ", ".join(map(clip, self._head)), Rank.IMPORTANT))
        fragments.append(Fragment("\nlast: " + ", ".join(map(clip, self._tail)), Rank.IMPORTANT))
        allowance = request.max_tokens * 4 if request.max_tokens else 0
        unnamed = Counter(name=max(self._folders[root] - _MAX_NAMES, 0))
        return self._stray.complete(Draft("listing", fragments, allowance, unnamed), request)


def _common_folder(folders: Counter[str]) -> str:
    inner = sorted(folders, key=len)
    if len(inner) > 1 and folders[inner[0]] == 1 and all(f"{name}/".startswith(f"{inner[1]}/") for name in inner[1:]):
        del inner[0]  # `find src` lists `src` itself.
    return "/".join(reduce(shared_start, (folder.split("/") for folder in inner))) if inner else ""


def _shares(counts: Counter[str], most: int, mark: str) -> str:
    more = f", {len(counts) - most} more" if len(counts) > most else ""
    return ", ".join(f"{name}{mark} {count}" for name, count in counts.most_common(most)) + more
