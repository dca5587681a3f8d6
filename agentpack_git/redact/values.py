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


_PASSWORD_ELSEWHERE = (
    "passwort|kennwort|wachtwoord|wagwoord|passord|adgangskode|kodeord|losenord|salasana|parool|parol|senha|palavra|"
    "contrasen|contrasinal|clave|passe\\b|pasahitz|lozink|geslo|heslo|haslo|jelszo|sifre|sandi|laluan|cyfrinair"
)
"""In languages that are written in ASCII, where nothing else tells a label in lower case from a weak password."""
_INTERFACE_WORDS = frozenset(
    {"password", "passwd", "pwd", "pw", "token", "key", "lock", "icon", "eye", "mdi", "fa", "input", "field", "form"}
    | {"label", "btn", "button", "login", "signin", "reset", "forgot", "confirm", "current", "invalid", "missing"}
    | {"expired", "required", "header", "column"}
)
_WORD = r"[A-Za-z][a-z]*+(?:[A-Z][a-z]++)*+"
_SYNTAX = (
    # A route, a key of a translation or a setting, or a list of rules: auth/refresh, auth.failed, required|min:8.
    rf"{_WORD}(?:[-_]{_WORD})*+[/.:|]:?(?:(?:{_WORD}|v?\d{{1,3}}(?!\w))[-_/.:|,]{{0,2}})++"
    r"|(?:required|nullable|sometimes|string)\|.*"
    # A selector, or a regular expression.
    rf"|[a-z]*+[#.]{_WORD}(?:[-_ #.]++{_WORD})*+|[\w#.-]*+\[[\w-]++[*^$]?=.*|\^.*\$|\(\?.*"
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


def is_wording(value: str) -> bool:
    """A label or a message in any language, as opposed to a word that somebody chose as a password."""
    has_digit = any(map(str.isdigit, value))
    if not value.isascii():
        foreign = sum(not char.isascii() for char in value)
        return not has_digit or " " in value or foreign > len(value) / 2
    if has_digit:
        return False
    return bool(re.fullmatch(r"[A-Z](?:[a-z']+|[A-Z]+)(?:-[A-Za-z][a-z]+)*[:?.*]?", value)) or bool(
        re.search(_PASSWORD_ELSEWHERE, value.lower())
    )


def is_syntax(value: str) -> bool:
    """Something that a program reads: a rule, a selector, a route, or the name of an icon, a field or an error."""
    if re.fullmatch(_SYNTAX, value):
        return True
    parts = words(value)
    is_name = len(parts) > 1 and re.fullmatch(rf"{_WORD}(?:[-_]++{_WORD})*+", value)
    return bool(is_name) and "secret" not in parts and not _INTERFACE_WORDS.isdisjoint(parts)


def is_harmless(value: str) -> bool:
    """Whether a value is no secret, whatever name it is given to."""
    if is_placeholder(value):
        return True
    could_be_generated = value.isascii() and is_random(value) and not value.islower()
    return not could_be_generated and (is_syntax(value) or is_wording(value))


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
