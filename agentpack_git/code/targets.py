"""What a target names, and whether it may be shown."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agentpack_git.errors import TargetError, UsageError
from agentpack_git.git import worktree
from agentpack_git.index.corpus import Corpus
from agentpack_git.redact import is_credential_file, redact
from agentpack_git.text import can_name_a_file, one_line, quote_path, shell_word, unquote_path

if TYPE_CHECKING:
    from agentpack_git.code.source import Source

_LONGEST = 4096
_LINES = re.compile(r"(?s)(.+?)(?::L?|#L)(\d{1,10})(?:(-)L?(\d{1,10})?|:\d{1,10})?")
_ELSEWHERE = "name a file inside the repository, as the pack does"


class NoSuchFileError(TargetError):
    """The text names no file, so it may be the name of a symbol."""


class Target(NamedTuple):
    path: str
    symbol: str = ""
    lines: tuple[int, int | None] | None = None
    """First and last; no last means the end of the file."""

    def __str__(self) -> str:
        if self.lines:
            return f"{quote_path(self.path)}:{self.lines[0]}-{self.lines[1] or ''}"
        return quote_path(self.path) + (f"::{self.symbol}" if self.symbol else "")


def parse(text: str, corpus: Corpus, cwd: Path) -> Target:
    """`path`, `path::Class.method` or `path:10-40`. A path is looked for from `cwd`, then from the root."""
    if not text or not can_name_a_file(text) or len(text) > _LONGEST:
        raise UsageError(f"not a target: '{one_line(text, 60)}'", "give PATH, PATH::Class.method or PATH:10-40")
    readings = [Target(text)]  # A file's name may hold a colon.
    path, marked, symbol = text.partition("::")
    if marked and path:
        readings.append(Target(path, symbol.strip()))
    elif match := _LINES.fullmatch(text):
        last = int(match[4]) if match[4] else None if match[3] else int(match[2])
        readings.append(Target(match[1], lines=(int(match[2]), last)))
    for reading in readings:
        for place in _places(reading.path, corpus, cwd):
            found = _inside(place, corpus)
            # A link must not be a way around the rules for its own name.
            if found in corpus.blobs and corpus.visible([os.path.relpath(place, corpus.repo.root)]):
                return _checked(Target(found, reading.symbol, reading.lines))
    raise _refusal(readings[-1].path, corpus, cwd)


def retrieve_command(path: str, first: int, last: int) -> str:
    """The end of the command that gives these lines, quoted for a shell."""
    return f"retrieve {shell_word(str(Target(path, lines=(first, last))))}"


def definitions_named(source: "Source", symbol: str) -> list[int]:
    """Every definition of that name, such as overloads. The class may be left out."""
    names = [definition.name for definition in source.outline.definitions]
    dotted = re.sub(r"::|#", ".", symbol).removesuffix("()")
    exact = [index for index, name in enumerate(names) if name in (symbol, dotted)]
    close = [index for index, name in enumerate(names) if f".{name}".lower().endswith(f".{dotted}".lower())]
    if dotted and (found := exact or [index for index in close if names[index].endswith(dotted)] or close):
        return found
    # Outlines leave namespaces out of names, as in Ruby's `module M; class C`.
    outer, _, inner = dotted.partition(".")
    opens = re.compile(rf"\b(?:module|namespace|package|mod)\s[^=(]*\b{re.escape(outer)}\b")
    if inner and outer and inner.count(".") < 20 and any(opens.search(line[:200]) for line in source.lines):
        return definitions_named(source, inner)
    shown = quote_path(source.path)
    near = [f"{shown}::{one_line(redact(name), 120)}" for name in nearest(dotted, filter(None, names), ".")]
    hint = (
        f"nearest: {', '.join(near)}"
        if near
        else f"list them with `git agentpack retrieve {shell_word(shown)} --mode skeleton`"
    )
    raise TargetError(f"{shown} defines no '{one_line(symbol, 80)}'", hint)


def span_of(target: Target, total: int) -> tuple[int, int]:
    """The lines that a target names in a file of `total` lines."""
    start, end = target.lines or (1, None)
    if target.lines and start > total:
        size = f"has {total} lines" if total else "is not that long"
        raise TargetError(f"no line {start}: {quote_path(target.path)} {size}", "ask for a range inside the file")
    return start, min(end or total, total)


def nearest(wanted: str, names: Iterable[str], separator: str) -> list[str]:
    """The few names most like `wanted`, as a whole or in their last part."""
    from difflib import get_close_matches

    wanted, by_last = wanted.lower()[:200], dict[str, list[str]]()
    for name in names:
        by_last.setdefault(name.rpartition(separator)[2].lower(), []).append(name)
    last = wanted.rpartition(separator)[2]
    close = get_close_matches(last, by_last, 5, 0.6) or [name for name in by_last if last and last in name][:5]
    found = []
    for part in close:
        whole = {name.lower(): name for name in by_last[part]}
        found += [whole[name] for name in get_close_matches(wanted, whole, 3, 0)]
    return found[:5]


def _checked(target: Target) -> Target:
    if target.lines and (target.lines[0] < 1 or (target.lines[1] is not None and target.lines[1] < target.lines[0])):
        raise UsageError(
            f"not a line range: {target.lines[0]}-{target.lines[1] or ''}", "lines count from 1: PATH:10-40"
        )
    return target


def _places(path: str, corpus: Corpus, cwd: Path) -> list[str]:
    spellings = dict.fromkeys((path, unquote_path(path).replace("\0", ""), path.replace("\\", "/")))
    return [os.path.join(base, spelling) for spelling in spellings for base in dict.fromkeys((cwd, corpus.repo.root))]


def _inside(place: str, corpus: Corpus) -> str | None:
    """The path from the root, with links followed; None if that leaves the repository."""
    real = Path(os.path.realpath(place))
    return real.relative_to(corpus.repo.root).as_posix() if real.is_relative_to(corpus.repo.root) else None


def _refusal(path: str, corpus: Corpus, cwd: Path) -> TargetError:
    shown, places = one_line(quote_path(path), 200), _places(path, corpus, cwd)
    place = next(filter(os.path.lexists, places), places[0])
    inside = _inside(place, corpus)
    if inside is None:
        return TargetError(f"{shown} is outside the repository", _ELSEWHERE)
    if inside.split("/")[0].lower() in (".git", ".agentpack"):
        return TargetError(f"{shown} is not one of the repository's files", _ELSEWHERE)
    if is_credential_file(inside) or is_credential_file(path):
        return TargetError(f"{shown} is a credential file, which is never shown", "open it yourself if you need it")
    if not corpus.visible([inside]) or not corpus.visible([os.path.relpath(place, corpus.repo.root)]):
        return TargetError(f"{shown} is ignored by .agentignore", "remove its pattern there to let agents see it")
    if os.path.lexists(place) and worktree.is_ignored(corpus.repo, inside):
        return TargetError(f"{shown} is ignored by Git", "`git check-ignore -v` on it names the rule")
    parents = (parent.as_posix() for parent in (Path(inside), *Path(inside).parents) if parent.name)
    if nested := next((name for name in parents if os.path.lexists(corpus.repo.root / name / ".git")), None):
        return TargetError(f"{shown} belongs to another repository", f"run `git agentpack` inside {quote_path(nested)}")
    if os.path.isdir(place):
        within = [name for name in corpus.blobs if inside == "." or name.startswith(f"{inside}/")]
        return NoSuchFileError(f"{shown} is a folder", f"name one of its {len(within)} files: {_listed(within[:8])}")
    close = nearest(inside, corpus.blobs, "/")
    return NoSuchFileError(
        f"no file {shown}", f"nearest: {_listed(close)}" if close else "list them with `git ls-files`"
    )


def _listed(paths: list[str]) -> str:
    return ", ".join(map(quote_path, paths))
