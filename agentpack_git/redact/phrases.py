"""Secrets known by what surrounds them: URLs, HTTP schemes, SQL and the flags of well-known commands."""

import re
from collections.abc import Iterator

from agentpack_git.redact.values import Span, is_placeholder, is_random

_URL_PASSWORD = r"""://[^\s:/"'`\[]{0,100}+:(?!\d+[?#,])([^\s/"'`]{1,300})@(?=[\w\[${%/<])"""
_PHRASES = (
    # What must be in the text, in lower case; a pattern whose group is the secret; whether that must look random.
    (b"://", _URL_PASSWORD, False),
    # A generated password may hold a slash that should have been escaped.
    (b"://", r"://[\w.-]{0,100}+:(?!\d{2,5}/)([\w+/=]{12,200}+)@", True),
    (b"://", r"://([\w-]{20,200}+)(?::[\w-]{0,20})?@", True),
    (b"@tcp(", r":([^\s:\"'`]{1,100})@tcp\(", False),
    (b"bearer ", r"earer +([\w.~+/-]{16,}+=*)", True),
    (b"hooks.slack.com/", r"hooks\.slack\.com/\w+/([\w/]{20,})", False),
    (b"/api/webhooks/", r"/api/webhooks/\d+/([\w-]{30,})", False),
    (b"sig=", r"sig=(?<=[?&]sig=)([\w%+/=]{20,})", True),
    (b"signature=", r"Signature=([\w%+/=]{20,})", True),
    (b"identified by ", r"(?i)identified by '([^'\n]+)'", False),
    (b"curl ", r"""curl [^\n]{0,200}?(?<= )(?:-u ?|--user[ =])["']?[^\s:]{1,100}:([^\s"']+)""", False),
    (b"mysql", r"""mysql\w{0,5} [^\n]{0,200}?(?<= )-p["']?([^\s"']+)""", False),
    (b" login ", r""" login [^\n]{0,200}?(?<= )(?:-p|password) ["']?([^\s"']+)""", True),
    (b"sshpass ", r"""sshpass -p ?["']?([^\s"']+)""", False),
)


def find(text: str, folded: bytes) -> Iterator[Span]:
    for sign, pattern, must_be_random in _PHRASES:
        if sign in folded:
            for match in re.finditer(pattern, text):
                if not is_placeholder(match[1]) and (not must_be_random or is_random(match[1])):
                    yield match.span(1)
