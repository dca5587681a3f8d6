"""The typed interface that every front end calls, one module for each job. Nothing here prints or exits.

The names in `__all__` are the public ones, and load on first use. The modules behind them may change.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentpack_git.api.memory import lesson_feedback, search_memory
    from agentpack_git.api.output import compress_output
    from agentpack_git.api.packs import pack as pack_context
    from agentpack_git.api.packs import retrieve as retrieve_context
    from agentpack_git.api.quota import quota_record
    from agentpack_git.api.skills import compile_prompt, skill_view
    from agentpack_git.errors import AgentpackError
    from agentpack_git.loop.convergence import (
        DEFAULT_MAX_ITERATIONS,
        HISTORY_DEPTH,
        IterationBudget,
        OscillationDetector,
    )
    from agentpack_git.skills.history import ContextCompressor
    from agentpack_git.skills.quota import QuotaExceededError

__all__ = [
    "DEFAULT_MAX_ITERATIONS",
    "HISTORY_DEPTH",
    "AgentpackError",
    "ContextCompressor",
    "IterationBudget",
    "OscillationDetector",
    "QuotaExceededError",
    "compile_prompt",
    "compress_output",
    "lesson_feedback",
    "pack_context",
    "quota_record",
    "retrieve_context",
    "search_memory",
    "skill_view",
]

_HOMES = {
    "AgentpackError": "errors",
    "ContextCompressor": "skills.history",
    "DEFAULT_MAX_ITERATIONS": "loop.convergence",
    "HISTORY_DEPTH": "loop.convergence",
    "IterationBudget": "loop.convergence",
    "OscillationDetector": "loop.convergence",
    "QuotaExceededError": "skills.quota",
    "compile_prompt": "api.skills",
    "compress_output": "api.output",
    "lesson_feedback": "api.memory",
    "pack_context": "api.packs:pack",
    "quota_record": "api.quota",
    "retrieve_context": "api.packs:retrieve",
    "search_memory": "api.memory",
    "skill_view": "api.skills",
}

if not TYPE_CHECKING:  # Or a type checker would accept any name.

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        module, _, own = _HOMES[name].partition(":")
        return getattr(import_module(f"agentpack_git.{module}"), own or name)
