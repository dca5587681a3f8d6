"""The changes that set agents up, and those that take it all out."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from agentpack_git.git import hooks
from agentpack_git.git.repo import Repo
from agentpack_git.install.agents import survey, table
from agentpack_git.install.agents.instructions import without_block
from agentpack_git.install.agents.piece import HOOK, Piece, UneditableError
from agentpack_git.install.agents.project import Page, Project, require_writable
from agentpack_git.install.changes import PLAIN, Change, Content, Plan
from agentpack_git.install.scripts import text_of


def addition(repo: Repo, names: Sequence[str], *, prompt_hook: bool = True) -> Plan:
    project, manual, notices = Project(repo), [], []
    added: defaultdict[Path, list[Piece]] = defaultdict(list)
    for name in table.named(names):
        for piece in table.RECIPES[name].pieces(project):
            try:
                if (prompt_hook or piece.role != HOOK) and (path := _add(project, piece)):
                    added[path].append(piece)
                    notices.append(table.RECIPES[name].afterwards)
            except UneditableError as error:
                manual.append(f"{piece.file} is left alone: {error}. {_request(piece)}")
    planned = []
    for path, pieces in added.items():
        before = project.content(path)
        after = Page.of(before).holding(project.planned[path], before.mode if before else PLAIN)
        consent = "tracked" if hooks.is_tracked(repo, path) else ""
        summary, instead = f"{'add' if before else 'write'} the {_roles(pieces)} to", "\n\n".join(map(_request, pieces))
        planned.append(Change(path, before, after, summary, consent=consent, manual=instead))
        if before is None and path == repo.root / table.SHARED and _has_own_text(project, "CLAUDE.md"):
            notices.append(f"opencode reads CLAUDE.md only while there is no {table.SHARED}")
    return Plan(tuple(planned), tuple(dict.fromkeys(manual)), tuple(dict.fromkeys(notices)))


def removal(repo: Repo, names: Sequence[str], history: Sequence[Change]) -> tuple[Plan, set[Path]]:
    """For the agents that are named, else for all. Also gives the files that this has seen to.

    `history` is what `init` did in this clone. What came with a tracked file goes only with consent.
    """
    project, chosen = Project(repo), table.named(names)
    pieces = [piece for name in chosen or table.RECIPES for piece in table.RECIPES[name].pieces(project)]
    others = [found for name, found in survey.set_up(project).items() if chosen and name not in chosen]
    kept = {one.place for found in others for one in found}
    by_file: defaultdict[Path, list[Piece]] = defaultdict(list)
    planned, manual = [], []
    for piece in pieces if chosen else (*pieces, *table.earlier_places()):
        try:
            by_file[project.locate(piece.file)].append(piece)
        except UneditableError:  # Then we have never written there.
            continue
    for path, held in by_file.items():
        request = f"Take the {_roles(held)} of git agentpack out of {os.path.relpath(path, repo.root)}."
        try:
            ours = [change for change in history if change.path == path]
            now = project.content(path)
            if str(path) not in kept and (left := _without(now, held, ours)) != now:
                require_writable(path)
                theirs = not ours or _without(ours[0].before, held) != ours[0].before
                consent = "tracked" if theirs and hooks.is_tracked(repo, path) else ""
                summary = f"take the {_roles(held)} out of" if left else "remove"
                planned.append(Change(path, now, left, summary, consent=consent, manual=request))
        except UneditableError as error:
            if "agentpack" in text_of(path):
                manual.append(f"{request} It is left alone: {error}.")
    return Plan(tuple(planned), tuple(manual)), set(by_file)


def _add(project: Project, piece: Piece) -> Path | None:
    """The file that changes, if one does."""
    text = project.text(piece.file)
    if (edited := piece.add(text)) == text:
        return None
    path = project.locate(piece.file)
    require_writable(path)
    project.planned[path] = edited
    return path


def _without(now: Content | None, pieces: Sequence[Piece], history: Sequence[Change] = ()) -> Content | None:
    """The bytes from before `init` where no one has edited the file since, else the file less our pieces."""
    if now is None:
        return None
    text, mode = now.text, now.mode
    for change in reversed(history):
        if change.after and change.after.text == text:
            if change.before is None:
                return None
            text = change.before.text
    page, original = Page.of(Content(text)), _without(history[0].before, pieces) if history else None
    left = page.text
    for piece in pieces:
        left = piece.remove(left, Page.of(original).text)
    return None if left != page.text and not (left or original) else page.holding(left, mode)


def _has_own_text(project: Project, name: str) -> bool:
    try:
        return bool(without_block(project.text(name)).strip())
    except UneditableError:
        return True


def _request(piece: Piece) -> str:
    return f"Add the {piece.role} to {piece.file}:\n{piece.sample()}"


def _roles(pieces: Sequence[Piece]) -> str:
    return " and ".join(dict.fromkeys(piece.role for piece in pieces))
