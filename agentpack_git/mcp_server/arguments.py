"""A tool's parameters: their JSON schema, and reading what a model really sent.

Generated schemas spend half their tokens on titles and `anyOf: null`, which some clients also refuse.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from agentpack_git.errors import UsageError
from agentpack_git.text import one_line

_EXPECTED = {
    "string": "a string",
    "integer": "a whole number",
    "boolean": "true or false",
    "array": "a list of strings",
}


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Literal["string", "integer", "boolean", "array"]
    description: str = ""
    choices: Sequence[str] = ()
    """These only go into the schema. `api` refuses any other value, with a hint."""
    required: bool = False

    def schema(self) -> dict[str, Any]:
        items = {"type": "string"} if self.type == "array" else None
        keys = {"type": self.type, "items": items, "enum": list(self.choices), "description": self.description}
        return {key: value for key, value in keys.items() if value}

    def read(self, value: object) -> object:
        """Models often quote a number, or give one string for a list. What is unambiguous is taken."""
        match self.type, value:
            case "string", str(text):
                return text.strip().lower() if self.choices else text
            case "boolean", bool():
                return value
            case "boolean", str(text) if text.lower() in ("true", "false"):
                return text.lower() == "true"
            case "integer", int() | float() | str() if digits := re.fullmatch(r"(-?[0-9]{1,12})(?:\.0)?", str(value)):
                return int(digits[1])
            case "array", str(text):
                return _strings(_parsed(text)) or (text,)
            case "array", list() if (strings := _strings(value)) is not None:
                return strings
        got = one_line(json.dumps(value), 40)
        raise UsageError(f"`{self.name}` cannot be {got}", f"give {_EXPECTED[self.type]}")


def schema(parameters: Sequence[Parameter]) -> dict[str, Any]:
    required = [parameter.name for parameter in parameters if parameter.required]
    properties = {parameter.name: parameter.schema() for parameter in parameters}
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def read(parameters: Sequence[Parameter], sent: Mapping[str, object]) -> dict[str, Any]:
    """The arguments that were given. Strict clients send null or "" for those that were not."""
    known = {parameter.name: parameter for parameter in parameters}
    if (stray := next((name for name in sent if name not in known), None)) is not None:
        hint = f"use {', '.join(known)}" if known else "call it with none"
        raise UsageError(f"there is no argument named '{one_line(stray, 40)}'", hint)
    return {
        name: known[name].read(value)
        for name, value in sent.items()
        if value is not None and (value not in ("", []) or known[name].required)
    }


def require(parameters: Sequence[Parameter], given: Mapping[str, object]) -> None:
    for parameter in parameters:
        if parameter.required and parameter.name not in given:
            raise UsageError(f"`{parameter.name}` is missing", f"give it as {_EXPECTED[parameter.type]}")


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _strings(value: object) -> tuple[str, ...] | None:
    return tuple(value) if isinstance(value, list) and all(isinstance(item, str) for item in value) else None
