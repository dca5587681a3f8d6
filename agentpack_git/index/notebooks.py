"""Jupyter notebooks, read as their cells without outputs.

Each line of a cell keeps the number that it has in the JSON file, so a line range means the same to us, to `sed` and to
an editor. A comment opens each cell, and blank lines stand in for the rest. `without_gaps` drops those for showing.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from agentpack_git.git import diff
from agentpack_git.git.diff import Hunk
from agentpack_git.text import one_line, split_lines, well_formed

_OPENING = "# %% cell "
_PUNCTUATION = re.compile(r"[\s,:]*")
_JSON = json.JSONDecoder(strict=False)


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def cells_text(raw: str) -> str:
    """The cells as text. Anything but a notebook of format 4, such as one with a merge conflict, comes back as is."""
    try:
        cells = list(_cells(raw))
    except (ValueError, LookupError, TypeError, RecursionError):
        return raw
    lines: list[str] = []
    line, counted_to = 1, 0
    for number, (cell, source, offset) in enumerate(cells):
        line, counted_to = line + raw.count("\n", counted_to, offset), offset
        # Where the JSON has a whole cell on one line, its lines cannot keep their numbers. The comment is still true.
        lines += [""] * (line - 1 - len(lines))
        known_as = f", id {one_line(str(cell['id']), 64)}" if "id" in cell else ""
        lines.append(f"{_OPENING}{number} ({one_line(str(cell.get('cell_type')), 20)}{known_as}), at line {line}")
        written = split_lines(source.replace("\r\n", "\n"))
        lines += written if cell.get("cell_type") == "code" else [f"# {text}".rstrip() for text in written]
    return well_formed("".join(f"{text}\n" for text in lines))


def outputs_text(raw: bytes) -> str:
    """What the cells printed, raised or gave as text. Pictures are left out, and a damaged notebook gives nothing."""
    parts: list[str] = []
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        for output in (one for cell in json.loads(raw, strict=False)["cells"] for one in cell.get("outputs", ())):
            shown = (text for kind, text in output.get("data", {}).items() if kind.startswith("text/"))
            parts += map("".join, (output.get("text", ""), output.get("evalue", ""), *shown))
            parts += output.get("traceback", ())
        return "\n".join(parts)
    return ""


def _cells(raw: str) -> Iterator[tuple[dict[str, Any], str, int]]:
    """Each cell, its source, and the offset of that source in `raw`."""
    _, cells_at = _members(raw, raw.index("{"))["cells"]
    for _, cell_at in _values(raw, cells_at):
        members = _members(raw, cell_at)
        source, source_at = members["source"]
        yield {key: value for key, (value, _) in members.items()}, "".join(source), source_at


def _members(raw: str, start: int) -> dict[str, tuple[Any, int]]:
    values = _values(raw, start)
    return {key: value for (key, _), value in zip(values, values, strict=True)}


def _values(raw: str, start: int) -> Iterator[tuple[Any, int]]:
    """What the array or object at `start` holds, with offsets, which `json` does not keep. Keys count as values."""
    if raw[start] not in "[{":
        raise ValueError("neither an array nor an object")
    at = start + 1
    while True:
        gap = _PUNCTUATION.match(raw, at)
        begins = gap.end() if gap else at
        if raw[begins] in "]}":
            return
        value, at = _JSON.raw_decode(raw, begins)
        yield value, begins


def without_gaps(text: str) -> str:
    """Lines of `cells_text`, less the blank ones that stand for outputs."""
    return "\n".join(line for _, line in _numbered(text))


def last_line(shown: Sequence[str], start: int) -> int:
    """The number of the last of these lines, which come from `without_gaps` of a range that begins at `start`."""
    number = start - 1
    for line in shown:
        opening = re.fullmatch(rf"{_OPENING}.*, at line (\d{{1,9}})", line)
        number = max(number + 1, int(opening[1]) if opening else 0)
    return number


def source_lines(patch: Iterable[str]) -> list[str]:
    """Among lines of Git's own diff of a notebook, those of cells' source, unescaped, and any conflict markers.

    A hunk need not show where it is in the JSON. Source is known by its indentation, which Jupyter and Colab fix.
    """
    found = []
    for line in patch:
        if match := re.fullmatch(r'([-+ ])(?: {4}| {8})("(?>[^"\\]|\\.)*+"),?\r?', line):
            with suppress(ValueError):
                found += [match[1] + text for text in split_lines(well_formed(_JSON.decode(match[2])))]
        elif line.startswith(("<<<<<<<", "=======", ">>>>>>>"), 1):
            found.append(line)
    return found


def hunks(old: str, new: str, context: int = 3) -> list[Hunk]:
    """The hunks between two results of `cells_text`. New outputs, or a cell that only moved down, give none."""
    before, after = _numbered(old), _numbered(new)

    def comparable(lines: list[tuple[int, str]]) -> str:
        return "".join("# %%\n" if line.startswith(_OPENING) else f"{line}\n" for _, line in lines)

    def in_file(lines: list[tuple[int, str]], start: int) -> int:
        return lines[start - 1][0] if start else 0

    def cell_of(hunk: Hunk) -> str:
        unchanged = next(index for index, line in enumerate(hunk.lines) if line[0] != " ")
        above = reversed(after[: hunk.new_start + unchanged])
        return next((line.removeprefix("# %% ") for _, line in above if line.startswith(_OPENING)), "")

    return [
        hunk._replace(
            old_start=in_file(before, hunk.old_start),
            new_start=in_file(after, hunk.new_start),
            heading=cell_of(hunk),
        )
        for hunk in diff.hunks(comparable(before), comparable(after), context)
    ]


def _numbered(text: str) -> list[tuple[int, str]]:
    """The lines with their numbers, but for blank ones before a cell and at the end."""
    kept: list[tuple[int, str]] = []
    blanks: list[tuple[int, str]] = []
    for number, line in enumerate(split_lines(text), 1):
        if not line:
            blanks.append((number, line))
            continue
        if not line.startswith(_OPENING):
            kept += blanks
        kept.append((number, line))
        blanks = []
    return kept
