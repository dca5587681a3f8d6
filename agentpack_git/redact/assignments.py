"""Literal values given to names such as `password` or `api_key`, in code, settings, commands and logs.

The place decides first: a literal that is given to a secret's name is masked, whatever characters it holds, unless it
is plainly something else, such as a placeholder or a label. The language is not known, so the bare word in
`password = swordfish` could be a variable or a setting. Code wins such ties, because an agent must be able to quote it.
"""

import re
from collections.abc import Iterator
from string import ascii_letters, digits
from typing import Literal, NamedTuple

from agentpack_git.redact.looks import FILLER, JUDGED_CHARACTERS, Span, has_digit, is_harmless, is_random, words

_Kind = Literal["password", "key", "header", "maybe"]
"""What a name holds: a secret that people choose, one that is issued, an HTTP scheme and a secret, or perhaps no
secret at all, as `token` in a lexer."""

_NAME_PARTS = (b"pass", b"pwd", b"secret", b"token", b"key", b"auth", b"credential", b"cookie")
"""Every secret's name holds one of these, and searching for them is far quicker than matching a pattern."""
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
    | {"error", "errors", "label", "labels", "msg", "message", "messages"}
)
"""`forgotPassword` and `errors.password` name a label, a route or a message far more often than a password."""
_QUALIFIERS = frozenset(
    {"value", "base", "data", "prod", "production", "staging", "live", "plain", "hex", "b", "confirmation"}
)
"""Last words of a name that do not change what it holds, as in `SECRET_KEY_BASE` and `password_b64`."""
_MESSAGE_WORDS = frozenset(
    {"please", "must", "not", "no", "too", "your", "required", "missing", "wrong", "bad", "weak", "err", "failed"}
)
"""With one of these in a name or its value, several words are a message and not a passphrase."""
_CODE_WORDS = frozenset(
    {"arg", "args", "argv", "param", "val", "var", "input", "result", "bytes", "bool", "boolean", "int", "uint"}
    | {"number", "object", "unknown", "never", "float", "char", "self", "this", "config", "options", "data", "utf"}
)

# A line's end, and the start of the next line up to its text. A diff puts a sign there, and grep a line number.
_NEW_LINE = r"\r?\n(?:[+-]|[ ]{0,8}(?:[^\s:]{1,200}[:-])?\d{1,7}[-:\t](?=[ \t]))?(?P<indent>[ \t]{0,80}+)"
_COMMENT = r"(?:[ \t]++(?:\#|//)[^\n]{0,120}+)?"
# From a part of a name to the value: the rest of the name, what gives it a value, and any break that a formatter made.
_LINK = rf"""(?x)
    (?P<rest>[\w-]{{0,30}}+) (?P<closer>\\?["']\]?|\])?
    (?:
        (?P<attribute>,?\s{{1,80}}+(?:[+-][ ]++)?["']?[Vv]alue["']?(?:[ ]*=[ ]*|:[ ]*))
      | (?P<block>:[ ]+[|>][-+]?)
      | (?P<typed>(?::[ ]?[&\w][\w.\[\]|?'&<> ]{{0,30}}?|[ ]string|\[\d*\])[ ]=(?![=>])[ ]*)
      | [ \t]{{0,40}}+ (?P<operator>=>|[:?]=|:-|\|\|=?|\?\?=?|[!=]==?|=|:(?!:)) (?P<gap>[ \t]{{0,40}}+)
      | (?P<tag>>(?:<!\[CDATA\[)?|</key>\s{{0,80}}+<string>)
      | (?P<call>[(,][ ]?(?=["'\r\n]))
      | (?P<space>[ ]{{1,20}}+)(?=["']|[^\s"']{{6}})
    )
    (?P<wrapper>(?:SecretStr|\[\]byte|String::from|Some|Buffer\.from|new[ ]String)?\((?=["'\s]))?
    (?P<wrapped>(?P<backslash>\\)? {_COMMENT} {_NEW_LINE})?
"""
_QUOTED = (
    r"""(?:[bruf]{1,2}|[BRUL@]|r\#)?(?:\\"(?P<escaped>[^\\\n]*+)|(?P<quote>"{3}|'{3}|["'`])"""
    r"""(?:(?<=["']{3})\r?\n[+-]?[ \t]*+)?(?P<text>(?>(?!(?P=quote))[^\\\n]|\\.)*+))"""
)
_JOINT = rf"""(?P<joint>[ ]?[+.\\]?[ ]?)(?:{_NEW_LINE}(?:[+.][ ])?)?(?=b?["'](?!["']{{2}}))"""
"""What stands between two parts of one string."""
_BARE_LINE = rf"(?m){_NEW_LINE}(?P<text>[^\s:]++)[ \r]*$"
_SCHEME = r"(?i:basic|bearer|token|bot|apikey|negotiate) +"
_NAME = r"[A-Za-z_]\w*"
_GIVES_BARE = (None, "=", ":", ":=", "?=", ":-")
"""The operators after which a value may lack quotes. After the others, such as `==`, a bare word is code."""


