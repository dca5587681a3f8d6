"""The MCP front end: a few tools over `api`, served on stdio. No tool runs a command of the caller's."""
