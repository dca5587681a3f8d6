"""What a target names, and whether it may be shown. Every command that takes a target reads it here."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from agentpack_git import system
from agentpack_git.code.parsed_file import FIELD, NOT_CODE, ParsedFile, Symbol
from agentpack_git.code.symbol_index import SymbolIndex, defined_in, dotted, is_name
from agentpack_git.errors import TargetError, UsageError
from agentpack_git.git import worktree
from agentpack_git.index import kinds
from agentpack_git.index.cache import Cache, with_cache
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.ignore import CREDENTIAL, IGNORED
from agentpack_git.redact import redact
from agentpack_git.text import can_name_a_file, closest, one_line, quote_path, shell_word, unquote_path

_LONGEST = 4096
"""The most characters of a target, which is the longest path that Linux allows."""
_MOST_CHOICES = 6
"""How many definitions are listed where a name is ambiguous."""
_LINES = re.compile(r"(?s)(.+?)(?::L?|#L)(\d{1,10})(?:(-)L?(\d{1,10})?|:\d{1,10})?")
_ELSEWHERE = "name a file inside the repository, as the pack does"


class NoSuchFileError(TargetError):
    """The text names no file, so it may be the name of a symbol."""


class FolderError(NoSuchFileError):
    """The text names a folder, which only `retrieve` takes."""

    folder = ""
    """Its path from the root with a slash at its end, or "" for the root."""


class Target(NamedTuple):
    path: str
    symbol: str = ""
    lines: tuple[int, int | None] | None = None
    """The first line and the last. Without a last one it goes to the end of the file."""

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
            # A link must not be a way round the rules for its own name.
            if found in corpus.blobs and corpus.visible([system.relative_path(place, corpus.repo.root)]):
                return _checked(Target(found, reading.symbol, reading.lines))
    raise _refusal(readings[-1].path, corpus, cwd)


def retrieve_command(path: str, first: int, last: int) -> str:
    """The end of the command that gives these lines, quoted for a shell."""
    return f"retrieve {shell_word(str(Target(path, lines=(first, last))))}"


def symbols_of(index: SymbolIndex, target: Target) -> list[Symbol]:
    """The definitions of a target's symbol, else the innermost ones on its lines, else its file's top-level ones."""
    shown, name = quote_path(target.path), dotted(target.symbol)
    if not (files := index.files.outlined([target.path])):
        raise TargetError(f"{shown} is binary or too large to be read", "name the file alone, or some of its lines")
    file = files[0]
    outlined = [*file.component(), *map(file.symbol, file.outline.definitions)]
    if name and (found := [symbol for symbol in outlined if symbol.name in (target.symbol, name)]):
        return found
    index.files.open([target.path])  # Only the scopes know of fields.
    known = [symbol for symbol in (*outlined, *map(file.symbol, file.fields())) if symbol.name]
    if found := _named(file, known, name) if target.symbol else _held_by(file, target.lines):
        return found
    close = closest(name, (symbol.name for symbol in known), separator=".") if name else []
    near = ", ".join(f"{shown}::{one_line(redact(other), 120)}" for other in close)
    skeleton = f"list them with `git agentpack retrieve {shell_word(shown)} --mode skeleton`"
    what = f"no '{one_line(target.symbol, 80)}'" if target.symbol else "nothing there"
    raise TargetError(f"{shown} defines {what}", f"nearest: {near}" if near else skeleton)


def symbols_in(corpus: Corpus, target: Target) -> list[Symbol]:
    """As `symbols_of`, for a caller that has no cache open."""
    return with_cache(corpus.repo, lambda cache: symbols_of(SymbolIndex(cache, corpus), target))


def defined_as(corpus: Corpus, name: str, no_file: NoSuchFileError) -> list[Symbol]:
    """The definitions of a bare name, source before tests. `no_file` is what `parse` said of it."""

    def look(cache: Cache) -> list[Symbol]:
        index = SymbolIndex(cache, corpus)
        ending = f".{kinds.extension(name)}"
        if found := index.definitions(name):
            return found
        if any(path.endswith(ending) or f"/{name}/" in f"/{path}" for path in corpus.blobs):
            raise no_file  # It was meant for a file or a folder.
        near = ", ".join(index.nearest(dotted(name)))
        raise TargetError(f"no file or definition {one_line(name, 80)}", f"nearest: {near}" if near else no_file.hint)

    if not is_name(name):
        raise no_file
    found = with_cache(corpus.repo, look)
    constructors = {(symbol.path, f"{symbol.name}.{symbol.bare_name}") for symbol in found}
    return [symbol for symbol in found if (symbol.path, symbol.name) not in constructors]  # Their class holds them.


def resolve(text: str, corpus: Corpus, cwd: Path) -> tuple[Target, list[Symbol]]:
    """A target that means one thing. A symbol gets its qualified name, and comes with its definition and overloads."""
    try:
        target = parse(text, corpus, cwd)
    except NoSuchFileError as no_file:
        symbols = _without_fields(defined_as(corpus, text, no_file))
    else:
        if not target.symbol:
            return target, []
        symbols, text = symbols_in(corpus, target), target.symbol
    found = list(dict.fromkeys(Target(symbol.path, symbol.name) for symbol in symbols))
    if len(found) > 1:
        choices = ", ".join(map(str, found[:_MOST_CHOICES]))
        raise TargetError(f"{len(found)} definitions are named '{one_line(text, 80)}'", f"name one: {choices}")
    return found[0], symbols


def span_of(target: Target, total: int) -> tuple[int, int]:
    """The lines that a target names in a file of `total` lines."""
    start, end = target.lines or (1, None)
    if target.lines and start > total:
        size = f"has {total} lines" if total else "is not that long"
        raise TargetError(f"no line {start}: {quote_path(target.path)} {size}", "ask for a range inside the file")
    return start, min(end or total, total)


def _named(file: ParsedFile, known: Sequence[Symbol], name: str) -> list[Symbol]:
    """The class may be left out, and the module may be put in front. Letter case counts unless nothing has it."""
    found = defined_in([file], name)
    found = found or [symbol for symbol in known if f".{symbol.name}".lower().endswith(f".{name}".lower())]
    return _without_fields([symbol for symbol in found if symbol.name == name] or found)


def _without_fields(symbols: list[Symbol]) -> list[Symbol]:
    """A field gives way to any other definition of its name. It can still be named by its line."""
    return [symbol for symbol in symbols if symbol.kind != FIELD] or symbols


def _held_by(file: ParsedFile, lines: tuple[int, int | None] | None) -> list[Symbol]:
    code = {i: one for i, one in enumerate(file.outline.definitions) if one.kind not in NOT_CODE}
    if not lines:
        return file.component() or [file.symbol(one) for one in code.values() if one.parent < 0]
    first, last = lines
    if first == last and (fields := [field for field in file.fields() if field.line == first]):
        return list(map(file.symbol, fields))
    touched = {i: one for i, one in code.items() if first <= one.end and one.start <= (last or one.start)}
    parents = {one.parent for one in touched.values()}
    return [file.symbol(one) for i, one in touched.items() if i not in parents]


def _checked(target: Target) -> Target:
    if target.lines and (target.lines[0] < 1 or (target.lines[1] is not None and target.lines[1] < target.lines[0])):
        raise UsageError(
            f"not a line range: {target.lines[0]}-{target.lines[1] or ''}", "lines count from 1: PATH:10-40"
        )
    return target


def _places(path: str, corpus: Corpus, cwd: Path) -> list[str]:
    spellings = dict.fromkeys((path, unquote_path(path).replace("\0", ""), path.replace("\\", "/")))
    return [system.joined(base, spelling) for spelling in spellings for base in dict.fromkeys((cwd, corpus.repo.root))]


def _inside(place: str, corpus: Corpus) -> str | None:
    """The path from the root as Git spells it, with links followed; None if that leaves the repository."""
    real, root = Path(system.real_path(place)), corpus.repo.root
    return corpus.spelled(real.relative_to(root).as_posix()) if real.is_relative_to(root) else None


def _refusal(path: str, corpus: Corpus, cwd: Path) -> TargetError:
    shown, places = one_line(quote_path(path), 200), _places(path, corpus, cwd)
    place = next(filter(os.path.lexists, places), places[0])
    inside = _inside(place, corpus)
    if inside is None:
        return TargetError(f"{shown} is outside the repository", _ELSEWHERE)
    if inside.split("/")[0].lower() in (".git", ".agentpack"):
        return TargetError(f"{shown} is not one of the repository's files", _ELSEWHERE)
    if (reason := corpus.hidden.reason(place)) == CREDENTIAL:
        return TargetError(f"{shown} is {CREDENTIAL}, which is never shown", "open it yourself if you need it")
    if reason == IGNORED:
        return TargetError(f"{shown} is {IGNORED}", "remove its pattern there to let agents see it")
    if inside in corpus.absent:
        return TargetError(f"{shown} is outside the sparse checkout", "add its folder with `git sparse-checkout add`")
    if os.path.lexists(place) and worktree.is_ignored(corpus.repo, inside):
        return TargetError(f"{shown} is ignored by Git", "`git check-ignore -v` on it names the rule")
    parents = (parent.as_posix() for parent in (Path(inside), *Path(inside).parents) if parent.name)
    if nested := next((name for name in parents if os.path.lexists(corpus.repo.root / name / ".git")), None):
        return TargetError(f"{shown} belongs to another repository", f"run `git agentpack` inside {quote_path(nested)}")
    if os.path.isdir(place):
        within = [name for name in corpus.blobs if inside == "." or name.startswith(f"{inside}/")]
        if not within:
            return NoSuchFileError(f"{shown} is a folder with no file to show", "list the files with `git ls-files`")
        error = FolderError(f"{shown} is a folder", f"name one of its {len(within)} files: {_listed(within[:8])}")
        error.folder = "" if inside == "." else f"{inside}/"
        return error
    close = closest(inside, corpus.blobs, separator="/")
    return NoSuchFileError(
        f"no file {shown}", f"nearest: {_listed(close)}" if close else "list them with `git ls-files`"
    )


def _listed(paths: list[str]) -> str:
    return ", ".join(map(quote_path, paths))
