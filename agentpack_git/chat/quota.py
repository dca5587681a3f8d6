"""Daily and per-session token caps.

The counters are a file of their own beside the cache, shared by all work trees. Where the git directory is read-only,
what would be counted waits in `.agentpack/`; it counts from there, and joins the counters with the next write.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Literal

from agentpack_git import system
from agentpack_git.config import Settings
from agentpack_git.errors import AgentpackError, StateError, UsageError
from agentpack_git.files import replace_file
from agentpack_git.git.repo import Repo
from agentpack_git.store import places
from agentpack_git.store.records.codec import dump, load, short_id
from agentpack_git.store.state import State, parse_object
from agentpack_git.text import one_line, split_lines

MAX_TOKENS = 10**12
LIFETIME = 30 * 24 * 3600
"""Seconds after its last use at which a session's count is forgotten. Days are kept as long."""
TURN = 3600
"""Seconds within which a report is taken to be about the prompt before it."""

Kind = Literal["spent", "estimate", "report"]


class QuotaExceededError(AgentpackError):
    """A cap is used up."""

    def __init__(self, scope: str, used: int, cap: int, resets_at: datetime) -> None:
        other = ", or start another session" if scope == "session" else ""
        super().__init__(
            f"the {scope} token quota is exceeded: {used} used, cap {cap}; it resets at {resets_at.isoformat()}",
            f"raise it with `git config agentpack.quota.{scope}Tokens N` (0 is no cap){other}",
        )
        self.scope = scope
        """`daily` or `session`."""
        self.used = used
        self.cap = cap
        self.resets_at = resets_at

    def __reduce__(self) -> tuple[type, tuple[str, int, int, datetime]]:
        return type(self), (self.scope, self.used, self.cap, self.resets_at)


@dataclass(frozen=True)
class Meter:
    used: int
    cap: int
    """0 is no cap."""
    resets_at: datetime

    @property
    def exceeded(self) -> bool:
        return 0 < self.cap <= self.used


@dataclass(frozen=True)
class QuotaUsage:
    daily: Meter
    session: Meter
    """Nothing is used where there is no session."""
    session_id: str | None
    days: dict[str, int]
    """The tokens of each recent day, by local ISO date, oldest first."""


@dataclass(frozen=True)
class _Charge:
    id: str
    time: float
    session: str
    tokens: int
    kind: Kind
    v: int = 1


@dataclass(frozen=True)
class _SessionCount:
    used: int = 0
    last: float = 0.0
    estimate: int = 0
    """The size of the latest prompt, until a report takes its place."""
    estimated: float = 0.0


@dataclass(frozen=True)
class _Counters:
    days: dict[str, int] = field(default_factory=dict)
    sessions: dict[str, _SessionCount] = field(default_factory=dict)
    taken: dict[str, str] = field(default_factory=dict)
    """By work tree, the last waiting entry that is counted here, in case we die before clearing them."""
    v: int = 1

    def add(self, entry: _Charge) -> None:
        was = self.sessions.get(entry.session, _SessionCount())
        if entry.time - was.last > LIFETIME:
            was = _SessionCount()
        now = replace(was, used=was.used + entry.tokens, last=max(was.last, entry.time))
        if entry.kind == "estimate":
            now = replace(now, estimate=entry.tokens, estimated=entry.time)
        elif entry.kind == "report" and was.estimate and entry.time - was.estimated < TURN:
            now = replace(now, used=now.used - was.estimate, estimate=0)
            self.days[_day(was.estimated)] = max(self.days.get(_day(was.estimated), 0) - was.estimate, 0)
        self.sessions[entry.session] = now
        self.days[_day(entry.time)] = self.days.get(_day(entry.time), 0) + entry.tokens


def usage(repo: Repo, settings: Settings, session: str | None) -> QuotaUsage:
    """What is used of each cap. Counts nothing."""
    with _waiting(repo) as waiting:
        counters, _ = _read(repo, waiting)
    now = time.time()
    own = counters.sessions.get(_key(session)) if session else None
    midnight = datetime.combine(datetime.fromtimestamp(now).date() + timedelta(days=1), datetime.min.time())
    forgotten = datetime.fromtimestamp(int((own.last if own else now) + LIFETIME))
    return QuotaUsage(
        Meter(counters.days.get(_day(now), 0), settings.daily_tokens, midnight.astimezone()),
        Meter(own.used if own else 0, settings.session_tokens, forgotten.astimezone()),
        session,
        dict(sorted(counters.days.items())),
    )


