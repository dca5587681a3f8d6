"""Frozen dataclasses to JSON and back, checked against their annotations.

Stored JSON may be damaged, hand-edited or written by a later release. Unknown keys are ignored and absent keys take
their defaults, so a field can be added without a new version.
"""

import dataclasses
import math
from functools import cache
from hashlib import sha1
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

T = TypeVar("T")


class Record:
    """The methods that `dataclass` would compile anew for each class, which made a pack a thirtieth slower.

    A class that takes them from here is declared with `eq=False, repr=False`.
    """

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(value for value in vars(self).values() if not isinstance(value, dict)))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


def short_id(*parts: object, length: int = 10) -> str:
    """An id that depends on `parts` alone."""
    joined = "\0".join(map(str, parts)).encode(errors="backslashreplace")
    return sha1(joined, usedforsecurity=False).hexdigest()[:length]


def dump(value: Any) -> Any:
    """Plain JSON values for a dataclass and all that it holds."""
    if isinstance(value, (str, int, float, NoneType)):
        return value
    if isinstance(value, dict):
        return {key: dump(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [dump(item) for item in value]
    return dump(by_field(value))


def by_field(record: Any) -> dict[str, Any]:
    """A dataclass's own values. As the `default` of `json.dumps`, this is many times quicker than `dump`."""
    return {name: getattr(record, name) for name in _field_names(record.__class__)}


@cache
def _field_names(kind: type) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]


def load(kind: type[T], data: object) -> T | None:
    """The record in `data`. None if it is damaged, or if its `v` is not the default of `kind.v`."""
    if not isinstance(data, dict) or data.get("v") != getattr(kind, "v", None):
        return None
    try:
        record: T = _convert(kind, data)
    except (TypeError, ValueError, OverflowError):
        return None
    return record


@cache
def _annotations(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


def _convert(kind: Any, value: Any) -> Any:
    if kind is float and type(value) in (int, float) and math.isfinite(value):
        return float(value)
    if kind is Any or (kind in (str, int, bool, NoneType) and type(value) is kind):
        return value
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(value, dict):
        return kind(**{name: _convert(hint, value[name]) for name, hint in _annotations(kind).items() if name in value})
    return _convert_generic(kind, value)


def _convert_generic(kind: Any, value: Any) -> Any:
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (UnionType, Union):  # Only `X | None` is stored.
        return None if value is None else _convert(inner[0], value)
    if origin is Literal and value in inner:
        return value
    if origin is tuple and isinstance(value, list):
        kinds = [inner[0]] * len(value) if inner[-1] is Ellipsis else inner
        return tuple(_convert(*pair) for pair in zip(kinds, value, strict=True))
    if origin is dict and isinstance(value, dict):
        return {key: _convert(inner[1], item) for key, item in value.items()}
    raise TypeError(f"expected {kind}")
