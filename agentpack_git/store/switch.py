"""The switch of all hooks. It stands alone because a silent hook of an agent has no time to import more."""

import os


def hooks_are_off() -> bool:
    return os.environ.get("AGENTPACK_HOOKS") in ("0", "off", "false", "no")
