"""Skills and skill packs: finding them, routing to them, and reading each part only when it is needed."""

PACKS = ".agents/packs"
LOOSE = (".agents/skills", ".claude/skills")
"""The folders of the default pack's skills. A name in the first shadows the same in the second."""
