"""Where the task's identifiers and quoted messages occur: every place, or that there is none, or too many."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from agentpack_git.code.searched_files import Match
from agentpack_git.code.symbol_index import SymbolIndex, precedence
from agentpack_git.compiler import Layer, Trim
from agentpack_git.index import kinds
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.terms import terms
from agentpack_git.pack import pointers
from agentpack_git.pack.sections import Sections
from agentpack_git.rank.query import FILLER, Query, name_parts
from agentpack_git.rank.ranking import Ranking
from agentpack_git.redact import redact
from agentpack_git.store.records.pack import Pointer
from agentpack_git.text import counted, one_line, split_lines

_MOST_NAMES, _MOST_MESSAGES, _MOST_PLAIN_WORDS = 6, 2, 3
"""How many of each are looked for, since each takes a search of the repository."""
_LINES_OF_THE_TITLE, _LINES_OF_THE_REST, _LINES_OF_A_SWEEP = 24, 6, 150
"""The most lines that are listed for a name in the title, for any other, and where the task is a sweep."""
_TOKENS, _TOKENS_OF_A_SWEEP = 320, 1800
"""The most tokens of the whole layer."""
_SWEEP = re.compile(
    r"(?i)\b(?:renam\w+|callers|call sites|usages|(?:usage|uses) of|(?:all|its) references|references to|everywhere"
    r"|replace .{1,80} (?:with|by))\b"
)
"""A sweep is a task that has to visit every use of a name."""
_NOT_CODE = re.compile(r"(?<![^\s(])/[\w-]+/\S*|^[a-z]+(?=\([^()\n]*\)!?: )")
"""What is left of a link, and the `feat` of `feat(scope):`."""
_NOT_AN_IDENTIFIER = re.compile(r"(?i).*\.(?:\w|com|org|io|net|dev)|github|macos|\w*script|true|false|null|none")
_FILES_OF_A_RARE_WORD = 40
"""A word is rare only if at most this many files hold some form of it. Each of them has to be read to tell."""
_GAP = 4
"""Lines this close share a pointer."""
_MESSAGE_WORDS = 3
"""The fewest words of a message that count as a part of it."""


class Occurrences(NamedTuple):
    label: str
    """The name or the message, as it is printed."""
    lines: int | None
    """None where the count was given up."""
    places: tuple[Pointer, ...] = ()
    """Empty if there are none or too many."""
    extent: str = ""
    """What `places` lists completely, such as "every line in source"."""


def find(index: SymbolIndex, query: Query, ranking: Ranking) -> list[Occurrences]:
    in_title = _LINES_OF_A_SWEEP if _SWEEP.search(query.title) else _LINES_OF_THE_TITLE
    said = _NOT_CODE.sub(" ", query.said)
    names = (name for name in query.written if _is_identifier(name, said))
    found = [
        _of_name(index, name, in_title if query.written[name] == 1 else _LINES_OF_THE_REST)
        for name in islice(names, _MOST_NAMES)
    ]
    found += [_of_message(index, message, ranking) for message in query.quoted[:_MOST_MESSAGES]]
    return list({one.label: one for one in (*found, *_of_rare_words(index, query, ranking))}.values())


def unsearched(index: SymbolIndex, corpus: Corpus) -> int:
    """How many files and submodules the lists leave out."""
    return len(index.files.unsearched) + len(corpus.absent) + len(corpus.repositories)


def layer(s: Sections, found: Sequence[Occurrences], unsearched: int = 0) -> Layer:
    """Each cheaper form gives one more list as a count, so none looks complete when it is not."""

    def render(listed: int) -> str:
        shown = [one for one in found if one.places][:listed]
        lines = [f"{one.label}, {one.extent}: {'; '.join(pointers.lines(one.places))}" for one in shown]
        if many := [_counted(one) for one in found if one not in shown and one.lines != 0]:
            lines.append(f"Too many to list (`find` gives them): {', '.join(many)}")
        if none := [one.label for one in found if one.lines == 0]:
            lines.append(f"Nowhere: {', '.join(none)}")
        if unsearched:
            lines.append(f"Not searched: {unsearched:,} of the files or submodules. `find` searches or names them.")
        return s.style.section("Where the task's words occur", s.style.items(lines)) if found else ""

    def forms() -> Iterator[str]:
        is_sweep = any(one.places and (one.lines or 0) > _LINES_OF_THE_TITLE for one in found)
        limit = min(_TOKENS_OF_A_SWEEP, s.budget // 3) if is_sweep else min(_TOKENS, s.budget // 12)
        texts = (render(listed) for listed in range(sum(bool(one.places) for one in found), -1, -1))
        yield from (text for text in texts if s.count(text) <= max(limit, 60))
        yield ""

    return Layer("names", forms(), Trim.NAMES)


def _counted(one: Occurrences) -> str:
    return f"{one.label} ({counted(one.lines, 'line')})" if one.lines else one.label


def _is_identifier(name: str, said: str) -> bool:
    """Whether a name is code. A plain word counts only if the task calls it or puts it in backticks."""
    is_plain = name.isalpha() and name[1:].islower()
    if not any(form in said for form in ((f"`{name}`", f"{name}(") if is_plain else (name,))):
        return False
    is_file = kinds.is_code(name) or kinds.by_path(name) in (kinds.DOCS, kinds.SETTINGS, kinds.LOCK, kinds.BINARY)
    return not is_file and not _NOT_AN_IDENTIFIER.fullmatch(name) and redact(name) == name


def _of_name(index: SymbolIndex, name: str, most: int) -> Occurrences:
    """A member's uses are told from those of its namesakes. Any other name is looked for as it stands."""
    own = name_parts(name)[-1]
    paths = _holders(index, own, 2 * most + 10)
    if paths is None:
        lines = _lines(index, index.files.holding_word(name), name) if own != name else []
        return (
            _listed(name, lines, most, "line with this very text (not its other uses)")
            if lines
            else Occurrences(f"`{own}`", None)
        )
    if own != name and (symbols := index.definitions(name)):
        usage = index.usage(*symbols)
        lines = [Match(use.path, use.line, use.within if use.sure else f"{use.within}?") for use in usage.uses]
        lines += [Match(symbol.path, symbol.line, symbol.name) for symbol in symbols]
        what = "line that defines or uses it" if all(use.sure for use in usage.uses) else "line that may use it"
        return _listed(name, lines, most, what)
    return _listed(own, _lines(index, paths, own), most, "line")