class _NamedValue(NamedTuple):
    link: re.Match[str]
    """A match of `_LINK`, which ends where the value begins."""
    before: str
    """What stands on the line before the name."""
    name: str
    kind: _Kind

    @property
    def text(self) -> str:
        return self.link.string

    @property
    def is_tight(self) -> bool:
        """Whether it is written `name=value`, without spaces."""
        link = self.link
        at = link.start("operator")
        return at > 0 and self.text[at] == "=" and self.text[at - 1] != " " and not link["gap"]

    @property
    def is_in_list(self) -> bool:
        """Whether it stands in a URL's query or a connection string."""
        return self.is_tight and self.before.endswith((";", "?", "&"))

    @property
    def starts_line(self) -> bool:
        return not self.before.strip(" \t+-\"'")

    @property
    def could_be_label(self) -> bool:
        """Whether translations are written like this: as a table's entry, and not as a variable or a constant."""
        is_assigned = self.link["typed"] or self.link["call"] or self.link["operator"] in ("=", ":=")
        return not self.name.isupper() and not (is_assigned and not self.link["closer"])


def find(text: str, folded: bytes) -> Iterator[Span]:
    for part in _NAME_PARTS:
        at = folded.find(part)
        while at >= 0:
            at += len(part)
            link = re.compile(_LINK).match(text, at)
            if link and (given := _named_value(link)):
                for span in _secrets(given):
                    yield span
                    at = span[1]
            at = folded.find(part, at)


def _kind(name: str) -> _Kind | None:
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


def _named_value(link: re.Match[str]) -> _NamedValue | None:
    """None if the name is no secret's, or if what follows is not given to it."""
    name_end = link.end("rest")
    line = link.string[max(0, name_end - 160) : name_end].rpartition("\n")[2]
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
        opening = link.string[max(0, name_end - len(name) - 100) : name_end - len(name)]
        if not link["closer"] or not opening.rstrip("\"' \t\r\n").endswith("("):
            return None
        kind = kind if name.isupper() or kind == "header" else "maybe"
    return _NamedValue(link, before, name, kind)


def _secrets(given: _NamedValue) -> Iterator[Span]:
    link = given.link
    if link["wrapped"] and not _goes_on_below(given):
        return
    if quoted := re.compile(_QUOTED).match(given.text, link.end()):
        yield from _quoted_secrets(given, quoted)
    elif given.is_tight and link["operator"] != "=":
        # In `password==x3…` and `password=>x3…` the second sign may be the value's first.
        yield from filter(None, [_generated_setting(given, link.start("operator") + 1)])
    elif not (link["typed"] or link["call"] or link["wrapper"] or link["operator"] not in _GIVES_BARE):
        yield from _bare_secrets(given)


