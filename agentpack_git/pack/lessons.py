"""Lessons as a layer of a pack, and as hints to its ranking."""

from agentpack_git.pack.builder import Brief, Extra


def extra(brief: Brief) -> Extra | None:
    return None
