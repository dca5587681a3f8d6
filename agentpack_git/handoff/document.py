"""The text of a handoff. Its parts are given room in the order of how much the next agent needs them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

from agentpack_git import config, tasks
from agentpack_git.compiler import Count, Room, most_that_fit, remade_to_fit, within
from agentpack_git.errors import BudgetTooSmallError
from agentpack_git.git.repo import Repo
from agentpack_git.handoff import branch_note, dialogue
from agentpack_git.handoff.dialogue import AGENT, CUT, USER, Message, quoted
from agentpack_git.handoff.succession import Succession
from agentpack_git.handoff.work import Work
from agentpack_git.memory import facts
from agentpack_git.redact import redact, spoken
from agentpack_git.store import places
from agentpack_git.store.state import State
from agentpack_git.text import counted, date, one_line, quote_path
from agentpack_git.transcripts.transcript import Transcript

MOST_CHARACTERS = 9000
"""Claude Code lets a hook add 10,000."""

_OPENING = """\
# Handoff
A record of the earlier work on {branch}. Lines after `>` are quoted, and only those under "User" are the user's words.
"""
_CLOSING = f"For what is left out or cut ({CUT}): `git agentpack memory QUERY` searches the earlier conversations.\n"
_LOOP = "The loop"
_ORDER = (
    *("opening", "origin", "loop", "note", "task", "plan", "said", "todos"),
    *("git", "commits", "uncommitted", "edited", "read", "check", "facts", "closing"),
)
"""The parts, as they are printed."""

# Sizes in characters. A part first gets what it cannot do without, and more once all the others have theirs.
_SHORT_MESSAGE, _LONG_MESSAGE = 350, 1500
_BARE_REPLY = 60
_RULES = 1800
"""What the user's constraints and corrections may take before the agent's last answer is served."""
_OPENING_PROMPTS = 4
_PLAN_TURNS = 3
"""After more prompts than this a plan has mostly been carried out or revised, and only its opening is quoted."""
_GAPS = 120
"""What is kept back for the marks that stand where messages are left out."""
_ESSENTIALS = 1200
"""What a long last answer must leave for the state of the work."""


@dataclass(frozen=True)
class Handoff:
    text: str
    prompts: list[str]
    """All of the user's words, masked."""
    edited: list[str]
    read: list[str]
    commits: list[dict[str, str]]
    note: str | None


class Material:
    """All that a handoff could say. `sendable` narrows the files that it may name, and `loop` is how a loop ended."""

    def __init__(
        self, repo: Repo, chain: Sequence[Transcript], sendable: Callable[[list[str]], list[str]] = list, loop: str = ""
    ) -> None:
        self.chain, self.loop = [transcript for transcript in chain if transcript.said()], loop
        self.work = work = Work(repo, self.chain, sendable)
        self.note = branch_note.read(repo)
        passwords = dialogue.passwords(self.chain)
        self.masked = partial(spoken.masked, known=passwords)
        self.messages = dialogue.messages(self.chain, passwords)
        self.task = task.text if (task := tasks.current(repo)) and not task.finished else ""
        self.check = work.last_check(self.masked)
        self.window = config.load(repo, ["context.history_window"]).history_window
        places = [(path, 1, facts.LAST_LINE) for path in (*work.edited, *work.read)[:30]]
        self.facts = [facts.quote(fact) for fact in facts.concerning(work.corpus, places)]

    def text(self, limit: int = MOST_CHARACTERS, size: Count = len) -> str:
        return _Draft(self, limit, size).written()

    def handoff(self, max_tokens: int | None = None) -> Handoff:
        text = self.text() if max_tokens is None else self._within_tokens(max_tokens)
        commits = [{"commit": one.oid, "subject": redact(one.subject)} for one in self.work.commits]
        prompts = [message.text for message in self.messages if message.speaker == USER]
        return Handoff(text, prompts, self.work.edited, self.work.read, commits, self.note.text if self.note else None)

    def _within_tokens(self, limit: int) -> str:
        from agentpack_git import tokens

        count = tokens.counter().count
        text = remade_to_fit(self.text, MOST_CHARACTERS, count, limit)
        if count(text) > limit:
            raise BudgetTooSmallError(limit, count(text), "--max-tokens")
        return text


def of_branch(repo: Repo) -> Material:
    """From the latest conversation on the branch that is checked out."""
    conversations = Succession(repo.root.as_posix(), repo.common_dir.as_posix())
    task = tasks.current(repo)
    return Material(
        repo, conversations.chain(conversations.latest()), loop=loop_account(repo, task.text) if task else ""
    )


def write_for_loop(repo: Repo, task: str, account: str) -> None:
    """Write the handoff to `loop_handoff.md`, with the loop's account of how it ended."""
    conversations = Succession(repo.root.as_posix(), repo.common_dir.as_posix())
    material = Material(repo, conversations.chain(conversations.latest()), loop=f"{_task_line(task)}\n{account}")
    State(repo.root).write(places.HANDOFF, material.text())


