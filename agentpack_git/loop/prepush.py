"""The entry point of the pre-push hook. Most pushes have nothing to check, and return before the slow imports."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from agentpack_git import trust
from agentpack_git.checks import configured
from agentpack_git.errors import AgentpackError
from agentpack_git.git.repo import Repo
from agentpack_git.store import loop_folder, places


@dataclass(frozen=True)
class PushVerdict:
    ok: bool
    lines: tuple[str, ...] = ()
    """What to print on stderr, whether or not the push may go ahead."""


def check(repo: Repo, updates: str, tell: Callable[[str], object] = lambda line: None) -> PushVerdict:
    """Judge a push. `updates` is what Git gave the hook on stdin, and `tell` is called as each check starts."""
    pushed = _pushed(updates)
    if any(ref.startswith(places.SNAPSHOT_REFS) and ref.endswith(oid) for ref, oid, *_ in pushed):
        from agentpack_git.git import snapshot

        with suppress(AgentpackError, OSError):
            snapshot.migrate(repo)
        blocked_by = "blocked: this push would publish snapshots of version 0.1, which hold your untracked files"
        return PushVerdict(False, (blocked_by, "hint: they are being moved out of the refs; push again"))
    if not pushed:
        return PushVerdict(True)
    settings, broken = configured.gate_settings(repo)
    mode = settings.pre_push
    looped = any(any(folder.root.glob(f"{places.JOURNALS}*.json")) for folder in loop_folder.every(repo))
    if looped and mode != "block":
        from agentpack_git.loop import gate, journals

        mode = gate.strictest_pre_push(mode, [*journals.every(repo), *journals.elsewhere(repo)])
    if mode == "off":
        return PushVerdict(True)
    lines = [f"warning: the settings' checks were not run: {broken.message}", f"hint: {broken.hint}"] if broken else []
    # A pushed commit may have checks of its own, but none that can run without trust.
    if not (settings.verify or looped or trust.any_granted(repo)):
        return PushVerdict(True, tuple(lines))
    from agentpack_git.loop.push import Push, Update

    push = Push(repo, settings, broken, tell)
    blocked = push.judge([Update(*update) for update in pushed])
    lines += [f"warning: {warning}" for warning in dict.fromkeys(push.warnings)]
    label = "blocked" if mode == "block" else "warning"
    for ref, blocker in blocked:
        lines += [f"{label}: {ref}: {blocker.code}: {blocker.message}", f"hint: {blocker.hint}"]
    if blocked and mode == "block":
        return PushVerdict(False, (*lines, "hint: `git push --no-verify` pushes anyway"))
    return PushVerdict(True, tuple(lines))


def _pushed(updates: str) -> list[list[str]]:
    """The fields of each update, except deletions and notes. The first is what the user typed, and may hold spaces."""
    lines = (line.rsplit(" ", 3) for line in updates.splitlines())
    notes = ("refs/notes/", places.FETCHED_NOTES)
    return [fields for fields in lines if len(fields) == 4 and fields[1].strip("0") and not fields[2].startswith(notes)]