def _goes_on_below(given: _NamedValue) -> bool:
    """Whether the next line holds the value. After `PASSWORD=` it is another setting, and after `if token:` code."""
    link = given.link
    if link["wrapper"] or link["backslash"] or link["attribute"] or link["block"]:
        return True
    if link["operator"] == ":" and not link["closer"] and not re.search(r"^[ \t+-]*$|[{,] *$|\d[:\t] *$", given.before):
        return False
    return bool(link["indent"]) and not given.is_tight


def _quoted_secrets(given: _NamedValue, quoted: re.Match[str]) -> Iterator[Span]:
    """A string's text, and that of each further part if it is written in several."""
    text, link, quote = given.text, given.link, quoted["quote"]
    start, end = quoted.span("text" if quote else "escaped")
    # In `"token=" + token` and `"password: ", value` the quote closes a string.
    closes_string = quote and not link["closer"] and not link["wrapped"] and given.before.count(quote) % 2
    if (closes_string or text.startswith((" ", ", ", ") "), start)) and not is_random(text[start:end].strip()):
        return
    is_markdown_code = quote == "`" and link["operator"] == ":" and given.kind != "header"
    is_key_of_table = link["wrapped"] and text.startswith(":", end + 1)
    if is_markdown_code or is_key_of_table:
        return
    start = _after_scheme(text, start, end)
    is_secret = _is_secret(text[start:end], given)
    if is_secret:
        yield start, end
    while quote in ("'", '"') and (joint := re.compile(_JOINT).match(text, end + 1)):
        part = re.compile(_QUOTED).match(text, joint.end())
        # Without an operator, a string on the next line is a further part only inside the brackets of a wrapped value.
        is_joined = (
            (not joint[0] and quote == "'") or joint["joint"].strip() or joint[0].endswith("+ ") or link["wrapped"]
        )
        if not part or not is_joined or part["quote"] != quote or text.startswith(":", part.end() + 1):
            return
        start, end = part.span("text")
        if start < end and (is_secret or (is_random(part["text"]) and _is_secret(part["text"], given))):
            yield start, end


def _after_scheme(text: str, start: int, end: int) -> int:
    scheme = re.compile(_SCHEME).match(text, start, end)
    return scheme.end() if scheme else start


def _is_secret(value: str, given: _NamedValue) -> bool:
    """Whether a literal is a secret, given its name."""
    value = value[:JUDGED_CHARACTERS]
    if is_harmless(value) or value.startswith(("arn:", "http://", "https://", "-----")):
        return False
    if re.fullmatch(r"[.~]?/[\w ./+=@-]*", value):
        # A path, unless it is base64.
        return is_random(value) and not value.islower() and not re.search(r"[._-]", value)
    return is_random(value) or _could_be_chosen(value, given)


def _could_be_chosen(value: str, given: _NamedValue) -> bool:
    """Whether a value that is not random could be a secret that a person made up. The vaguer the name, the rarer."""
    name, kind, parts = given.name, given.kind, words(value)
    if not has_digit(value):
        # A constant that holds its own name, as in `CLIENT_SECRET = "client_secret"`.
        if parts == words(name.rpartition(".")[2]):
            return False
        is_label = re.fullmatch(r"[A-Z](?:[a-z']+|[A-Z]+)(?:-[A-Za-z][a-z]+)*[:?.*]?", value)
        if is_label and (value.isupper() or (kind != "password" and given.could_be_label)):
            return False
        if kind != "password" and (len(value) < 8 or value.lower().endswith(("token", "authorization"))):
            return False
    if kind == "header":
        is_word = " " not in value and len(value) >= 12
        return is_word and (has_digit(value) or value.isalpha()) and "cookie" not in name.lower()
    if kind == "maybe":
        return has_digit(value) and bool(re.fullmatch(r"(?=.*[A-Za-z])[\w+/=!@#$%^&*-]{10,}", value))
    if " " not in value:
        return True
    # Several words are a passphrase, unless they could be a label or a message about one.
    if given.could_be_label:
        return kind == "password" and value.islower() and FILLER.isdisjoint(parts)
    return _MESSAGE_WORDS.isdisjoint((*parts, *words(name))) and {"password", "key", "token"}.isdisjoint(parts)


