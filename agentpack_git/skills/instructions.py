"""The nested `AGENTS.md` files that govern a set of files. The top one is left out: agents read it themselves."""

from collections.abc import Container, Iterable

NAMES = ("AGENTS.override.md", "AGENTS.md")
"""One file counts in each folder, the first of these."""


def governing(paths: Iterable[str], present: Container[str]) -> list[str]:
    """Those of the first path first, and for each path the nearest first."""
    found: dict[str, str | None] = {}
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in found:
            found[path] = next((file for name in NAMES if (file := f"{path}/{name}") in present), None)
    return [file for file in found.values() if file]
