"""A notebook's diff as changes to its cells, without outputs and execution counts."""

from agentpack_git.git import objects, worktree
from agentpack_git.git.repo import Repo
from agentpack_git.index import notebooks
from agentpack_git.output.patterns import lazy
from agentpack_git.text import decode

_MAX_BYTES = 32 << 20
_IDS = lazy(r"([0-9a-f]{4,64})\.\.([0-9a-f]{4,64})")


def cell_hunks(repo: Repo, path: str, index_field: str) -> list[list[str]] | None:
    """The lines of each hunk, from the two versions that a diff's `index` line names. None if one cannot be read."""
    if not (ids := _IDS.match(index_field)):
        return None
    texts = []
    for blob in ids.groups():
        data = _version(repo, path, blob) if blob.strip("0") else b""
        if data is None:
            return None
        raw = decode(data)
        texts.append(notebooks.cells_text(raw))
        if raw and texts[-1] == raw:  # It is no notebook, or has a conflict in it.
            return None
    return [hunk.text.split("\n") for hunk in notebooks.hunks(texts[0], texts[1])]


def _version(repo: Repo, path: str, blob: str) -> bytes | None:
    """The bytes whose blob id begins with `blob`: an object's, or the work tree's if they are not stored yet."""
    if (stored := objects.read_blob(repo, blob)) is not None:
        return stored if len(stored) <= _MAX_BYTES else None
    if not (repo.root / path).resolve().is_relative_to(repo.root) or not (file := worktree.open_file(repo, path)):
        return None
    with file:
        data = file.read(_MAX_BYTES)
    return data if objects.blob_id(data).startswith(blob) else None


def source_lines(lines: list[str], parents: int) -> list[str]:
    """Without the two versions: the source in a hunk's lines. In a merge's diff each has a sign for each parent."""
    return notebooks.source_lines((line[:parents].strip() or " ")[0] + line[parents:] for line in lines)
