"""The edits that set agents up by their recipes, and those that take it all out again.

Only files of the project are written, and they name no absolute path, so they can be committed.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from agentpack_git import system
from agentpack_git.agents import recipes
from agentpack_git.agents.inserts import HOOKS, Insert, UneditableError
from agentpack_git.agents.inserts.instructions import without_block
from agentpack_git.agents.table import LOCAL_SETTINGS
from agentpack_git.errors import UsageError
from agentpack_git.git import hooks
from agentpack_git.git.repo import Repo
from agentpack_git.install import layout
from agentpack_git.install.agent_files import FileText, Project, agents_set_up, require_writable
from agentpack_git.install.file_edits import PLAIN, Content, EditPlan, FileEdit
from agentpack_git.install.watch import text_of


def addition(repo: Repo, names: Sequence[str], *, with_hooks: bool = True, fresh_starts: bool = False) -> EditPlan:
    project, manual, notices = Project(repo), [], []
    added: defaultdict[Path, list[Insert]] = defaultdict(list)
    if fresh_starts and not (with_hooks and "claude" in recipes.named(names)):
        problem = "fresh starts need Claude Code with its hooks: no other agent lets a hook put a compaction off"
        raise UsageError(problem, "add `--agent claude`; the others are told when to `/clear`")
    for name in recipes.named(names):
        for insert in _inserts(project, name, fresh_starts=fresh_starts):
            try:
                if (with_hooks or insert.role != HOOKS) and (path := _add(project, insert)):
                    added[path].append(insert)
                    notices.append(recipes.RECIPES[name].afterwards)
            except UneditableError as error:
                manual.append(f"{insert.file} is left alone: {error}. {_request(insert)}")
    planned = [_writing(project, path, inserts) for path, inserts in added.items()]
    if repo.root / LOCAL_SETTINGS in added:
        notices.append(f"{LOCAL_SETTINGS} is for you alone, so keep it out of your commits")
    shared = repo.root / recipes.SHARED
    if shared in added and not shared.exists() and _has_own_text(project, "CLAUDE.md"):
        notices.append(f"opencode reads CLAUDE.md only while there is no {recipes.SHARED}")
    return EditPlan(tuple(planned), tuple(dict.fromkeys(manual)), tuple(dict.fromkeys(notices)))


def removal(repo: Repo, names: Sequence[str], history: Sequence[FileEdit]) -> tuple[EditPlan, set[Path]]:
    """The edits that take out the named agents, or all if none is named, and the files that were looked at.

    `history` is what `init` did in this clone. Inserts that came with a tracked file go only with consent.
    """
    project, chosen = Project(repo), recipes.named(names)
    inserts = [insert for name in chosen or recipes.RECIPES for insert in _inserts(project, name, fresh_starts=True)]
    by_file: defaultdict[Path, list[Insert]] = defaultdict(list)
    for insert in inserts if chosen else (*inserts, *recipes.earlier_places()):
        with suppress(UneditableError):  # Then we have never written there.
            by_file[project.locate(insert.file)].append(insert)
    kept = _places_of_others(project, chosen) if chosen else set()
    planned, manual = [], []
    for path, held in by_file.items():
        try:
            if path.as_posix() not in kept and (change := _clearing(project, path, held, history)):
                planned.append(change)
        except UneditableError as error:
            if "agentpack" in text_of(path):
                manual.append(f"{_request_to_remove(repo, path, held)} It is left alone: {error}.")
    return EditPlan(tuple(planned), tuple(manual)), set(by_file)


def _inserts(project: Project, name: str, *, fresh_starts: bool) -> list[Insert]:
    usual = recipes.RECIPES[name].inserts(project)
    return [*usual, recipes.fresh_starts()] if fresh_starts and name == "claude" else usual


def _places_of_others(project: Project, chosen: Sequence[str]) -> set[str]:
    return {state.place for name, states in agents_set_up(project).items() if name not in chosen for state in states}


def _writing(project: Project, path: Path, inserts: Sequence[Insert]) -> FileEdit:
    before = project.content(path)
    after = FileText.of(before).holding(project.planned[path], before.mode if before else PLAIN)
    summary = f"{'add' if before else 'write'} the {_roles(inserts)} to"
    consent = "tracked" if hooks.is_tracked(project.repo, path) else ""
    return FileEdit(path, before, after, summary, consent=consent, manual="\n\n".join(map(_request, inserts)))


def _clearing(project: Project, path: Path, inserts: Sequence[Insert], history: Sequence[FileEdit]) -> FileEdit | None:
    ours = [change for change in history if change.path == path]
    now = project.content(path)
    left = _without(now, inserts, ours)
    if left == now:
        return None
    require_writable(path)
    came_with_clone = not ours or _without(ours[0].before, inserts) != ours[0].before
    consent = "tracked" if came_with_clone and hooks.is_tracked(project.repo, path) else ""
    summary = f"take the {_roles(inserts)} out of" if left else "remove"
    return FileEdit(path, now, left, summary, consent=consent, manual=_request_to_remove(project.repo, path, inserts))


def _add(project: Project, insert: Insert) -> Path | None:
    """Plan one insert. Returns the file that changes, if one does."""
    text = project.text(insert.file)
    if (edited := insert.add(text)) == text:
        return None
    path = project.locate(insert.file)
    require_writable(path)
    project.planned[path] = layout.fitted(project.repo.root, path, text, edited)
    return path


def _without(now: Content | None, inserts: Sequence[Insert], history: Sequence[FileEdit] = ()) -> Content | None:
    """The bytes from before `init` where no one has edited the file since, else the file less our inserts."""
    if now is None:
        return None
    text, mode = now.text, now.mode
    for change in reversed(history):
        if change.after and change.after.text == text:
            if change.before is None:
                return None
            text = change.before.text
    original = _without(history[0].before, inserts) if history else None
    file = FileText.of(Content(text))
    left = file.text
    for insert in inserts:
        left = insert.remove(left, FileText.of(original).text)
    was_all_ours = file.text and not left and not original
    return None if was_all_ours else file.holding(left, mode)


def _has_own_text(project: Project, name: str) -> bool:
    try:
        return bool(without_block(project.text(name)).strip())
    except UneditableError:
        return True


def _request(insert: Insert) -> str:
    return f"Add the {insert.role} to {insert.file}:\n{insert.sample()}"


def _request_to_remove(repo: Repo, path: Path, inserts: Sequence[Insert]) -> str:
    return f"Take the {_roles(inserts)} of git agentpack out of {system.relative_path(path, repo.root)}."


def _roles(inserts: Sequence[Insert]) -> str:
    return " and ".join(dict.fromkeys(insert.role for insert in inserts))
