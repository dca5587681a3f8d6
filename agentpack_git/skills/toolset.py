"""The tools of a turn: those that its skills need and its permissions allow. We describe tools and never run one."""

from collections.abc import Collection, Sequence
from typing import Any

from agentpack_git.redact.nested import masked
from agentpack_git.skills.manifest import DeclaredTool, Manifest
from agentpack_git.skills.skill import Skill
from agentpack_git.text import fold


def granted(manifest: Manifest, permission: str) -> bool:
    return permission in manifest.permissions or f"{permission.partition(':')[0]}:*" in manifest.permissions


def permitted(manifest: Manifest, tool: DeclaredTool, allow: Collection[str] | None = None) -> bool:
    """`allow` only narrows. `network` there covers `network:HOST`, and a tool's name stands for `tools:NAME`."""
    return all(
        granted(manifest, need)
        and (
            allow is None or any(name in allow for name in (need, need.partition(":")[0], need.removeprefix("tools:")))
        )
        for need in tool.permissions
    )


def needed(manifest: Manifest, skills: Sequence[Skill]) -> list[DeclaredTool]:
    asked = {fold(name) for skill in skills for name in skill.tools}
    return [
        tool
        for tool in manifest.tools
        if fold(tool.name) in asked or any(skill.answers_to(named.text) for named in tool.skills for skill in skills)
    ]


def schema(tool: DeclaredTool) -> dict[str, Any]:
    return {"name": tool.name, "description": masked(tool.description), "parameters": masked(tool.parameters)}