def check(repo: Repo, settings: Settings, session: str | None) -> None:
    """Raise `QuotaExceededError` if the session's cap or today's is used up."""
    found = usage(repo, settings, session)
    for scope, meter in (("session", found.session), ("daily", found.daily)):
        if meter.exceeded:
            raise QuotaExceededError(scope, meter.used, meter.cap, meter.resets_at)


def record(repo: Repo, session: str | None, tokens: int, kind: Kind = "spent") -> None:
    """Count `tokens` for today and for the session.

    An `estimate` is a prompt's size. A `report` is what that turn really cost, so it takes the place of the session's
    latest estimate. What is `spent` simply adds.
    """
    if type(tokens) is not int or not 0 <= tokens <= MAX_TOKENS:
        raise UsageError(
            f"cannot count '{one_line(str(tokens), 40)}' tokens", f"give a whole number from 0 to {MAX_TOKENS:,}"
        )
    entry = _Charge(os.urandom(8).hex(), time.time(), _key(session), tokens, kind)
    try:
        _store(repo, entry)
    except OSError:
        State(repo.root).append_log(places.WAITING_QUOTA, dump(entry), limit=1 << 62)


def _store(repo: Repo, entry: _Charge) -> None:
    path = repo.common_dir / places.QUOTA
    path.parent.mkdir(exist_ok=True)
    with system.locked(repo.common_dir / places.QUOTA_LOCK), _waiting(repo) as waiting:
        counters, foreign = _read(repo, waiting)
        counters.add(entry)
        replace_file(path, "".join(f"{line}\n" for line in (json.dumps(dump(counters)), *foreign)).encode())
        if waiting:
            _clear_waiting(State(repo.root))


def _read(repo: Repo, waiting: list[_Charge]) -> tuple[_Counters, list[str]]:
    """The counters with `waiting` added, and the lines that are not ours to understand."""
    try:
        lines = split_lines((repo.common_dir / places.QUOTA).read_text(encoding="utf-8", errors="replace"))
    except (FileNotFoundError, NotADirectoryError):
        lines = []
    records = [(line, load(_Counters, parse_object(line))) for line in lines]
    stored = next((found for _, found in records if found), _Counters())
    oldest = time.time() - LIFETIME
    counters = _Counters(
        {day: used for day, used in stored.days.items() if day >= _day(oldest)},
        {key: session for key, session in stored.sessions.items() if session.last > oldest},
        stored.taken,
    )
    ids, tree = [entry.id for entry in waiting], short_id(repo.root)
    taken = counters.taken.get(tree)
    for entry in waiting[ids.index(taken) + 1 if taken in ids else 0 :]:
        counters.add(entry)
        counters.taken[tree] = entry.id
    return counters, [line for line, found in records if found is not stored]


@contextmanager
def _waiting(repo: Repo) -> Iterator[list[_Charge]]:
    """This work tree's waiting entries. None is added or cleared meanwhile."""
    state = State(repo.root)
    if not state.path(places.WAITING_QUOTA).exists():
        yield []
        return
    with ExitStack() as stack:
        with suppress(StateError):  # Then no one else can write there either.
            stack.enter_context(state.lock(places.WAITING_QUOTA))
        yield [entry for line in state.read_log(places.WAITING_QUOTA) if (entry := load(_Charge, line))]


def _clear_waiting(state: State) -> None:
    later = [json.dumps(line) + "\n" for line in state.read_log(places.WAITING_QUOTA) if line.get("v") != _Charge.v]
    with suppress(StateError):
        if later:
            state.write(places.WAITING_QUOTA, "".join(later))
        else:
            state.remove(places.WAITING_QUOTA)


def _key(session: str | None) -> str:
    """Session ids are the caller's, and may be long or private."""
    return short_id(session, length=16) if session else ""


def _day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment))
