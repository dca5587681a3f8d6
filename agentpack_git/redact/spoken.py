"""Passwords that a person tells an agent in a sentence, where no assignment gives them away."""

import re
from collections.abc import Collection, Iterable

from agentpack_git.redact import MASK, redact
from agentpack_git.redact.looks import has_digit, is_harmless, is_random

_TOLD = r"""(?xi)
    (?P<name> pass(?:word|wd|phrase|code) | \b(?: pwd? | pass(?=\ ?[:=]) | secret | token | key | pin | creds
                                                | credentials | log\ ?in )\b )
    (?= (?: (?:\ [\w@.'-]{1,40}){0,4}? (?P<link> \ (?:is|was|to)(?:\ now)?:?\s+ | \ ?[:=]\s* ) | \ (?:with\ |as\ )? )
        (?P<user> [\w@.+-]{1,60} (?:\ /\ |:) )?
        (?: [`"'“] (?P<quoted> [^`"'”\n]{4,80} ) [`"'”] | (?P<bare> [^\s`"']{3,200} [^\s`"'.,;:?)] ) ) )
"""
"""A word for a secret, perhaps a few more that say whose it is, and the value, which may follow a user's name."""
_CODE = r"(?i)[a-z_][\w./-]*(?:\(.*|\.[a-z]{1,4}(?::\d+)?)|[~.]*/.*|.*://.*|\S+@\w+\.[\w.]+|\d+[a-z-]{1,9}"
"""A call, a file, an address or a quantity."""
_STATE = (
    r"(?i)\w+(?:ed|ing|ly|al|ble|ive|ect)|wrong|right|(?:in)?valid|empty|blank|null|none|fine|weak|strong|long|short"
    r"|still|never|always|also|just|there|here|gone|good|same|shown|hidden|broken|sent|true|false|text|plain\w*"
)
"""What is said of a password, as against the password itself."""


def passwords(texts: Iterable[str]) -> set[str]:
    found = (told for text in texts for told in re.finditer(_TOLD, text))
    return {told["quoted"] or told["bare"] for told in found if _is_secret(told)}


def masked(text: str, known: Collection[str] = ()) -> str:
    """`text` without its secrets, and without the `known` passwords, which an agent may repeat unnamed."""
    text = redact(text)
    for password in sorted({*known, *passwords([text])}, key=len, reverse=True):
        if password in text:
            text = re.sub(rf"(?<![^\W_]){re.escape(password)}(?![^\W_])", MASK, text)
    return text


def _is_secret(told: re.Match[str]) -> bool:
    name, value, link = told["name"].lower(), told["quoted"] or told["bare"], told["link"] or ""
    if name == "pin":
        return value.isdecimal()
    if is_harmless(value) or re.fullmatch(_CODE, value):
        return False
    if not name.startswith("p"):  # Tokens, keys and logins are spoken of all the time, so the value has to tell.
        return has_digit(value) and (is_random(value) or (bool(told["user"]) and not value.isdecimal()))
    if has_digit(value):
        return not re.fullmatch(r"(?i)(?:sha|argon|pbkdf|base|utf|aes)-?\d+\w*", value)
    # A plain word counts only where it ends the sentence, as in "my password is swordfish".
    is_last = bool(told["quoted"]) or not told.string[told.end("bare") :][:1].strip(".,;\n")
    is_said_to_be = link.strip() not in ("", "to") and told.string.startswith(link, told.end())
    return is_last and is_said_to_be and not re.fullmatch(_STATE, value)
