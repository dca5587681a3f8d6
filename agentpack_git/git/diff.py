"""What differs: the hunks between two texts, the patch between two trees, and the changed lines of the work tree."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from agentpack_git import system
from agentpack_git.errors import GitError
from agentpack_git.git.objects import database, with_snapshots
from agentpack_git.git.repo import Repo
from agentpack_git.git.trees import EMPTY_TREE, SUBMODULE
from agentpack_git.text import unquote_path

if TYPE_CHECKING:
    import pygit2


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
    """The hunks between two texts. They are decoded, so a line end or an encoding that Git converts is no change."""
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


def changed_lines(repo: Repo, base: str, paths: Collection[str]) -> dict[str, list[int]]:
    """The lines of some work tree files that are new since `base`, or below which something was removed."""
    flags = ("-p", "-U0", "--no-renames", "--src-prefix=a/", "--dst-prefix=b/")
    patch = repo.attempt("diff-index", *flags, base, "--", *(f":(literal){path}" for path in paths)).stdout
    found = {}
    for section in system.fsdecode(b"\n" + patch).split("\ndiff --git ")[1:]:
        if name := re.search(r"(?m)^\+\+\+ (.*?)\t?$", section):
            spans = re.findall(r"(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@", section)
            lines = [line for start, size in spans for line in range(int(start), int(start) + (int(size or 1) or 1))]
            found[unquote_path(name[1]).removeprefix("b/")] = lines
    return {path: found[path] for path in paths if path in found}


def patch_between(repo: Repo, old: str, new: str, paths: Collection[str]) -> bytes:
    """A patch that takes `paths` from one tree to the other, binary files and all."""
    import pygit2

    flags = pygit2.enums.DiffOption.SHOW_BINARY
    parts = []
    try:
        diff = _tree(repo, old).diff_to_tree(_tree(repo, new), flags=flags)
        for number, delta in enumerate(diff.deltas):
            modes = {f"{side.mode:o}" for side in (delta.old_file, delta.new_file)}
            # `Patch.data`, since `Diff.patch` is text and spoils what is not UTF-8.
            if system.fsdecode(delta.new_file.raw_path) in paths and SUBMODULE not in modes and (patch := diff[number]):
                # For a binary file whose mode alone changed, libgit2 adds a body that `git apply` refuses.
                mode_only = delta.old_file.id == delta.new_file.id
                parts += patch.data.splitlines(keepends=True)[:3] if mode_only else [patch.data]
    except (KeyError, pygit2.GitError) as error:  # A partial clone may lack a blob.
        raise GitError(f"cannot build a patch: {error}", "check the repository with `git fsck`") from error
    return b"".join(parts)


def _tree(repo: Repo, oid: str) -> "pygit2.Tree":
    import pygit2

    if oid == EMPTY_TREE:  # Git knows it without storing it.
        with suppress(pygit2.GitError, OSError):
            database(repo).TreeBuilder().write()
    return with_snapshots(repo)[oid].peel(pygit2.Tree)
