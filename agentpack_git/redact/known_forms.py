"""Secrets in a well-known form: the tokens of providers, and passwords in URLs, SQL, commands and calls."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from agentpack_git.redact.looks import Span, is_harmless, is_placeholder, is_random

_FORMS = {
    # What each kind of token begins with, and the pattern of the rest.
    "AKIA": r"[A-Z0-9]{16}\b",  # AWS
    "ASIA": r"[A-Z0-9]{16}\b",
    "ghp_": r"[A-Za-z0-9]{20,}",  # GitHub
    "gho_": r"[A-Za-z0-9]{20,}",
    "ghu_": r"[A-Za-z0-9]{20,}",
    "ghs_": r"[A-Za-z0-9]{20,}",
    "ghr_": r"[A-Za-z0-9]{20,}",
    "github_pat_": r"\w{22,}",
    "glpat-": r"[\w-]{20,}(?:\.[\w-]+)*",  # GitLab
    "glptt-": r"[\w-]{20,}",
    "gldt-": r"[\w-]{20,}",
    "glrt-": r"[\w-]{20,}",
    "xox": r"[abeoprs]-\d[\w-]{9,}",  # Slack
    "xapp-": r"\d-[\w-]{16,}",
    "sk_live_": r"[A-Za-z0-9]{16,}",  # Stripe
    "sk_test_": r"[A-Za-z0-9]{16,}",
    "rk_live_": r"[A-Za-z0-9]{16,}",
    "rk_test_": r"[A-Za-z0-9]{16,}",
    "whsec_": r"[A-Za-z0-9+/=]{24,}",
    "sk-": r"(?:(?:ant|proj|svcacct|admin|or-v1)-[\w-]{20,}|[A-Za-z0-9]{20,})",  # Anthropic, OpenAI, OpenRouter
    "gsk_": r"[A-Za-z0-9]{40,}",  # Groq
    "xai-": r"[A-Za-z0-9]{40,}",
    "AIza": r"[\w-]{30,}",  # Google
    "GOCSPX-": r"[\w-]{20,}",
    "ya29.": r"[\w.-]{20,}",
    "npm_": r"[A-Za-z0-9]{30,}",
    "pypi-": r"(?:AgE[\w-]{20,}|[A-Za-z0-9]{40}[\w-]*)",
    "rubygems_": r"[0-9a-f]{48}",
    "hf_": r"[A-Za-z0-9]{30,}",  # Hugging Face
    "SG.": r"[\w-]{20,}\.[\w-]{20,}",  # SendGrid
    "shpat_": r"[0-9a-f]{32}",  # Shopify
    "dop_v1_": r"[0-9a-f]{64}",  # DigitalOcean
    "dckr_pat_": r"[\w-]{20,}",  # Docker Hub
    "dapi": r"[0-9a-f]{32}\b",  # Databricks
    "hvs.": r"[\w-]{24,}",  # Vault
    "lin_api_": r"[A-Za-z0-9]{32,}",  # Linear
    "ATATT3": r"[\w=-]{40,}",  # Atlassian
    "AGE-SECRET-KEY-": r"1[A-Z0-9]{50,}",
    "eyJ": r"[\w-]{8,2000}+\.(?:eyJ[\w-]*|[\w-]{8,})(?:\.[\w-]+)*",  # JWT
    "MII": r"[A-Za-z0-9+/]{3}IBA[AD][A-Za-z0-9+/=]{60,}",  # A private key without its armour
}


def find_tokens(text: str, folded: bytes) -> Iterator[Span]:
    for prefix, rest in _FORMS.items():
        if prefix in text:
            start = re.escape(prefix)
            # It begins a word, perhaps after an escape such as \n or %3D.
            pattern = rf"(?a){start}(?:(?<![A-Za-z0-9]{start})|(?<=\\[nrt]{start})|(?<=%[0-9A-F]{{2}}{start})){rest}"
            for match in re.finditer(pattern, text):
                if not re.search(r"(?i)[_.-]x{12,}$", match[0][-300:]):
                    yield match.span()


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
    """A pattern whose one group is the value."""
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
    # A password after an address and a user.
    _Phrase(b"getconnection(", rf"getConnection\((?:{_ARGUMENT}){{2}}{_LITERAL}", _is_password_argument),
    _Phrase(b"mysqli", rf"mysqli(?:_connect)?\((?:{_ARGUMENT}){{2}}{_LITERAL}", _is_password_argument),
    _Phrase(b"new ", rf"new \\?(?:PDO|Sequelize)\((?:{_ARGUMENT}){{2}}{_LITERAL}", _is_password_argument),
)


def find_by_surroundings(text: str, folded: bytes) -> Iterator[Span]:
    for phrase in _PHRASES:
        if phrase.sign in folded:
            yield from (match.span(1) for match in re.finditer(phrase.pattern, text) if phrase.is_secret(match[1]))
