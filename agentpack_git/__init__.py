"""A Git-native context router for coding agents. The public names are those of `agentpack_git.api`."""

from agentpack_git import api

__version__ = "0.1.0"

TYPE_CHECKING = False  # Not from `typing`, which takes half as long to load as Python does to start.
if TYPE_CHECKING:
    from agentpack_git.api import *  # noqa: F403
else:
    __all__ = list(api.__all__)

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(api, name)
