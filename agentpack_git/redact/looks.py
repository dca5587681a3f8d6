"""Judging a value by its looks: a generated secret, a placeholder, a label, or a piece of syntax."""

import re

MASK = "[REDACTED]"
JUDGED_CHARACTERS = 200
"""A value is judged by this much of its start, so that a very long one takes no longer."""

Span = tuple[int, int]

_FILLER_WORDS = (
    "a an the my your some any new old other valid invalid wrong bad user username name value string str text here "
    "pass password passwd passphrase pwd pw secret token key api apikey access auth oauth bearer basic credentials "
    "test testing dev development foo bar baz foobar abc x change changeme me it this todo tbd "
    "none null nil undefined true false yes no on off empty required optional hidden inherit read write"
)
FILLER = frozenset(_FILLER_WORDS.split())
"""A value made only of these words says nothing secret."""

_STAND_IN = (
    r"\$[A-Za-z_]+|\$[A-Z_\d]+|\$env:\w+|[%@]\w+[%@]|__\w+__|[A-Z]+(?:_[A-Z]+\d?)+|<[\w .:/|-]+>|[~^v]?\d+\.\d+\.\d+"
    r"|(?i:.*(?:xxxx|redacted|example|placeholder|dummy).*|(?:your|changeme|(?:change|replace|insert)[_ -]).*)"
    r"|[\w-]{0,14}(?:\.\.\.|…|\*\*\*+)[\w-]{0,6}"
)
"""A whole value that is a variable, a version, a request to fill something in, or a secret with its middle left out."""
_INTERPOLATION = (
    r"\$?\{\{.*?\}\}+|[$#%]\{.*?\}+|[$\\]\([A-Za-z][\w-]*(?:[ .(\[].*?)?\)|\{[\w.\[\]()'!:]+\}|(?<![A-Za-z])\{\}"
    r"|<[%?].*?>|<[\w -]+>|%\(\w+\)[sdr]|(?<!\w)%[sdvq]\b|\.\.\.|…"
    # One whose end is out of sight, since a space or a nested quote has ended the value.
    r"|(?:\$[{(]|[{#]\{).*[ \[(]$|^(?:\$[{(]|[{#]\{|<[%?])"
)
_REGULAR_EXPRESSION = r"\[[^\]]*(?:a-z|A-Z|0-9)|\(\?[=!:].*\)|\{\d+,\d*\}|\\[dwsS][+*{]"

_PASSWORD_ELSEWHERE = (
    "passwort|kennwort|wachtwoord|wagwoord|passord|adgangskode|kodeord|losenord|salasana|parool|parol|senha|palavra|"
    "contrasen|contrasinal|clave|passe\\b|pasahitz|lozink|geslo|heslo|haslo|jelszo|sifre|sandi|laluan|cyfrinair|"
    "nenosiri|pasvorto|pasfhocal|slaptazod|zaporka|wachtwurd"
)
"""The word for a password in languages that are written in ASCII, where nothing else tells it from a weak password."""
_INTERFACE_WORDS = frozenset(
    {"password", "passwd", "pwd", "pw", "token", "key", "lock", "icon", "eye", "mdi", "fa", "input", "field", "form"}
    | {"label", "btn", "button", "login", "signin", "reset", "forgot", "confirm", "current", "invalid", "missing"}
    | {"expired", "required", "header", "column"}
)
_WORD = r"[A-Za-z][a-z]*+(?>[A-Z][a-z]++)*+"
_SYNTAX = (
    # A route, a key of a translation or a setting, or a list of rules: auth/refresh, auth.failed, required|min:8.
    rf"{_WORD}(?>[-_]{_WORD})*+[/.:|]:?(?>(?:{_WORD}|v?\d{{1,3}}(?!\w))[-_/.:|,]{{0,2}})++"
    r"|(?:required|nullable|sometimes|string)\|.*"
    # A CSS selector.
    rf"|[a-z]*+[#.]{_WORD}(?>[-_ #.]++{_WORD})*+|[\w#.-]*+\[[\w-]++[*^$]?=(?:[\w'\"-]++\].*|\\?)"
)


def words(name: str) -> list[str]:
    """`dbPassword2` and `DB_PASSWORD` both give `db`, `password`."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def has_digit(value: str) -> bool:
    return any(map(str.isdigit, value))


def is_random(value: str) -> bool:
    """Whether it changes between letters, digits and signs, or between cases, more often than names do."""
    value = value[:JUDGED_CHARACTERS]
    if len(value) < 8 or " " in value:
        return False
    changes = len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])", value))
    if changes >= 3:
        return True
    parts = words(value)
    letters = sum(map(len, parts))
    if len(parts) < 4 or letters >= 3 * len(parts):
        return False
    if len(set(re.findall(r"[^\w.()\[\],]", value))) + changes >= 3:
        return True
    return len(parts) >= 5 and letters >= 10 and not re.search(r"[.(]|^[a-z_-]+$|^[A-Z_]+$", value)


def is_placeholder(value: str) -> bool:
    """Whether it is a variable, a template or a stock word, where a secret would otherwise stand."""
    value = value[:JUDGED_CHARACTERS]
    if len(value) < 4 or len(set(value)) < 2 or not any(map(str.isalnum, value)) or re.fullmatch(_STAND_IN, value):
        return True
    # A generated secret may hold `%d` or `{a}` by chance. It is what lies around them that tells it from a template.
    around = re.sub(_INTERPOLATION, "-", value)
    if around != value and re.fullmatch(r"[\w .,:;/@=|'\\-]+", around) and not _has_random_part(around):
        return True
    return bool(re.fullmatch(r"[A-Za-z_ .:|-]+", value)) and FILLER.issuperset(words(value))


def _has_random_part(value: str) -> bool:
    """Unlike `is_random`, this is false for names such as `K8S_S3_V1`."""
    return any(map(is_random, re.split(r"[_.]", value)))


def is_harmless(value: str) -> bool:
    """Whether a value is no secret, whatever name it is given to."""
    if is_placeholder(value) or re.search(_REGULAR_EXPRESSION, value):
        return True
    could_be_generated = value.isascii() and is_random(value) and not value.islower()
    return not could_be_generated and (_is_syntax(value) or _is_translation(value))


def _is_translation(value: str) -> bool:
    """Whether it is a label or a message in a language other than English."""
    if value.isascii():
        return not has_digit(value) and bool(re.search(_PASSWORD_ELSEWHERE, value.lower()))
    foreign = sum(not char.isascii() for char in value)
    return not has_digit(value) or " " in value or foreign > len(value) / 2


def _is_syntax(value: str) -> bool:
    """Whether a program reads it: a rule, a selector, a route, or the name of an icon, a field or an error."""
    if re.fullmatch(_SYNTAX, value):
        return True
    parts = words(value)
    is_name = len(parts) > 1 and re.fullmatch(rf"{_WORD}(?>[-_]++{_WORD})*+", value)
    return bool(is_name) and "secret" not in parts and not _INTERFACE_WORDS.isdisjoint(parts)
