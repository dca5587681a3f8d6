"""The hook at a stop: if this conversation has changed files, the checks run in each work tree where it has.

A turn runs from a prompt, or from a refused stop, to the next stop. Whatever changes during it counts as the
conversation's work, be it made by a tool, a shell command or a commit, unless another conversation accounts for it.
"""

from __future__ import annotations

import os
import time

from agentpack_git import system
from agentpack_git.agent_hooks import fresh_starts
from agentpack_git.agent_hooks.events import Answer, HookEvent, Workplace
from agentpack_git.git import glance

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentpack_git.store.conversations import Entry

_MOST_UNTRACKED = 200
"""So many untracked files are remembered at a stop, so that the next one can tell if any has been deleted."""
_CLAIMS = {"edit": 3, "command": 2, "check": 1}
"""How well each kind of entry accounts for a change. An edit names its file, and a check seldom changes any."""


class Turn:
    def __init__(self, here: Workplace) -> None:
        self._here = here
        self._entries: list[Entry] = []
        self._last_stop: Entry = {}
        for entry in here.conversation.newest_first():
            if entry["kind"] == "idle":
                self._last_stop = entry
                break
            self._entries.insert(0, entry)
        # What the user changed between the last stop and their next prompt is not part of the turn.
        openings = [entry for entry in self._entries if entry["kind"] in ("prompt", *_CLAIMS)][:1]
        self._opening = openings[0] if openings and openings[0]["kind"] == "prompt" else self._last_stop
        self.began: float = (self._opening or next(iter(openings), {})).get("time", float("inf"))
        self._untracked: list[str] = []

    def changed_work_trees(self) -> dict[str, str]:
        """The root of each one that has checks and that this turn has changed, with its commit when the turn began."""
        edited = {glance.root_of(path) for one in self._entries if one["kind"] == "edit" for path in one["paths"]}
        entered = {root for entry in (self._opening, *self._entries) for root in entry.get("roots", ())}
        changed = {}
        for root in sorted({self._here.tree.root, *edited, *entered} - {""}):
            if _may_have_checks(root) and (tree := self._as_it_began(root)):
                has_changed = self._has_changed(tree)
                if has_changed or root in edited:
                    changed[root] = tree.named
        return changed

    def end(self) -> bool:
        """Record the stop, and say whether that worked."""
        tree, untracked = self._here.tree, self._untracked[:_MOST_UNTRACKED]
        return self._here.conversation.add("idle", roots=[tree.root], head=tree.head, untracked=untracked)

    def _as_it_began(self, root: str) -> glance.WorkTree | None:
        here = self._here.tree
        if root == here.root and self._opening.get("roots") == [root]:
            return glance.WorkTree(root, here.common_dir, here.head, self._opening["head"])
        # The reflog has whole seconds, so only the second before the turn surely lacks the turn's own commits.
        return glance.work_tree(root, f"HEAD@{{{int(min(self.began, time.time())) - 1}}}")

    def _has_changed(self, tree: glance.WorkTree) -> bool:
        files = dict(glance.files(tree.root, tree.named or tree.head))
        self._untracked += [path for path, is_tracked in files.items() if not is_tracked]
        gone = [
            path
            for path in self._last_stop.get("untracked", ())
            if not os.path.lexists(path) and glance.root_of(path) == tree.root
        ]
        changes = [(path, time) for path in (*files, *gone) if (time := _last_change(path)) >= self.began]
        others = self._here.conversation.entries_of_others(tree.common_dir, self.began) if changes else []
        return any(
            _claim(self._entries, tree.root, path, time) >= _claim(others, tree.root, path, time)
            for path, time in changes
        )


def on_stop(event: HookEvent, here: Workplace) -> Answer:
    # The loop gives its own verdict. While background work goes on the turn stays open, and a later stop ends it.
    if "AGENTPACK_ITERATION" in os.environ or event.subagent or not all(map(_never_ends, event.background_work())):
        return None
    if reason := _refusal(here):
        return event.refusing(reason)
    return fresh_starts.advice(event, here)


def _refusal(here: Workplace) -> str:
    turn = Turn(here)
    changed = turn.changed_work_trees()
    # The turn ends before the checks run, so that checks which run out of time are not started again at every stop.
    if not turn.end() or not changed or here.skips("stop"):
        return ""
    from agentpack_git.agent_hooks import refusal

    began = time.monotonic()
    reason = refusal.after_checking(here, changed, turn.began)
    here.log_added("stop", reason, time.monotonic() - began)
    # What the checks have written is no work of the next turn, nor of another conversation.
    here.conversation.add("check", roots=list(changed))
    turn.end()
    return reason


def _never_ends(command: str) -> bool:
    """Whether a background command is a server or a watcher, for whose end a stop would wait in vain."""
    from agentpack_git.shell import tools

    return tools.never_ends(command)


def _may_have_checks(root: str) -> bool:
    names = os.listdir(root) if os.path.isdir(root) else ()  # The work tree may have been removed since.
    return any(name.lower() in ("agentpack.yml", "agentpack.yaml") for name in names) or bool(
        glance.config(root, "agentpack.verify")
    )


def _last_change(path: str) -> float:
    """When the file was last written or moved. A deletion shows in the time of the nearest folder that is left."""
    try:
        return system.changed_at(os.lstat(path)) / 1e9
    except OSError:
        return _last_change(os.path.dirname(path))


def _claim(entries: list[Entry], root: str, path: str, time: float) -> int:
    """How well these entries account for the change of `path` at `time`. An entry is made after what it reports."""
    later = (entry for entry in entries if entry["kind"] in _CLAIMS and entry["time"] >= time)
    covering = (entry for entry in later if path in entry.get("paths", ()) or root in entry.get("roots", ()))
    return max((_CLAIMS[entry["kind"]] for entry in covering), default=0)
