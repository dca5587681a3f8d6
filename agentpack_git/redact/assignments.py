"""Literal values given to names such as `password` or `api_key`, in code, settings, commands and logs.

The language is not known, so `password = swordfish` could be code or a setting. Code wins such ties: an agent must
be able to quote it.
"""

import re
from collections.abc import Iterator
from functools import cache
from string import ascii_letters, digits
from typing import NamedTuple

from agentpack_git.redact.values import FILLER, Span, is_harmless, is_random, words

_SIGNS = (b"pass", b"pwd", b"secret", b"token", b"key", b"auth", b"credential", b"cookie")

_PASSWORDS = ("password", "passwd", "passphrase", "requirepass")
_KEYS = ("secret", "apikey", "secretkey", "accesskey", "privatekey", "authtoken", "accesstoken", "apitoken")
_KEY_OWNERS = frozenset(
    {"api", "secret", "access", "private", "auth", "signing", "encryption", "master", "license", "account", "app"}
)
_TOKEN_OWNERS = frozenset(
    {"api", "secret", "access", "private", "auth", "oauth", "refresh", "bearer", "session", "bot", "deploy"}
    | {"github", "gh", "gitlab", "slack", "npm", "pypi", "hf", "vault"}
)
_PASS_OWNERS = frozenset({"db", "database", "user", "admin", "root", "smtp", "mail", "ftp", "mysql", "redis", "auth"})
_ACTIONS = frozenset(
    {"forgot", "confirm", "reset", "change", "enter", "repeat", "retype", "show", "hide", "invalid", "incorrect"}
)
"""`forgotPassword` names a label, a route or an error far more often than a password."""
_QUALIFIERS = frozenset(
    {"value", "base", "data", "prod", "production", "staging", "live", "plain", "hex", "b", "confirmation"}
)
_CODE_WORDS = frozenset(
    {"arg", "args", "argv", "param", "val", "var", "input", "result", "bytes", "bool", "boolean", "int", "uint"}
    | {"number", "object", "unknown", "never", "float", "char", "self", "this", "config", "options", "data", "utf"}
)

# From the sign to the value: the rest of the name, then what gives it a value.
_LINK = r"""(?x)
    (?P<rest>[\w-]{0,30}+) (?P<closer>\\?["']\]?|\])?
    (?:
        (?P<attribute>[ \t]+value=|\r?\n[ \t+-]{1,40}value:[ ]+)
      | (?P<block>:[ ]+[|>]-?\r?\n[ \t+-]{1,40}+)
      | (?P<typed>(?::[ ]?[&\w][\w.\[\]|?'&<> ]{0,30}?|[ ]string|\[\d*\])[ ]=[ ]+)
      | [ \t]{0,40}+ (?P<operator>=>|[:?]=|\|\|=?|\?\?=?|[!=]==?|=|:(?!:)) (?P<gap>[ \t]{0,40}+)
      | (?P<tag>>(?:<!\[CDATA\[)?)
      | (?P<call>[(,][ ]?(?=["']))
      | (?P<space>[ ]{1,20}+)(?=["']|[^\s"']{6})
    )
"""
_QUOTED = r"""(?:[bruBRU@]|SecretStr\()?(?:\\"([^\\\n]*+)|("{3}|'{3}|["'`])((?:(?!\2)[^\\\n]|\\.)*+))"""
_BARE = r"""[^\s"'`]{1,200}"""
_SCHEME = r"(?i:basic|bearer|token|bot|apikey|negotiate) +"


def find(text: str, folded: bytes) -> Iterator[Span]:
    for sign in _SIGNS:
        at = folded.find(sign)
        while at >= 0:
            at += len(sign)
            link = _pattern(_LINK).match(text, at)
            if link and (span := _secret_after(text, link)):
                yield span
                at = span[1]
            at = folded.find(sign, at)


@cache
def _pattern(source: str) -> re.Pattern[str]:
    """Compiled on first use, and found again more quickly than in `re`'s own cache."""
    return re.compile(source)


