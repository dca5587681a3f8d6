"""The check of each agent's set-up."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress

from agentpack_git.agents.inserts import jsonc
from agentpack_git.agents.inserts.insert import HOOKS, UneditableError
from agentpack_git.agents.inserts.servers import COMMAND, ServerEntry, command_of
from agentpack_git.agents.table import AGENTS
from agentpack_git.git.repo import Repo
from agentpack_git.install.agents import survey
from agentpack_git.install.agents.project import Project
from agentpack_git.install.agents.survey import InsertState
from agentpack_git.install.doctor.finding import FAULT, OK, WARNING, Finding
from agentpack_git.install.doctor.machine import ADD_TO_PATH, SCRIPT, output_of


def agents(repo: Repo) -> Iterator[Finding]:
    project = Project(repo)
    found = survey.set_up(project)
    if not found:
        yield Finding(OK, f"none is set up; `git agentpack init --agent {'|'.join(AGENTS)}` does that")
    for name, inserts in found.items():
        problems = [problem for one in inserts for problem in _problems(project, name, one)]
        problems += _claude_switches(project) if name == "claude" else ()
        problems += _codex_shell() if name == "codex" else ()
        held = ", ".join(f"{one.insert.role} in {one.insert.file}" for one in inserts if one.present)
        yield from dict.fromkeys(problems) or [Finding(OK, f"{name}: {held}")]


def _problems(project: Project, name: str, one: InsertState) -> Iterator[Finding]:
    insert, again = one.insert, f"run `git agentpack init --agent {name}`"
    if one.problem:
        yield Finding(FAULT, f"{name}: {insert.file}: {one.problem}", f"correct {insert.file}, then {again}")
    elif not one.present:
        if insert.role != HOOKS:  # The user may have declined that.
            yield Finding(FAULT, f"{name}: {insert.file} lacks the {insert.role}", f"{again}, with `--yes` in a script")
    elif not one.current:
        yield Finding(WARNING, f"{name}: what {insert.file} has of the {insert.role} is out of date", again)
    elif isinstance(insert, ServerEntry) and (entry := insert.registered(project.text(insert.file))):
        command = command_of(entry)
        if command == COMMAND and not shutil.which(SCRIPT):
            yield Finding(FAULT, f"{name}: the server cannot start, since {SCRIPT} is not on PATH", ADD_TO_PATH)
        elif command[0].startswith("/") and not shutil.which(command[0]):
            yield Finding(FAULT, f"{name}: the server's {command[0]} is gone", f"correct that path in {insert.file}")
        if entry.get("enabled") is False or entry.get("disabled") is True:
            yield Finding(WARNING, f"{name}: the server is switched off", f"switch it on in {insert.file}")


def _codex_shell() -> Iterator[Finding]:
    """Codex runs commands in a login shell, which may set PATH anew and so drop a virtual environment."""
    asked = f"command -v {SCRIPT} > /dev/null && echo found || echo lost"
    if shutil.which(SCRIPT) and output_of(os.environ.get("SHELL") or "sh", "-lc", asked) == "lost":
        fix = "install with `pipx`, or set `allow_login_shell = false` in ~/.codex/config.toml"
        yield Finding(WARNING, f"codex: its login shell does not find {SCRIPT}", fix)


def _claude_switches(project: Project) -> Iterator[Finding]:
    for file in (".claude/settings.json", ".claude/settings.local.json"):
        with suppress(UneditableError):
            settings = jsonc.get(project.text(file)) or {}
            if settings.get("disableAllHooks") is True:
                yield Finding(WARNING, "claude: all hooks are switched off", f"remove `disableAllHooks` from {file}")
            if "agentpack" in str(settings.get("disabledMcpjsonServers")):
                fix = f"take it out of `disabledMcpjsonServers` in {file}"
                yield Finding(WARNING, "claude: the server is switched off", fix)
