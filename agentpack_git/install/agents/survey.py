"""Which agents are set up, going by the project's files alone."""

import os
from dataclasses import dataclass

from agentpack_git.install.agents import table
from agentpack_git.install.agents.piece import INSTRUCTIONS, Piece, UneditableError
from agentpack_git.install.agents.project import Project
from agentpack_git.install.scripts import text_of


@dataclass(frozen=True)
class Found:
    piece: Piece
    place: str
    """The same for two names of one file."""
    present: bool
    current: bool = False
    problem: str = ""
    """Why the file cannot be read. The piece then counts as present if the file mentions us."""


def of_agent(project: Project, name: str) -> list[Found]:
    return [_look(project, piece) for piece in table.RECIPES[name].pieces(project)]


def set_up(project: Project) -> dict[str, list[Found]]:
    """The agents that have any of our pieces. A file that others read too says nothing about one of them."""
    every = {name: of_agent(project, name) for name in table.RECIPES}
    sure = {name for name in every if any(one.present and one.piece.role != INSTRUCTIONS for one in every[name])}
    # aider may have been reading its file before we came.
    if not any(one.present for one in every["aider"] if one.piece.role == INSTRUCTIONS):
        sure -= {"aider"} if "agentpack" not in text_of(project.repo.root / every["aider"][-1].piece.file) else set()
    explained = {one.place for name in sure for one in every[name]} | {str(project.repo.root / table.SHARED)}
    for name in reversed(every):
        if any(one.present and one.piece.role == INSTRUCTIONS and one.place not in explained for one in every[name]):
            sure.add(name)
            explained.update(one.place for one in every[name])
    return {name: every[name] for name in sorted(sure)}


def _look(project: Project, piece: Piece) -> Found:
    path = project.repo.root / piece.file
    place = os.path.realpath(path)
    try:
        text = project.text(piece.file)
        present = piece.is_in(text)
        return Found(piece, place, present, present and piece.add(text) == text)
    except UneditableError as error:
        return Found(piece, place, "agentpack" in text_of(path), problem=str(error))