def _kind(name: str) -> str | None:
    """`password` and `key` name secrets, `header` a scheme and a secret; `maybe` has other uses, as in a lexer."""
    parts = words(name)
    while parts and parts[-1] in _QUALIFIERS:
        parts.pop()
    owner, last = ["", "", *parts][-2:]
    if "public" in parts[-3:] and last in ("key", "token"):
        return None
    if last.endswith((*_PASSWORDS, *_KEYS, "token")) and not _ACTIONS.isdisjoint(parts):
        return "maybe"
    if last.endswith(_PASSWORDS) or (last in ("pass", "pwd") and owner in _PASS_OWNERS):
        return "password"
    if last.endswith(_KEYS) or owner in {"key": _KEY_OWNERS, "token": _TOKEN_OWNERS}.get(last, ()):
        return "key"
    if last in ("authorization", "cookie"):
        return "header"
    if last.endswith("token") or last in ("pass", "pwd", "auth", "credential", "credentials", "sshpass"):
        return None if name.endswith("auth0") else "maybe"
    # A plain `key` is nearly always a map's, but STRIPE_KEY is not.
    return "maybe" if last == "key" and name.isupper() and owner not in ("", "cache", "gpg") else None


class _NamedValue(NamedTuple):
    text: str
    link: re.Match[str]
    """A match of `_LINK`."""
    before: str
    """What stands on the line before the name."""
    name: str
    kind: str

    @property
    def is_tight(self) -> bool:
        """`name=value`, without spaces."""
        link = self.link
        return link["operator"] == "=" and not link["gap"] and self.text[link.start("operator") - 1] != " "

    @property
    def is_in_list(self) -> bool:
        """In a URL's query or a connection string."""
        return self.is_tight and self.before.endswith((";", "?", "&"))


def _secret_after(text: str, link: re.Match[str]) -> Span | None:
    if (given := _named_value(text, link)) is None:
        return None
    if quoted := _pattern(_QUOTED).match(text, link.end()):
        return _quoted_secret(given, quoted)
    if link["typed"] or link["call"] or link["operator"] in ("==", "===", "!=", "!==", "=>", "||", "??"):
        return None
    return _bare_secret(given)


def _named_value(text: str, link: re.Match[str]) -> _NamedValue | None:
    """None if the name is no secret's, or if what follows is not given to it."""
    name_end = link.end("rest")
    line = text[max(0, name_end - 160) : name_end].rpartition("\n")[2]
    before = line.rstrip(ascii_letters + digits + "_.-")
    name = line[len(before) :]
    if link["space"] and (link["closer"] or not (name.startswith("--") or name.isupper() or name == "requirepass")):
        return None
    kind = _kind(name)
    in_ternary = before.endswith(('? "', "? '", "? ")) and link["operator"] == ":"
    in_aws_address = re.search(r"arn:[\w:-]*$", before)
    if not kind or in_ternary or in_aws_address:
        return None
    is_setter = name.rpartition(".")[2].startswith(("set", "with")) and link["call"] in ("(", "( ")
    if link["call"] and not is_setter:
        # `("DB_PASSWORD", "x")` may give a value, or be a list of names.
        if not link["closer"] or not before.rstrip("\"'").endswith("("):
            return None
        kind = kind if name.isupper() or kind == "header" else "maybe"
    return _NamedValue(text, link, before, name, kind)


def _quoted_secret(given: _NamedValue, quoted: re.Match[str]) -> Span | None:
    text, link, quote = given.text, given.link, quoted[2]
    start, end = quoted.span(3 if quote else 1)
    # In `"token=" + token`, the quote closes a string.
    if quote and not link["closer"] and given.before.count(quote) % 2 and not is_random(text[start:end]):
        return None
    is_markdown_code = quote == "`" and link["operator"] == ":" and given.kind != "header"
    if text.startswith((" ", ",", ")"), start) or is_markdown_code:
        return None
    start = _after_scheme(text, start, end)
    return (start, end) if _is_secret(text[start : min(end, start + 200)], given.name, given.kind) else None


def _after_scheme(text: str, start: int, end: int) -> int:
    scheme = _pattern(_SCHEME).match(text, start, end)
    return scheme.end() if scheme else start


def _is_secret(value: str, name: str, kind: str) -> bool:
    """Whether a literal given to `name` is a secret."""
    if is_harmless(value) or value.startswith(("arn:", "./", "~/", "http://", "https://", "-----")):
        return False
    if value.startswith("/"):
        # A path, unless it is base64.
        return is_random(value) and not value.islower() and not re.search(r"[._-]", value)
    if is_random(value):
        return True
    return _could_be_chosen(value, name, kind)