def _bare_secrets(given: _NamedValue) -> Iterator[Span]:
    """A value without quotes, and its further lines if it stands on lines of its own."""
    text, link = given.text, given.link
    start = _after_scheme(text, link.end(), len(text))
    span = _generated_setting(given, start) or _bare_word(given, start)
    while span:
        yield span
        more = re.compile(_BARE_LINE).match(text, span[1]) if link["wrapped"] else None
        span = more.span("text") if more and more["indent"] == link["indent"] and not link["tag"] else None


def _generated_setting(given: _NamedValue, start: int) -> Span | None:
    """A value that runs to the end of its line and cannot be code, with all the signs that would end a word of code."""
    link = given.link
    found = re.compile(r"(?m)(\S{8,}+)(?:[ \t]+#.*)?[ \t\r]*$").match(given.text, start)
    if not found or link["tag"] or link["closer"] or given.is_in_list or set(given.before) & set("\"'`("):
        return None
    value = found[1][:JUDGED_CHARACTERS]
    is_setting = given.is_tight or link["gap"] or link["wrapped"] or link["attribute"] or given.before.endswith("ENV ")
    # A syntax that is not known here may fail the test for code, but it has none of a generated value's capitals.
    is_scrambled = is_random(value) or (given.starts_line and _has_stray_capitals(value))
    is_secret = is_setting and is_scrambled and not _could_be_code(value) and _is_secret(value, given)
    return found.span(1) if is_secret else None


def _has_stray_capitals(value: str) -> bool:
    """Whether capitals fall as they do not in names: `aBcD`, `ABcd` and the like, with no telling word among them."""
    parts = words(value)
    return (
        not value.isupper() and not value.islower() and len("".join(parts)) < 4 * len(parts) and not _is_worded(value)
    )


def _is_worded(value: str) -> bool:
    """Whether it holds a word that variables and types are named with, such as `key` or `config`."""
    return any(len(part) > 2 and (part in FILLER or part in _CODE_WORDS) for part in words(value))


def _could_be_code(value: str) -> bool:
    """Whether it is made as an expression is: of names, numbers and strings, with operators and brackets between."""
    operand = rf"""(?:[-+*&!@$:~]{{0,2}}{_NAME}[!?]?|-?\d[\d._]*+|0x[\da-fA-F]++|[a-z]?"[^"]*+"?|[a-z]?'[^']*+'?)"""
    operator = r"(?:\?\.|!\.|->|=>|::|\|\||&&|\?\?|[=!]==?|[-+*/.,:=|?<>])"
    term = rf"[(\[{{]*+{operand}(?>[)\]}}>][!?]?)*+"
    expression = rf"{term}(?>(?:{operator}|(?=[(\[{{])){term})*+[(\[{{,;:]*+"
    is_left_open = len(re.findall(r"[(\[{]", value)) > len(re.findall(r"[)\]}]", value)) and value[-1] not in "([{,"
    if is_left_open or not re.fullmatch(expression, re.sub(r"[(\[{][)\]}]", "[0]", value)):
        return False
    return _is_worded(value) or not any(map(is_random, re.findall(r"\w+", value)))


