"""The five views of a file: full, diff, symbols, skeleton and summary. Code is verbatim but for masked secrets."""

from collections.abc import Collection, Sequence

from agentpack_git.code.outline import Definition
from agentpack_git.code.parsed_file import ParsedFile
from agentpack_git.git.diff import Hunk
from agentpack_git.pack import blocks, units
from agentpack_git.redact import MASK, redact, redact_lines
from agentpack_git.style import Style
from agentpack_git.text import one_line, quote_path

_LISTED_HUNKS, _SIGNATURE_LINES = 8, 30
"""The most hunks that are listed by id, and the most lines of a signature, so that neither outgrows the code."""
_CALLABLE = ("function", "method")


def titled(style: Style, path: str, view: str, *parts: str) -> str:
    return style.section(f"{quote_path(path)} ({view})", *parts)


def masking_note(source: ParsedFile | None, body: str) -> str:
    """A note if masking changed `body`. A file that merely holds the mask's own text gets none."""
    masked = (line.lstrip("+-") for line in body.split("\n") if MASK in line)
    if source and MASK in body and any(line.strip() not in source.text for line in masked):
        return f"Masked: {MASK} stands for what looks like a secret. The file has the real value."
    return ""


def full(style: Style, source: ParsedFile) -> str:
    whole = style.fence(source.shown(1, len(source.lines)), source.outline.language)
    return f"{style.label(f'1-{len(source.lines)}')}\n{whole}"


def symbols(style: Style, source: ParsedFile, numbers: Collection[int]) -> str:
    """Each run of chunks under its line range, its names, and the definition that it begins inside."""
    parts, introduced = [], set()
    # Imports come last, so that a reader who skims meets the code first.
    preamble = {number for number in numbers if units.is_preamble(source, number)}
    for run in (*blocks.runs(set(numbers) - preamble), *blocks.runs(preamble)):
        chunks = [source.chunks[number] for number in run]
        start, end = chunks[0].start, chunks[-1].end
        owners = [owner for owner in dict.fromkeys(map(source.owner, chunks)) if owner and owner.name]
        label = f"{start}-{end} {_names(owners, start, end)}".rstrip()
        around = _enclosing(source, chunks[0].owner, start)
        if around and around not in introduced and around.kind not in ("heading", "window"):
            introduced.add(around)
            label += f", in {one_line(source.shown(around.line, around.line), 100)}"
        introduced.update(owner for owner in owners if owner.line >= start)
        parts += [style.label(label), style.fence(source.shown(start, end), source.outline.language)]
    return "\n".join(parts)


def diff(style: Style, path: str, hunks: Sequence[Hunk], kept: Collection[int]) -> str:
    """The hunks come masked. Those that are not kept are listed by block id."""
    parts = [style.fence("\n".join(hunks[index].text for index in sorted(kept)), "diff")] if kept else []
    left = [block for index, block in enumerate(blocks.of_hunks(path, hunks)) if index not in kept]
    if left:
        listed = ", ".join(f"{block.id} ({block.start}-{block.end})" for block in left[:_LISTED_HUNKS])
        more = f", and {len(left) - _LISTED_HUNKS} more (`--mode diff` gives all)" if len(left) > _LISTED_HUNKS else ""
        parts.append(f"Hunks left out, for `retrieve --block-id`: {listed}{more}")
    return "\n".join(parts)


def outlined(source: ParsedFile) -> list[int]:
    """The definitions that a skeleton shows: all that have a name, but for small ones local to a function."""
    definitions = source.outline.definitions

    def local(definition: Definition) -> bool:
        parent = definitions[definition.parent] if definition.parent >= 0 else None
        return parent is not None and parent.kind in _CALLABLE and parent.end - parent.start < 80

    return [index for index, definition in enumerate(definitions) if definition.name and not local(definition)]


def skeleton(style: Style, source: ParsedFile, chosen: Collection[int]) -> str:
    lines = signatures(source, chosen, docs=False)
    if left := len(outlined(source)) - len(chosen):
        lines.append(f"… and {left} more")
    return style.fence("\n".join(lines))


def signatures(source: ParsedFile, chosen: Collection[int], *, docs: bool) -> list[str]:
    """Each signature's first line after its range. With `docs`, all of it after its line number, then its doc."""
    lines, reached = [], 0
    for definition in (source.outline.definitions[index] for index in sorted(chosen)):
        if definition.line <= reached:
            continue
        last = min(definition.body, definition.line + _SIGNATURE_LINES - 1) if docs else definition.line
        first, *rest = (line[:200] for line in redact_lines(source.lines, definition.line - 1, last))
        margin, reached = " " * (len(str(definition.line)) + 2), last
        place = str(definition.line) if docs else f"{definition.line}-{definition.end}"
        lines += [f"{place}: {first}", *(margin + line for line in rest)]
        lines[-1] += " …" if last < definition.body else ""
        if docs and definition.doc and definition.kind != "heading":
            indent = first[: len(first) - len(first.lstrip())]
            lines.append(f"{margin}{indent}    ― {one_line(redact(definition.doc))}")
    return lines


def summary(source: ParsedFile, first: Sequence[int] = (), most: int = 6) -> str:
    """One line about a file, which names the definitions in `first` before any others."""
    definitions = source.outline.definitions
    shown = outlined(source)
    top = [index for index in shown if definitions[index].parent < 0]
    if len(top) == 1 and definitions[top[0]].kind == "heading":  # The title, which is the doc line too.
        top = [index for index in shown if definitions[index].parent == top[0]]
    names = list(dict.fromkeys(definitions[index].name for index in (*first, *top)))
    listed = ", ".join(blocks.shown_name(name) for name in names[:most]) + (", …" if len(names) > most else "")
    doc = one_line(redact(source.outline.doc), 120)
    facts = (
        "1 line." if len(source.lines) == 1 else f"{len(source.lines)} lines.",
        doc if doc.endswith((".", "…", ":")) else doc and f"{doc}.",
        f"Has {listed}" if names else "",
    )
    return " ".join(filter(None, facts))


def _names(owners: list[Definition], start: int, end: int) -> str:
    # A class is named by its members, and a function by itself rather than by what is local to it.
    functions = tuple(f"{owner.name}." for owner in owners if owner.kind in _CALLABLE)
    owners = [owner for owner in owners if not owner.name.startswith(functions)]
    inner = [owner for owner in owners if not any(other.name.startswith(f"{owner.name}.") for other in owners)]
    names, prefix = [], None
    for owner in inner[:3]:
        around, _, own = owner.name.rpartition(".")
        name = blocks.shown_name(own if around == prefix else owner.name)
        names.append(name if start <= owner.line and owner.end <= end + 1 else f"{name} (part)")
        prefix = around
    return ", ".join(names) + (", …" if len(inner) > 3 else "")


def _enclosing(source: ParsedFile, index: int, line: int) -> Definition | None:
    """The innermost definition whose signature lies above `line`."""
    definitions = source.outline.definitions
    while index >= 0 and definitions[index].line >= line:
        index = definitions[index].parent
    return definitions[index] if index >= 0 else None
