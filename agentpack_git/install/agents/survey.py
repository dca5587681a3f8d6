"""Which agents are set up, going by the project's files alone."""

import os
from dataclasses import dataclass

from agentpack_git.agents import recipes
from agentpack_git.agents.inserts.insert import INSTRUCTIONS, READING, Insert, UneditableError
from agentpack_git.agents.table import AGENTS
from agentpack_git.install.agents.project import Project
from agentpack_git.install.watch import text_of


@dataclass(frozen=True)
class InsertState:
    insert: Insert
    place: str
    """The same for two names of one file."""
    present: bool
    current: bool = False
    problem: str = ""
    """Why the file cannot be read. The insert then counts as present if the file mentions us."""


def of_agent(project: Project, name: str) -> list[InsertState]:
    return [_look(project, insert) for insert in recipes.RECIPES[name].inserts(project)]


def set_up(project: Project) -> dict[str, list[InsertState]]:
    """The agents that have any of our inserts. A file that others read too says nothing about one of them."""
    every = {name: of_agent(project, name) for name in recipes.RECIPES}
    sure = {name for name, states in every.items() if _has_own_insert(project, states)}
    explained = {state.place for name in sure for state in every[name]} | {str(project.repo.root / recipes.SHARED)}
    for name, states in sorted(every.items(), key=lambda pair: list(AGENTS).index(pair[0])):
        if any(
            state.present and state.insert.role == INSTRUCTIONS and state.place not in explained for state in states
        ):
            sure.add(name)
            explained.update(state.place for state in states)
    return {name: every[name] for name in sorted(sure)}


def _has_own_insert(project: Project, states: list[InsertState]) -> bool:
    present = {state.insert.role: state for state in states if state.present}
    if set(present) == {READING}:  # aider may have been reading that file before we came.
        return "agentpack" in text_of(project.repo.root / present[READING].insert.file)
    return bool(set(present) - {INSTRUCTIONS})


def _look(project: Project, insert: Insert) -> InsertState:
    path = project.repo.root / insert.file
    place = os.path.realpath(path)
    try:
        text = project.text(insert.file)
        present = insert.is_in(text)
        return InsertState(insert, place, present, present and insert.add(text) == text)
    except UneditableError as error:
        return InsertState(insert, place, "agentpack" in text_of(path), problem=str(error))