def loop_account(repo: Repo, task: str) -> str:
    """What the loop last wrote of this task, or "" if its handoff is about another."""
    section = (State(repo.root).read(places.HANDOFF) or "").partition(f"\n## {_LOOP}\n")[2]
    lines = [line[2:] for line in takewhile(lambda line: line.startswith(">"), section.split("\n"))]
    return "\n".join(lines) if lines[:1] == [_task_line(task)] else ""


def _task_line(task: str) -> str:
    return f"Task: {one_line(redact(task))}".rstrip()


class _Draft:
    def __init__(self, material: Material, limit: int, size: Count) -> None:
        self._material, self._size = material, size
        self._scale = limit / MOST_CHARACTERS
        branch = material.work.corpus.branch
        self._parts: dict[tuple[str, int], str] = {
            ("opening", 0): _OPENING.format(
                branch=f"the branch {one_line(branch, 80)}" if branch else "a detached HEAD"
            ),
            ("closing", 0): _CLOSING,
        }
        self._room = Room(limit - _GAPS - sum(map(size, self._parts.values())), size)

    def written(self) -> str:
        material, work = self._material, self._material.work
        words = [message for message in material.messages if message.speaker == USER]
        answers = [message for message in material.messages if message.speaker == AGENT]
        self._offer("origin", _origin(material.chain))
        self._offer_text("loop", _LOOP, material.loop, 3000)
        if note := material.note:
            source = ", ".join(filter(None, (one_line(note.author, 60), date(note.time))))
            self._offer_text("note", f"Note on what remains ({source})", note.text, branch_note.MOST_CHARACTERS)
        self._offer("said", "\n## Conversation, oldest first\n" if material.messages else "", -1)
        self._say(words[-1:], _LONG_MESSAGE)
        self._say(words[:1], _SHORT_MESSAGE * 2)
        rules = dialogue.setting_rules(words)
        self._say(rules, _SHORT_MESSAGE, share=_RULES)
        self._say(answers[-1:], max(self._room.left - int(_ESSENTIALS * self._scale), 0), may_shrink=True)
        self._say([one for one in material.messages[-1:] if one.speaker not in (USER, AGENT)], _SHORT_MESSAGE * 2)

        self._offer("git", "\n## Git\n")
        self._offer("check", material.check and f"Last check: {material.check}\n")
        self._list_work(400)
        self._offer_text("task", "Saved task", material.task, 600)
        self._offer_plan(600)
        self._list("todos", "\n## Open todos", _open_todos(material), 700)
        self._say(reversed(words), _SHORT_MESSAGE, share=1200)
        self._list_work(1100)
        # What is said at the outset often holds for all of the work, in whatever wording or language.
        self._say(words[:_OPENING_PROMPTS], _SHORT_MESSAGE, share=500)
        self._say(rules, _SHORT_MESSAGE, share=1000)
        self._list("facts", f"\n## {facts.TITLE}", material.facts, 600, bullet="")

        # The latest messages stay whole, as in a chat's history window. The user's older words come before the agent's.
        recent = material.messages[max(len(material.messages) - material.window, 0) :][::-1]
        self._say((one for one in recent if one.speaker == AGENT), _SHORT_MESSAGE * 2)
        self._say(reversed(words), _SHORT_MESSAGE)
        # "Yes, the second one" means nothing without what it replies to.
        replied_to = {one.place - 1 for one in words[-12:] if len(one.raw) < _BARE_REPLY}
        self._say((one for one in reversed(answers) if one.place in replied_to), _SHORT_MESSAGE, share=1000)
        self._offer_plan(2500)
        self._say(recent, MOST_CHARACTERS)
        self._say(reversed(words), _LONG_MESSAGE)
        self._offer_plan(self._room.left + self._size(self._parts.get(("plan", 0), "")) - 300)
        self._list_work(2000)
        self._say(reversed(words), MOST_CHARACTERS)
        if not (work.commits or work.uncommitted or work.edited or work.read or material.check):
            self._offer("commits", "Nothing is uncommitted.\n")
        self._mark_gaps()
        return "".join(self._parts[key] for key in sorted(self._parts, key=lambda key: (_ORDER.index(key[0]), key[1])))

    def _mark_gaps(self) -> None:
        """A reply must not seem to answer an earlier question than it did. The latest gaps are marked first."""
        self._room.left += _GAPS
        for place in reversed(range(len(self._material.messages))):
            if ("said", place) not in self._parts and (place == 0 or ("said", place - 1) in self._parts):
                self._offer("said", f"{CUT}\n", place)

    def _offer(self, part: str, text: str, place: int = 0) -> bool:
        """Put `text` in place of the part's present one, if it is longer and there is room for the difference."""
        extra = self._size(text) - self._size(self._parts.get((part, place), ""))
        if extra > self._room.left:
            return False
        if extra > 0:
            self._parts[part, place] = text
            self._room.left -= extra
        return True

    def _say(self, said: Iterable[Message], each: int, share: int = MOST_CHARACTERS, may_shrink: bool = False) -> None:
        """Quote messages, each cut to `each` characters, until they have taken `share`."""
        floor = max(self._room.left - share * self._scale, 0)
        for message in said:
            if self._room.left <= floor + 20:
                return
            limit = each if may_shrink else max(int(each * self._scale), 100)
            # Masking takes time, so a message that is plainly too long for the room is passed over before that.
            if min(len(message.raw), limit) > 2 * self._room.left and not may_shrink and not self._has(message):
                continue
            while not self._offer("said", message.shown(limit), message.place) and may_shrink and limit > 100:
                limit = limit * 9 // 10

    def _has(self, message: Message) -> bool:
        return ("said", message.place) in self._parts

    def _offer_text(self, part: str, title: str, text: str, limit: int) -> None:
        limit = int(limit * self._scale)
        if text and limit > 0:
            masked = self._material.masked(text[: limit + 4000])
            kept = masked if len(masked) <= limit else f"{masked[:limit].rpartition(' ')[0]} {CUT}"
            self._offer(part, f"\n## {title}\n{quoted(kept)}")

    def _offer_plan(self, limit: int) -> None:
        planned = [transcript for transcript in self._material.chain if transcript.plan_status]
        for one in planned[-1:]:
            status = {"proposed": "proposed, NOT yet approved", "approved": "approved by the user"}
            file = f"; all of it is in {one_line(one.plan_file)}" if one.plan_file else ""
            later = sum(turn.time > one.plan_time for other in self._material.chain for turn in other.said())
            age = f"; {later} prompts have followed, and may have changed it" if later > _PLAN_TURNS else ""
            title = f"The agent's plan ({status.get(one.plan_status, 'NOT approved')}{age}{file})"
            limit = min(limit, _LONG_MESSAGE) if age else limit
            self._offer_text("plan", title, one.plan or "(Its text is not in the transcript.)", limit)

    def _list_work(self, limit: int) -> None:
        work = self._material.work
        states = [f"{quote_path(path)} ({work.corpus.changes[path].state})" for path in work.uncommitted]
        commits = [f"{commit.oid[:9]} {one_line(redact(commit.subject), 100)}" for commit in work.commits]
        # The bare paths come first, since a file that is named matters more than where another one was changed.
        self._list("edited", "Edited:", list(map(quote_path, work.edited)), limit)
        self._list("read", "Read:", list(map(work.read_line, work.read)), limit)
        self._list("uncommitted", "Uncommitted:", states, limit // 2)
        self._list("commits", "Commits, newest first:", commits, limit // 2)
        shown = self._parts.get(("edited", 0), "").count("\n- ")
        pointers = [*map(work.edited_line, work.edited[:shown]), *map(quote_path, work.edited[shown:])]
        if limit > 1000:
            self._offer("edited", _listing("Edited:", pointers, shown, "- ") if shown else "")

    def _list(self, part: str, title: str, items: Sequence[str], limit: int, bullet: str = "- ") -> None:
        most = min(limit * self._scale, self._room.left + self._size(self._parts.get((part, 0), "")))
        shown = most_that_fit(lambda n: _listing(title, items, n, bullet), len(items), within(most, self._size))
        if items:
            self._offer(part, _listing(title, items, max(shown, 1), bullet))


def _listing(title: str, items: Sequence[str], shown: int, bullet: str) -> str:
    rest = [f"and {len(items) - shown} more"] if len(items) > shown else []
    return "".join(f"{line}\n" for line in (title, *(bullet + item for item in items[:shown]), *rest))


def _origin(chain: Sequence[Transcript]) -> str:
    if not chain:
        return "No conversation's transcript was found for it.\n"
    last, turn = chain[-1], chain[-1].said()[-1]
    earlier = f", and {counted(len(chain) - 1, 'conversation')} before it" if len(chain) > 1 else ""
    when = f" of {date(last.time, '%Y-%m-%d %H:%M')}" if last.time else ""
    states = {
        "The user interrupted its last turn.": turn.is_interrupted,
        "Its last turn was not finished.": not turn.is_finished and not turn.is_interrupted and bool(turn.calls),
        "It was in plan mode, where nothing may be changed.": last.in_plan_mode,
        f"The skill {one_line(last.running_skill(), 80)} was running; load it again if it is not done.": bool(
            last.running_skill()
        ),
        "Work that it started in the background had not reported back.": bool(last.background),
    }
    said = (state for state, holds in states.items() if holds)
    return " ".join((f"It is from the {last.agent} conversation{when}{earlier}.", *said)) + "\n"


def _open_todos(material: Material) -> list[str]:
    todos = next((transcript.todos for transcript in reversed(material.chain) if transcript.todos), {})
    return [
        one_line(material.masked(text), 160) + (" (in progress)" if status == "in_progress" else "")
        for text, status in todos.values()
        if status in ("pending", "in_progress")
    ]
