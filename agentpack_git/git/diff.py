"""Hunks between two texts, by libgit2."""

from typing import NamedTuple


class Hunk(NamedTuple):
    old_start: int
    old_count: int
    new_start: int
    new_count: int
    heading: str
    """The enclosing definition, as Git prints it after `@@`."""
    lines: tuple[str, ...]
    """Each with its leading space, plus or minus, and no line end."""

    @property
    def header(self) -> str:
        return f"@@ -{self.old_start},{self.old_count} +{self.new_start},{self.new_count} @@ {self.heading}".rstrip()

    @property
    def text(self) -> str:
        return "\n".join((self.header, *self.lines))


def hunks(old: str, new: str, context: int = 3) -> list[Hunk]:
    """Callers pass decoded text, so that line ends and encodings that Git converts do not show as changes."""
    if old == new:
        return []
    import pygit2

    # The patch points into these buffers, so they have to outlive it.
    before, after = old.encode(errors="replace"), new.encode(errors="replace")
    patch = pygit2.Patch.create_from(before, after, flag=pygit2.enums.DiffOption.FORCE_TEXT, context_lines=context)
    return [
        Hunk(
            hunk.old_start,
            hunk.old_lines,
            hunk.new_start,
            hunk.new_lines,
            hunk.header.split("@@", 2)[2].strip(),
            tuple(line.origin + line.content.removesuffix("\n") for line in hunk.lines if line.origin in " +-"),
        )
        for hunk in patch.hunks
    ]
