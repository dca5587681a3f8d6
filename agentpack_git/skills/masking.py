"""Secret masking for JSON values, which keeps their shape."""

import json
from typing import Any

from agentpack_git.redact import MASK, redact
from agentpack_git.text import well_formed


def masked(value: Any, name: str = "") -> Any:
    """`value` with every string masked. `name` is its key or column, which may be all that marks a secret."""
    if isinstance(value, dict):
        return {well_formed(str(key)): masked(item, str(key)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [masked(item, name) for item in value]
    if not isinstance(value, str):
        return value
    text = redact(well_formed(value))
    if name and text == value and len(text) < 500 and MASK not in text:
        return MASK if f'"{MASK}"' in redact(json.dumps({name: text})) else text
    return text
