"""Literal values given to names such as `password` or `api_key`, in code, settings, commands and logs.

The language is not known, so `password = swordfish` could be code or a setting. Code wins such ties: an agent must
be able to quote it.
"""

import re
from collections.abc import Iterator
from functools import cache

from agentpack_git.redact.values import FILLER, Span, is_placeholder, is_random, words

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
_QUALIFIERS = frozenset({"value", "base", "data", "prod", "production", "staging", "live", "plain", "hex", "b"})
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
      | [ \t]{0,40}+ (?P<operator>=>|[:?]=|\|\|=|[!=]==?|=|:(?!:)) (?P<gap>[ \t]{0,40}+)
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


def _secret_after(text: str, link: re.Match[str]) -> Span | None:
    name_end = link.end("rest")
    line = text[max(0, name_end - 160) : name_end].rpartition("\n")[2]
    before = line.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-")
    name = line[len(before) :]
    if link["space"] and (link["closer"] or not (name.startswith("--") or name.isupper() or name == "requirepass")):
        return None
    kind = _kind(name)
    if not kind:
        return None
    if link["call"] and not (name.rpartition(".")[2].startswith(("set", "with")) and link["call"][0] == "("):
        # `("DB_PASSWORD", "x")` may give a value, or be a list of names.
        if not link["closer"] or not before.rstrip("\"'").endswith("("):
            return None
        kind = kind if name.isupper() or kind == "header" else "maybe"
    if before.endswith(('? "', "? '", "? ")) and link["operator"] == ":":
        return None

    if quoted := _pattern(_QUOTED).match(text, link.end()):
        quote = quoted[2]
        start, end = quoted.span(3 if quote else 1)
        # In `"token=" + token`, the quote closes a string.
        if quote and not link["closer"] and before.count(quote) % 2 and not is_random(text[start:end]):
            return None
        if text.startswith((" ", ",", ")"), start) or (quote == "`" and link["operator"] == ":" and kind != "header"):
            return None
        start = _after_scheme(text, start, end)
        return (start, end) if _is_secret(text[start : min(end, start + 200)], name, kind) else None
    if link["typed"] or link["call"] or link["operator"] in ("==", "===", "!=", "!==", "=>"):
        return None
    return _bare_secret(text, link, before, name, kind)


def _after_scheme(text: str, start: int, end: int) -> int:
    scheme = _pattern(_SCHEME).match(text, start, end)
    return scheme.end() if scheme else start


def _is_secret(value: str, name: str, kind: str) -> bool:
    """Whether a literal given to `name` is a secret."""
    if is_placeholder(value) or value.startswith(("./", "~/", "http://", "https://", "-----")):
        return False
    if value.startswith("/"):
        # A path, unless it is base64.
        return is_random(value) and not value.islower() and not re.search(r"[._-]", value)
    if is_random(value):
        return True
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


def _bare_secret(text: str, link: re.Match[str], before: str, name: str, kind: str) -> Span | None:
    start = _after_scheme(text, link.end(), len(text))
    bare = _pattern(_BARE).match(text, start)
    if not bare:
        return None
    tight = link["operator"] == "=" and not link["gap"] and text[link.start("operator") - 1] != " "
    in_list = tight and before.endswith((";", "?", "&"))
    ending = r"[;&<\\]" if in_list else r"\\[nr]|</|\]\]>|[;&](?=\w+=)|(?<=\))[.,;]"
    written = re.split(ending, bare[0])[0]
    value = written.rstrip(",;)}].")
    end = start + len(value)
    if in_list and name.lower() == "pwd":
        kind = "password"
    if not _is_secret(value, name, kind) or _is_expression(value):
        return None

    if link["operator"] == ":" and not link["gap"] and not link["closer"]:
        # Swift's `login(user:password:)`, or a label in a log.
        is_literal = ":" not in value and any(map(str.isdigit, value))
    elif link["tag"]:
        is_literal = before.endswith("<") and text.startswith(("</", "]]>"), end)
    elif link["space"] and not name.startswith("--"):
        is_literal = before.lstrip("+ ") == ("" if name == "requirepass" else "ENV ")
    elif link["space"]:
        # Help texts say "--password option".
        is_literal = is_random(value) or not re.fullmatch(r"[A-Za-z_-]+", value)
    elif start > link.end() or link["attribute"] or link["block"] or in_list or name.startswith("--"):
        is_literal = not link["attribute"] or ":" in link["attribute"]
    else:
        like_yaml = link["operator"] == ":" and bool(_pattern(r"(?m)[ \t\r]*(?:#|$)").match(text, end))
        is_literal = _is_setting(value, before, name, tight, like_yaml, continues=value != written)
    if not is_literal:
        return None
    more = _pattern(r"""[^\s"'`]*""").match(text, end) if end - start >= 200 else None
    return start, more.end() if more else end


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
    parts = words(value)
    if "_" in value or not _CODE_WORDS.isdisjoint(parts):
        return False
    digits = sum(map(str.isdigit, value))
    if digits:
        return len(value) >= 6 and (digits > 1 or FILLER.isdisjoint(parts)) and not value.isupper()
    return like_yaml and value.islower() and not before.strip(" \t+-")
