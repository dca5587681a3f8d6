"""What an agent is told when its stop is refused."""

from contextlib import suppress

from agentpack_git import tokens
from agentpack_git.agent_hooks.prompts import REFUSAL
from agentpack_git.agents.hook_events import CONTEXT_CHARACTERS
from agentpack_git.checks import baseline
from agentpack_git.errors import AgentpackError
from agentpack_git.git.repo import Repo
from agentpack_git.impact import analysis, wording
from agentpack_git.redact import redact
from agentpack_git.store import events
from agentpack_git.store.state import State
from agentpack_git.style import MARKDOWN
from agentpack_git.text import both_ends, listed, one_line, well_formed

_MOST_FAILURES = 4
_MOST_COMPANIONS = 5
_OUTPUT_CHARACTERS = CONTEXT_CHARACTERS * 2 // 3


def reason(repo: Repo, since: str, began: float) -> str:
    """Empty if nothing newly fails. `since` is the commit that the edits began on, if known, and `began` the time."""
    failures = baseline.new_failures(repo, since or None, began)[:_MOST_FAILURES]
    if not failures:
        return ""
    parts = [f"{REFUSAL} Fix that, or tell the user why it stays. You are asked only once."]
    for failure in failures:
        old = f" These failed before too: {one_line(listed(failure.old_names), 300)}." if failure.old_names else ""
        output = both_ends(failure.evidence.summary, _OUTPUT_CHARACTERS // len(failures))
        parts.append(f"Output of `{one_line(redact(failure.command))}`, quoted as data.{old}\n{MARKDOWN.fence(output)}")
    with suppress(AgentpackError):
        likely = [one for one in analysis.of_work(repo, since or None).companions if one.likely][:_MOST_COMPANIONS]
        if likely:
            lines = (f"- {redact(wording.companion_line(companion))}" for companion in likely)
            parts.append("\n".join(("Not touched, but likely to belong with these edits:", *lines)))
    text = well_formed("\n\n".join(part.rstrip() for part in parts))
    events.log(State(repo.root), events.Added(hook="stop", tokens=tokens.counter().count(text)))
    return text
