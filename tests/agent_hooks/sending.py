"""Sending events to the hooks, in the shapes that the real agents use. `.ci/agents` holds these against them."""

import json

from agentpack_git.agent_hooks import dispatch
from agentpack_git.agent_hooks.events import HookEvent

TWO = "def login(user):\n    return user.check()\n\n\ndef logout(user):\n    return user.leave()\n"
PATCH = (
    "*** Begin Patch\n*** Update File: shop/login.py\n@@\n-    return None\n+    return user.leave()\n*** End Patch\n"
)
EDITS = {
    "claude": ("PostToolUse", "Edit", {"file_path": "shop/login.py", "new_string": "user.leave()"}),
    "codex": ("PostToolUse", "apply_patch", {"command": PATCH}),
    "gemini": ("AfterTool", "replace", {"file_path": "shop/login.py", "new_string": "user.leave()"}),
    "opencode": ("PostToolUse", "edit", {"filePath": "shop/login.py", "newString": "user.leave()"}),
}
BROKEN = {"shop/invoice.py": "def invoice_total(lines):\n    return sum(lines)\n"}


def payload(project, name, session="s", **more):
    return {"session_id": session, "cwd": str(project.root), "hook_event_name": name, **more}


def send(project, name, agent="claude", **more):
    """The answer, or "" for silence."""
    return dispatch.answer(HookEvent(agent, payload(project, name, **more)))


def edit(project, agent="claude", **more):
    name, tool, arguments = EDITS[agent]
    return send(project, name, agent, tool_name=tool, tool_input=arguments, **more)


def added(answer):
    return json.loads(answer)["hookSpecificOutput"]["additionalContext"] if answer else ""
