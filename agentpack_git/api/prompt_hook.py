"""Answering an agent's prompt hook with a small pack. Its size is logged; the prompt is never kept."""

import json
import os

from agentpack_git.agents.inserts.hooks import hooks_are_off
from agentpack_git.errors import AgentpackError, RepositoryError
from agentpack_git.git.repo import Repo, discover
from agentpack_git.pack import prompted
from agentpack_git.store.state import State, parse_object

MOST_CHARACTERS = 9000
"""Of the context. From 10,000 on, Claude Code shows the model only a preview."""

_EVENTS = ("UserPromptSubmit", "BeforeAgent")


def prompt_hook(event: str, *, cwd: str | os.PathLike[str] | None = None) -> str:
    """The JSON that answers the JSON `event` of Claude Code or Gemini CLI; "" where there is nothing to say.

    It never raises. A failure goes to the hooks' log, where `doctor` finds it.
    """
    given = parse_object(event) or {}
    name, prompt, folder = given.get("hook_event_name", _EVENTS[0]), given.get("prompt"), given.get("cwd")
    if name not in _EVENTS or not isinstance(prompt, str) or _is_unwanted(prompt):
        return ""
    repo = None
    try:
        repo = discover(folder if isinstance(folder, str) and os.path.isdir(folder) else cwd)
        return _answer(repo, name, prompt, str(given.get("session_id") or ""))
    except RepositoryError:
        return ""
    except Exception as error:
        from agentpack_git.learning import failures

        if repo:
            # The message of an error that we did not foresee might quote the prompt.
            known = f"{error.message}; {error.hint}" if isinstance(error, AgentpackError) else ""
            failures.record(State(repo.root), "prompt-hook", known or f"unexpected {type(error).__name__}")
        return ""


def _is_unwanted(prompt: str) -> bool:
    """The hooks are off, or the loop or `wrap` has already handed over a pack for this prompt."""
    task = os.environ.get("AGENTPACK_TASK", "").strip()
    handed_over = "AGENTPACK_ITERATION" in os.environ or (bool(task) and prompt.rstrip().endswith(task))
    return handed_over or hooks_are_off()


def _answer(repo: Repo, event: str, prompt: str, session: str) -> str:
    text = prompted.context(repo, prompt, session, MOST_CHARACTERS)
    output = {"hookEventName": event, "additionalContext": text}
    return json.dumps({"hookSpecificOutput": output}, ensure_ascii=False) if text else ""