def _bare_word(given: _NamedValue, start: int) -> Span | None:
    """A value that ends at a space, a quote or the punctuation around it."""
    text = given.text
    bare = re.compile(r"""[^\s"'`]+""").match(text, start, start + JUDGED_CHARACTERS)
    if not bare:
        return None
    ending = r"[;&<\\]" if given.is_in_list else r"\\[nr]|</|\]\]>|[;&](?=\w+=)|(?<=\))[.,;]"
    written = re.split(ending, bare[0])[0]
    value = written.rstrip(",;)}].")
    end = start + len(value)
    if given.is_in_list and given.name.lower() == "pwd":
        given = given._replace(kind="password")
    if not _is_secret(value, given) or _is_expression(value):
        return None
    if not _is_literal(given, (start, end), continues=value != written):
        return None
    rest = re.compile(r"""[^\s"'`]+""").match(text, end) if len(value) == JUDGED_CHARACTERS else None
    return start, rest.end() if rest else end


def _is_expression(value: str) -> bool:
    """Whether it is a call, a subscript or a bracket, or has an operator or a sigil before what could be a name."""
    if re.match(r"[(\[{<>|\\]|[\w.:$&*!@>-]+[(\[<{]", value):
        return not is_random(value) or _could_be_code(value) or not re.search(r"[#%^~@$]", value[1:])
    return value[0] in "-&*!@$%=:?+~" and not is_random(value)


def _is_literal(given: _NamedValue, span: Span, *, continues: bool) -> bool:
    """Whether an unquoted value is data, by what links it to its name. `continues`: a comma or the like follows."""
    text, link, name = given.text, given.link, given.name
    start, end = span
    value = text[start:end]
    ends_line = bool(re.compile(r"(?m)[ \t\r]*(?:#|$)").match(text, end))
    if link["tag"]:
        return given.before.endswith(("<", "<key>")) and bool(re.compile(r"\s*(?:</|\]\]>)").match(text, end))
    if link["wrapped"] and not link["block"] and (value.endswith(":") or not (ends_line or is_random(value))):
        return False
    if link["operator"] == ":-":  # A default value in the shell.
        return given.before.endswith("${")
    if link["operator"] == ":" and not (link["gap"] or link["closer"] or link["wrapped"]):
        # Swift's `login(user:password:)`, or a label in a log.
        return ":" not in value and has_digit(value)
    if link["space"] and not name.startswith("--"):
        return given.before.lstrip("+ ") == ("" if name == "requirepass" else "ENV ")
    if link["space"]:
        # Help texts say "--password option".
        return is_random(value) or not re.fullmatch(r"[A-Za-z_-]+", value)
    if link["attribute"]:
        return link["attribute"].endswith(": ") and not continues
    if start > link.end() or link["block"] or given.is_in_list or name.startswith("--"):
        return True
    return _is_setting(value, given, like_yaml=link["operator"] == ":" and ends_line, continues=continues)


def _is_setting(value: str, given: _NamedValue, *, like_yaml: bool, continues: bool) -> bool:
    """Whether a value that could be a variable's name is data all the same."""
    before, name = given.before, given.name
    if re.fullmatch(rf"{_NAME}(?:(?:\??\.|->|::){_NAME})+[!?]?", value):
        return is_random(value) and len(value) >= 32 and max(map(len, value.split("."))) >= 24
    if not re.fullmatch(r"[A-Za-z_][\w$]*[!?:]?", value):
        return not value.isdigit() or not continues
    if is_random(value) and not (continues and _is_worded(value)):
        return True
    if continues or name.startswith(("self.", "this.")):
        return False
    parts = words(value)
    indented = before[1:].isspace() or before == "\t"
    if given.is_tight and (name.isupper() or "." in name or not (indented or before.rstrip().endswith((",", "(")))):
        return "_" not in value or parts[-1:] != words(name)[-1:]
    if "_" in value or not _CODE_WORDS.isdisjoint(parts):
        return False
    if digit_count := sum(map(str.isdigit, value)):
        return len(value) >= 6 and (digit_count > 1 or FILLER.isdisjoint(parts)) and not value.isupper()
    is_no_type = value.islower() or (
        (len(parts) >= 4 or (name.isupper() and value.istitle())) and not _is_worded(value)
    )
    return like_yaml and given.starts_line and is_no_type
