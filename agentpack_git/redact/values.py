"""Judging a value by its looks: a secret, a placeholder, or just a word."""

import re

MASK = "[REDACTED]"

Span = tuple[int, int]

_FILLER_WORDS = (
    "a an the my your some any new old other valid invalid wrong bad user username name value string str text here "
    "pass password passwd passphrase pwd pw secret token key api apikey access auth oauth bearer basic credentials "
    "test testing dev development foo bar baz foobar abc x change changeme me it this todo tbd "
    "none null nil undefined true false yes no on off empty required optional hidden inherit read write"
)
FILLER = frozenset(_FILLER_WORDS.split())
"""A value made only of these words says nothing secret."""

_TEMPLATE = (
    r"\$[{(]|^\$[A-Za-z_]+$|^\$[A-Z_\d]+$|^\$env:|\{\{|#\{|\\\(|\{[\w.\[\]()'!:]*\}|^[<\[{].*[>\]}]$|^<"
    r"|(?:^|\W)%[sdvq]\b|%\(|^[%@]\w+[%@]$|^__\w+__$|\.\.\.|…|\*\*\*|^[A-Z]+(?:_[A-Z]+\d?)+$"
    r"|(?i:xxxx|redacted|example|placeholder|dummy|^your|^changeme|^(?:change|replace|insert)[_ -])"
    r"|^[~^v]?\d+\.\d+\.\d+$"
)


def words(name: str) -> list[str]:
    """`dbPassword2` and `DB_PASSWORD` both give `db`, `password`."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def is_placeholder(value: str) -> bool:
    """A reference, a template or a stock word, where a secret would otherwise stand."""
    value = value[:200]
    if len(value) < 4 or len(set(value)) < 2 or not any(map(str.isalnum, value)) or re.search(_TEMPLATE, value):
        return True
    return bool(re.fullmatch(r"[A-Za-z_ .:|-]+", value)) and FILLER.issuperset(words(value))


def is_random(value: str) -> bool:
    """Whether it changes between letters and digits, or between cases, more often than names do."""
    value = value[:200]
    if len(value) < 8 or " " in value:
        return False
    if len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])", value)) >= 3:
        return True
    parts = words(value)
    letters = sum(map(len, parts))
    return len(parts) >= 5 and 10 <= letters < 3 * len(parts) and not re.search(r"[.(]|^[a-z_-]+$|^[A-Z_]+$", value)
