"""The check of each agent's set-up."""

import shutil
from collections.abc import Iterator
from contextlib import suppress

from agentpack_git.git.repo import Repo
from agentpack_git.install.agents import NAMES, jsonc, survey
from agentpack_git.install.agents.piece import HOOK, UneditableError
from agentpack_git.install.agents.project import Project
from agentpack_git.install.agents.servers import COMMAND, Server, command_of
from agentpack_git.install.agents.survey import Found
from agentpack_git.install.doctor.finding import FAULT, OK, WARNING, Finding
from agentpack_git.install.doctor.machine import ADD_TO_PATH, SCRIPT


def agents(repo: Repo) -> Iterator[Finding]:
    project = Project(repo)
    found = survey.set_up(project)
    if not found:
        yield Finding(OK, f"none is set up; `git agentpack init --agent {'|'.join(NAMES)}` does that")
    for name, pieces in found.items():
        problems = [problem for one in pieces for problem in _problems(project, name, one)]
        problems += _claude_switches(project) if name == "claude" else ()
        held = ", ".join(f"{one.piece.role} in {one.piece.file}" for one in pieces if one.present)
        yield from dict.fromkeys(problems) or [Finding(OK, f"{name}: {held}")]


def _problems(project: Project, name: str, one: Found) -> Iterator[Finding]:
    piece, again = one.piece, f"run `git agentpack init --agent {name}`"
    if one.problem:
        yield Finding(FAULT, f"{name}: {piece.file}: {one.problem}", f"correct {piece.file}, then {again}")
    elif not one.present:
        if piece.role != HOOK:  # The user may have declined that.
            yield Finding(FAULT, f"{name}: {piece.file} lacks the {piece.role}", f"{again}, with `--yes` in a script")
    elif not one.current:
        yield Finding(WARNING, f"{name}: the block in {piece.file} is out of date", again)
    elif isinstance(piece, Server) and (entry := piece.registered(project.text(piece.file))):
        command = command_of(entry)
        if command == COMMAND and not shutil.which(SCRIPT):
            yield Finding(FAULT, f"{name}: the server cannot start, since {SCRIPT} is not on PATH", ADD_TO_PATH)
        elif command[0].startswith("/") and not shutil.which(command[0]):
            yield Finding(FAULT, f"{name}: the server's {command[0]} is gone", f"correct that path in {piece.file}")
        if entry.get("enabled") is False or entry.get("disabled") is True:
            yield Finding(WARNING, f"{name}: the server is switched off", f"switch it on in {piece.file}")


def _claude_switches(project: Project) -> Iterator[Finding]:
    for file in (".claude/settings.json", ".claude/settings.local.json"):
        with suppress(UneditableError):
            settings = jsonc.get(project.text(file)) or {}
            if settings.get("disableAllHooks") is True:
                yield Finding(WARNING, "claude: all hooks are switched off", f"remove `disableAllHooks` from {file}")
            if "agentpack" in str(settings.get("disabledMcpjsonServers")):
                fix = f"take it out of `disabledMcpjsonServers` in {file}"
                yield Finding(WARNING, "claude: the server is switched off", fix)