def _of_message(index: SymbolIndex, message: str, ranking: Ranking) -> Occurrences:
    """Values are put into a message as it is printed, so the code may hold only a part of it."""
    texts = [file.source.text for file in ranking.files if file.source and file.kind == kinds.SOURCE]
    part = _longest_part(message, texts) or message
    lines = [Match(path, line, "") for path, found in index.files.lines_with_text(part).items() for line in found]
    return _listed(part, lines, _LINES_OF_THE_REST, "line")


def _longest_part(message: str, texts: Sequence[str]) -> str:
    words, best = message.split()[:30], ""
    for start in range(len(words)):
        holders = texts
        for end in range(start + _MESSAGE_WORDS, len(words) + 1):
            part = " ".join(words[start:end]).strip("\"'`.:")
            if not (holders := [text for text in holders if part in text]):
                break
            if len(part) > len(best) and len(set(terms(part)) - FILLER) > 1:
                best = part
    return best


def _of_rare_words(index: SymbolIndex, query: Query, ranking: Ranking) -> Iterator[Occurrences]:
    """A plain word of the title counts if it is rare, and the code has it as a name rather than as English."""
    spelled = (query.spelling.get(term, "") for term in ranking.worth if term in query.title_terms)
    plain = (word for word in spelled if word.isalpha() and len(word) > 4 and word not in " ".join(query.written))
    for word in islice(plain, _MOST_PLAIN_WORDS):
        candidates = index.files.with_terms(terms(word))
        if len(candidates) > _FILES_OF_A_RARE_WORD:
            continue
        as_code = re.compile(rf"""\w\.{word}\b|\b{word}(?:\(| ?=[^=])|(["']){word}\1""")
        source = index.files.holding_word(word, [path for path in candidates if kinds.by_path(path) == kinds.SOURCE])
        lines = (line for path in source for line in split_lines(index.files.text(path) or "") if word in line)
        if len(source) <= _LINES_OF_THE_REST and any(as_code.search(f"{line}\n") for line in lines):
            paths = _holders(index, word, _LINES_OF_THE_REST) or []
            found = _listed(word, _lines(index, paths, word), _LINES_OF_THE_REST, "line")
            if found.places:
                yield found


def _holders(index: SymbolIndex, word: str, most: int) -> list[str] | None:
    """The files with this word; None as soon as there are more than `most`."""
    found: list[str] = []
    for path in index.files.with_terms(terms(word)):
        found += index.files.holding_word(word, [path])
        if len(found) > most:
            return None
    return found


def _lines(index: SymbolIndex, paths: Iterable[str], word: str) -> list[Match]:
    return [Match(path, line, "") for path, found in index.files.lines_with_word(word, paths).items() for line in found]


def _listed(text: str, lines: Sequence[Match], most: int, what: str) -> Occurrences:
    """All of `lines`; if they are too many, those of the source; if those are too many, none."""
    label = f"`{one_line(text.replace('`', chr(39)), 60)}`"
    in_source = [line for line in lines if kinds.by_path(line.path) == kinds.SOURCE]
    if len(lines) <= most:
        return Occurrences(label, len(lines), _pointers(lines), f"every {what}")
    if len(in_source) <= most:
        extent = f"every {what} in source, not {len(lines) - len(in_source)} in tests and other files"
        return Occurrences(label, len(lines), _pointers(in_source), extent)
    return Occurrences(label, len(lines))


def _pointers(lines: Iterable[Match]) -> tuple[Pointer, ...]:
    in_order = sorted(lines, key=lambda line: (precedence(line.path), line.line))
    single = (Pointer(line.path, line.line, line.line, pointers.short_name(line.within)) for line in in_order)
    return tuple(pointers.joined(single, _GAP))
