"""Secret masking for JSON values, which keeps their shape."""

import json
from typing import Any

from agentpack_git.redact import MASK, redact
from agentpack_git.text import well_formed


def masked(value: Any, name: str = "", *, record: bool = False) -> Any:
    """`value` with every string masked. `name` is its key or column, which may be all that marks a secret.

    In a `record` of ours, keys are fields or paths and mark nothing, and a path keeps its bytes that are not UTF-8.
    """
    if isinstance(value, dict):
        return {masked(str(key), record=record): masked(item, str(key), record=record) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [masked(item, name, record=record) for item in value]
    if not isinstance(value, str):
        return value
    if record:
        return redact(value)
    text = redact(well_formed(value))
    if name and text == value and len(text) < 500 and MASK not in text:
        return MASK if f'"{MASK}"' in redact(json.dumps({name: text})) else text
    return text
