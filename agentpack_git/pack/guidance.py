"""Skills and nested instruction files as layers of a pack."""

from agentpack_git.pack.builder import Brief, Extra


def extra(brief: Brief) -> Extra | None:
    return None