def _could_be_chosen(value: str, name: str, kind: str) -> bool:
    """Whether a value that is not random could be a secret that a person made up. The vaguer the name, the rarer."""
    has_digit = any(map(str.isdigit, value))
    parts = words(value)
    # A constant that holds its own name, as in `CLIENT_SECRET = "client_secret"`.
    if not has_digit and parts == words(name.rpartition(".")[2]):
        return False
    if not has_digit and kind != "password" and (len(value) < 8 or value.lower().endswith(("token", "authorization"))):
        return False
    if kind == "header":
        return " " not in value and len(value) >= 12 and (has_digit or value.isalpha()) and "cookie" not in name.lower()
    if kind == "maybe":
        return has_digit and bool(re.fullmatch(r"(?=.*[A-Za-z])[\w+/=!@#$%-]{10,}", value))
    # Several words are a label or a message, unless they could be a passphrase.
    return " " not in value or (kind == "password" and value.islower() and FILLER.isdisjoint(parts))


def _bare_secret(given: _NamedValue) -> Span | None:
    text, link = given.text, given.link
    start = _after_scheme(text, link.end(), len(text))
    bare = _pattern(_BARE).match(text, start)
    if not bare:
        return None
    ending = r"[;&<\\]" if given.is_in_list else r"\\[nr]|</|\]\]>|[;&](?=\w+=)|(?<=\))[.,;]"
    written = re.split(ending, bare[0])[0]
    value = written.rstrip(",;)}].")
    end = start + len(value)
    kind = "password" if given.is_in_list and given.name.lower() == "pwd" else given.kind
    if not _is_secret(value, given.name, kind) or _is_expression(value):
        return None
    if not _is_literal(given, (start, end), continues=value != written):
        return None
    more = _pattern(r"""[^\s"'`]*""").match(text, end) if end - start >= 200 else None
    return start, more.end() if more else end


def _is_literal(given: _NamedValue, span: Span, *, continues: bool) -> bool:
    """Whether an unquoted value is data, by what links it to its name. `continues`: a comma or the like follows."""
    text, link, name = given.text, given.link, given.name
    start, end = span
    value = text[start:end]
    if link["operator"] == ":" and not link["gap"] and not link["closer"]:
        # Swift's `login(user:password:)`, or a label in a log.
        return ":" not in value and any(map(str.isdigit, value))
    if link["tag"]:
        return given.before.endswith("<") and text.startswith(("</", "]]>"), end)
    if link["space"] and not name.startswith("--"):
        return given.before.lstrip("+ ") == ("" if name == "requirepass" else "ENV ")
    if link["space"]:
        # Help texts say "--password option".
        return is_random(value) or not re.fullmatch(r"[A-Za-z_-]+", value)
    if start > link.end() or link["attribute"] or link["block"] or given.is_in_list or name.startswith("--"):
        return not link["attribute"] or ":" in link["attribute"]
    like_yaml = link["operator"] == ":" and bool(_pattern(r"(?m)[ \t\r]*(?:#|$)").match(text, end))
    return _is_setting(value, given.before, name, given.is_tight, like_yaml, continues)


def _is_expression(value: str) -> bool:
    """A call, a subscript or a bracket; or an operator or a sigil before something that could be a name."""
    if re.match(r"[(\[{<>|\\]|[\w.:$&*!@>-]+[(\[<{]", value):
        return True
    return value[0] in "-&*!@$%=:?+~" and not is_random(value)


def _is_setting(value: str, before: str, name: str, tight: bool, like_yaml: bool, continues: bool) -> bool:
    """Whether an unquoted value is data and not an expression. `tight` is `name=value`, without spaces."""
    if re.fullmatch(r"[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]\w*)+[!?]?", value):
        return is_random(value) and len(value) >= 32 and max(map(len, value.split("."))) >= 24
    if not re.fullmatch(r"[A-Za-z_][\w$]*[!?:]?", value):
        return not value.isdigit() or not continues
    if is_random(value):
        return True
    if continues or name.startswith(("self.", "this.")):
        return False
    indented = before[1:].isspace() or before == "\t"
    if tight and (name.isupper() or "." in name or not (indented or before.rstrip().endswith((",", "(")))):
        return "_" not in value or words(value)[-1:] != words(name)[-1:]
    return _is_no_variable(value, starts_yaml_line=like_yaml and not before.strip(" \t+-"))


def _is_no_variable(value: str, *, starts_yaml_line: bool) -> bool:
    """Whether one bare word is unlike the name of a variable or a type."""
    parts = words(value)
    if "_" in value or not _CODE_WORDS.isdisjoint(parts):
        return False
    if digit_count := sum(map(str.isdigit, value)):
        return len(value) >= 6 and (digit_count > 1 or FILLER.isdisjoint(parts)) and not value.isupper()
    return starts_yaml_line and value.islower()
