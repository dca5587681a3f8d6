"""A runner cannot weaken the gate: its work is held to the settings that were in effect before it ran.

What is compared is the settings as loaded, so it does not matter through which file, link or `git config` they changed.
"""

from collections.abc import Iterable
from dataclasses import replace

from agentpack_git import config
from agentpack_git.checks import configured
from agentpack_git.checks.configured import as_code
from agentpack_git.git.repo import Repo
from agentpack_git.loop.journals import GateSettings, Journal

_STRICTNESS = ("off", "warn", "block")


def begin(repo: Repo, journal: Journal) -> Journal:
    return replace(journal, guarded=journal.guarded or _in_effect(repo))


def review(repo: Repo, journal: Journal) -> Journal:
    """Note whether and how the settings are weaker now."""
    if not (before := journal.guarded):
        return journal
    now = _in_effect(repo)
    losses = [
        f"no longer ask for {as_code(line)}" for line in before.checks.commands if line not in now.checks.commands
    ]
    if pre_push(now.pre_push, [journal]) != now.pre_push:
        losses.append(f"set finish.pre_push to {now.pre_push}")
    losses += [f"exempt {as_code(pattern)} from masking" for pattern in now.unmasked if pattern not in before.unmasked]
    return replace(journal, weakened=f"since the runner ran, the settings {' and '.join(losses)}" if losses else "")


def end(repo: Repo, journal: Journal) -> Journal:
    """After a run that left the settings as strong as they were, later changes are the user's."""
    journal = review(repo, journal)
    return journal if journal.weakened else replace(journal, guarded=None)


def pre_push(configured: str, journals: Iterable[Journal]) -> str:
    guarded = (journal.guarded.pre_push for journal in journals if journal.guarded and journal.is_recent)
    return max((configured, *guarded), key=_STRICTNESS.index)


def _in_effect(repo: Repo) -> GateSettings:
    settings, _ = configured.gate_settings(repo)
    return GateSettings(configured.of_settings(settings), settings.pre_push, config.unmasked(repo))
