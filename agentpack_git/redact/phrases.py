"""Secrets known by what surrounds them: URLs, HTTP schemes, SQL, and well-known commands and calls."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from agentpack_git.redact.values import Span, is_harmless, is_placeholder, is_random

_URL_PASSWORD = r"""://[^\s:/"'`\[]{0,100}+:(?!\d+[?#,])([^\s/"'`]{1,300})@(?=[\w\[${%/<])"""
_LITERAL = r"""b?["']([^"'\s\\]{6,200})["']"""
_ARGUMENT = r"""(?:b?"[^"\n]{0,200}+"|b?'[^'\n]{0,200}+'|[\w.$]{1,60}+|\{[^{}\n]{0,200}+\}),\s{0,20}+"""
_SECOND_ARGUMENT = rf"\(\s{{0,20}}+{_ARGUMENT}{_LITERAL}"


def _is_password(value: str) -> bool:
    return not is_placeholder(value)


def _is_token(value: str) -> bool:
    return not is_placeholder(value) and is_random(value)


def _is_password_argument(value: str) -> bool:
    """Only its place says that it is a password, so an address or the name of a scheme must not pass for one."""
    return not is_harmless(value) and not re.search(
        r"^/|://|@\w+\.\w|^(?:digest|session|oauth2|bearer|kerberos)$", value
    )


class _Phrase(NamedTuple):
    sign: bytes
    """What must be in the text, in lower case, for the pattern to be worth trying."""
    pattern: str
    """Its one group is the value."""
    is_secret: Callable[[str], bool]


_PHRASES = (
    _Phrase(b"://", _URL_PASSWORD, _is_password),
    # A generated password may hold a slash that should have been escaped.
    _Phrase(b"://", r"://[\w.-]{0,100}+:(?!\d{2,5}/)([\w+/=]{12,200}+)@", _is_token),
    _Phrase(b"://", r"://([\w-]{20,200}+)(?::[\w-]{0,20})?@", _is_token),
    _Phrase(b"@tcp(", r":([^\s:\"'`]{1,100})@tcp\(", _is_password),
    _Phrase(b"bearer ", r"earer +([\w.~+/-]{16,}+=*)", _is_token),
    _Phrase(b"hooks.slack.com/", r"hooks\.slack\.com/\w+/([\w/]{20,})", _is_password),
    _Phrase(b"/api/webhooks/", r"/api/webhooks/\d+/([\w-]{30,})", _is_password),
    _Phrase(b"sig=", r"sig=(?<=[?&]sig=)([\w%+/=]{20,})", _is_token),
    _Phrase(b"signature=", r"Signature=([\w%+/=]{20,})", _is_token),
    _Phrase(b"identified ", r"(?i)identified (?:with \w+ )?by '([^'\n]+)'", _is_password),
    _Phrase(b" password '", r"(?i)(?:with|encrypted|login) password '([^'\n]+)'", _is_password),
    _Phrase(b"curl ", r"""curl [^\n]{0,200}?(?<= )(?:-u ?|--user[ =])["']?[^\s:]{1,100}:([^\s"']+)""", _is_password),
    _Phrase(b"mysql", r"""mysql\w{0,5} [^\n]{0,200}?(?<= )-p["']?([^\s"']+)""", _is_password),
    _Phrase(b" login ", r""" login [^\n]{0,200}?(?<= )(?:-p|password) ["']?([^\s"']+)""", _is_token),
    _Phrase(b"sshpass ", r"""sshpass -p ?["']?([^\s"']+)""", _is_password),
    # A user and a password as a pair: `auth=("bob", "…")`, `SetBasicAuth("bob", "…")`, `smtp.login(user, "…")`.
    _Phrase(
        b"auth",
        rf"""(?i:auth)["']? ?(?:=>|[=:]) ?[(\[]\s{{0,20}}+{_ARGUMENT}{_LITERAL}\s*+[)\]]""",
        _is_password_argument,
    ),
    _Phrase(b"auth", rf"(?i:auth(?:enticate|entication|enticationToken)?){_SECOND_ARGUMENT}", _is_password_argument),
    _Phrase(b"login(", rf"login{_SECOND_ARGUMENT}", _is_password_argument),
    _Phrase(b"credential", rf"(?:Credentials?|Credentials\.\w+){_SECOND_ARGUMENT}", _is_password_argument),
    _Phrase(b"jwt.", rf"(?i:jwt)\.(?:sign|verify|encode|decode){_SECOND_ARGUMENT}", _is_password_argument),
    # After an address and a user.
    _Phrase(b"getconnection(", rf"getConnection\((?:{_ARGUMENT}){{2}}{_LITERAL}", _is_password_argument),
    _Phrase(b"mysqli", rf"mysqli(?:_connect)?\((?:{_ARGUMENT}){{2}}{_LITERAL}", _is_password_argument),
    _Phrase(b"new ", rf"new \\?(?:PDO|Sequelize)\((?:{_ARGUMENT}){{2}}{_LITERAL}", _is_password_argument),
)


def find(text: str, folded: bytes) -> Iterator[Span]:
    for phrase in _PHRASES:
        if phrase.sign in folded:
            yield from (match.span(1) for match in re.finditer(phrase.pattern, text) if phrase.is_secret(match[1]))
