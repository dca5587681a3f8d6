"""A pack's menu and translation files, in JSON or YAML."""

import json
from typing import Any

from agentpack_git.errors import AgentpackError
from agentpack_git.skills.fields import Field, Problem
from agentpack_git.skills.library import SkillPack, read_yaml

ENDINGS = (".json", ".yml", ".yaml")


def read(pack: SkillPack, path: str) -> Field:
    """What is wrong with the file or its values becomes the pack's problem."""
    value: Any = None
    lines: dict[tuple[str | int, ...], int] = {}
    try:
        if path.lower().endswith(".json"):
            value = json.loads(pack.files.text(path))
        else:
            value, lines = read_yaml(pack.files, path)
    except AgentpackError as error:
        pack.problems.append(Problem.of(error, path))
    except (ValueError, RecursionError) as error:
        why = getattr(error, "msg", "nested too deeply, or a number is too long")
        pack.problems.append(Problem(path, getattr(error, "lineno", 1), f"not valid JSON: {why}"))
    return Field(path, value, lines, pack.problems)


def located(pack: SkillPack, path: str) -> Field:
    """As `read`, but slower, as it finds the lines of JSON too."""
    try:
        lines = read_yaml(pack.files, path)[1]
    except AgentpackError:
        lines = {}
    return Field(path, read(pack, path).value, lines, pack.problems)
