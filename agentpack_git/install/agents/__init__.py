"""Setting an agent up in a project: its MCP server, its instructions and its prompt hook.

Only files of the project are written, and they name no absolute path, so they can be committed. Each piece can be
recognised in its file and taken out again, without the journal and after any other edit.
"""

NAMES = ("claude", "codex", "gemini", "opencode", "cursor", "aider")
WITH_PROMPT_HOOK = ("claude", "gemini")
