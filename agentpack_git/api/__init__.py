"""The public Python names, and the operations that join several packages. Nothing here prints or exits.

The names in `__all__` are the public ones, and load on first use. The modules behind them may change.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:  # A type checker cannot follow `_HOMES`. A test holds the two together.
    from agentpack_git.api import packs as _packs
    from agentpack_git.api.memory import lesson_feedback as lesson_feedback
    from agentpack_git.api.memory import search_memory as search_memory
    from agentpack_git.api.output import compress_output as compress_output
    from agentpack_git.api.skills import compile_prompt as compile_prompt
    from agentpack_git.api.skills import quota_record as quota_record
    from agentpack_git.api.skills import skill_view as skill_view
    from agentpack_git.chat.history import ContextCompressor as ContextCompressor
    from agentpack_git.chat.quota import QuotaExceededError as QuotaExceededError
    from agentpack_git.errors import AgentpackError as AgentpackError
    from agentpack_git.loop.convergence import DEFAULT_MAX_ITERATIONS as DEFAULT_MAX_ITERATIONS
    from agentpack_git.loop.convergence import HISTORY_DEPTH as HISTORY_DEPTH
    from agentpack_git.loop.convergence import IterationBudget as IterationBudget
    from agentpack_git.loop.convergence import OscillationDetector as OscillationDetector

    pack_context = _packs.pack
    retrieve_context = _packs.retrieve

_HOMES = {
    "AgentpackError": "errors",
    "ContextCompressor": "chat.history",
    "DEFAULT_MAX_ITERATIONS": "loop.convergence",
    "HISTORY_DEPTH": "loop.convergence",
    "IterationBudget": "loop.convergence",
    "OscillationDetector": "loop.convergence",
    "QuotaExceededError": "chat.quota",
    "compile_prompt": "api.skills",
    "compress_output": "api.output",
    "lesson_feedback": "api.memory",
    "pack_context": "api.packs:pack",
    "quota_record": "api.skills",
    "retrieve_context": "api.packs:retrieve",
    "search_memory": "api.memory",
    "skill_view": "api.skills",
}

if not TYPE_CHECKING:  # Or a type checker would accept any name.
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        module, _, own = _HOMES[name].partition(":")
        return getattr(import_module(f"agentpack_git.{module}"), own or name)
