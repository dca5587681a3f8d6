"""Answering an agent's prompt hook with a small pack. Its size is logged; the prompt is never kept."""

import json
import os
import re
import time
from typing import TYPE_CHECKING

from agentpack_git.agents.inserts.hooks import hooks_are_off
from agentpack_git.errors import AgentpackError, RepositoryError
from agentpack_git.git.repo import Repo, discover
from agentpack_git.index.terms import count_terms, terms
from agentpack_git.rank.query import FILLER, INTENTS, READ_CHARACTERS
from agentpack_git.store import events
from agentpack_git.store.state import State, parse_object
from agentpack_git.text import both_ends, well_formed

if TYPE_CHECKING:
    from agentpack_git.store.records.pack import PackRecord

MOST_CHARACTERS = 9500
"""Of the whole answer. From 10,000 on, Claude Code shows the model only a preview."""

_BUDGET = 2000
_EVENTS = ("UserPromptSubmit", "BeforeAgent")
_PREFACE = "git agentpack chose this context from the prompt's words. It may be incomplete or beside the point.\n\n"
# A slash command, a shell escape, or the agent's own news of a background job.
_NOT_A_REQUEST = re.compile(r"/[\w:-]+(?:\s|$)|!|<(?:task-notification|command-name|local-command|bash-)")
_TALK = """
    yes yeah yep yup sure ok okay nope thx ty cheers hello hey bye sorry oops hmm lol wow morning night great good nice
    cool fine perfect awesome excellent amazing right correct wrong agreed exactly lgtm looks sounds makes sense works
    worked working job work done go ahead continue proceed resume keep going carry next stop wait hold cancel abort
    never mind nevermind try retry redo undo revert commit push pull merge rebase amend stage ship pr open create branch
    main master message change changes everything anything something nothing all rest first second third last option
    step plan approved run rerun test tests explain summarize summarise mean tell say said see got get understand know
    help lot today way thing things back start finish finished apply implement remaining ready left happened approach
    different another double check verify look time day call take break later tomorrow idea
"""
_NO_SUBJECT = FILLER | frozenset(terms(_TALK))
"""Words that steer a conversation. They count for ranking, but a prompt needs another to be a task."""
_CODE = re.compile(r"`[^`\n]{1,80}`|\b\w{1,80}(?:\(|\.\w{1,80})")
_WORK = frozenset().union(*INTENTS.values())
_LEADING_FILES = 4
_ENOUGH_WORDS = 4


def prompt_hook(event: str, *, cwd: str | os.PathLike[str] | None = None) -> str:
    """The JSON that answers the JSON `event` of Claude Code or Gemini CLI; "" where there is nothing to say.

    It never raises. A failure goes to the hooks' log, where `doctor` finds it.
    """
    given = parse_object(event) or {}
    name, prompt, folder = given.get("hook_event_name", _EVENTS[0]), given.get("prompt"), given.get("cwd")
    if name not in _EVENTS or not isinstance(prompt, str) or _is_unwanted(prompt):
        return ""
    prompt = both_ends(prompt, READ_CHARACTERS)
    subject = (set(terms(prompt)) - _NO_SUBJECT) | set(terms(" ".join(_CODE.findall(prompt))))
    if not subject or _NOT_A_REQUEST.match(prompt.lstrip()):
        return ""
    repo = None
    try:
        repo = discover(folder if isinstance(folder, str) and os.path.isdir(folder) else cwd)
        return _answer(repo, name, well_formed(prompt), subject)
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


def _answer(repo: Repo, event: str, prompt: str, subject: set[str]) -> str:
    from agentpack_git.pack.packing import Occasion, make

    budget, started = _BUDGET, time.perf_counter()
    while True:
        pack = make(repo, prompt, budget=budget, occasion=Occasion.PASSING)
        if not _is_about(repo, pack.record, prompt, subject):
            return ""
        output = {"hookEventName": event, "additionalContext": _PREFACE + well_formed(pack.text)}
        answer = json.dumps({"hookSpecificOutput": output}, ensure_ascii=False)
        # The agents count as JavaScript does.
        size = len(answer.encode("utf-16-le")) // 2
        if size <= MOST_CHARACTERS:
            seconds = round(time.perf_counter() - started, 3)
            events.log(
                State(repo.root),
                events.Prompted(tokens=pack.record.tokens, files=len(pack.record.files), seconds=seconds),
            )
            return answer
        budget = int(min(budget, pack.record.tokens) * 0.9 * MOST_CHARACTERS / size)


def _is_about(repo: Repo, pack: "PackRecord", prompt: str, subject: set[str]) -> bool:
    """A pack always holds something, if only the README or the work in progress. Do its files have these words?"""
    asks_for_work = not _WORK.isdisjoint(terms(prompt))
    found: set[str] = set()
    defined: set[str] = set()
    for file in pack.files[:_LEADING_FILES]:
        path = repo.root / file.path
        # A word of a path is no accident, nor is a name of several words, in whatever language the rest is.
        names = [terms(block.name.rpartition(".")[2]) for block in file.blocks]
        telling = (parts[-1] for parts in names if len(parts) > (0 if asks_for_work else 1))
        if subject & {*terms(os.path.splitext(file.path)[0]), *telling}:
            return True
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as opened:
                found |= subject & count_terms(opened.read(1 << 20)).keys()
        defined.update(*names)
    if asks_for_work or subject & defined:
        return len(found) >= min((len(subject) + 1) // 2, 2)
    return len(found) >= min(len(subject) // 2 + 1, _ENOUGH_WORDS)
