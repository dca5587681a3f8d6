"""One SKILL.md: the card in its front matter, which is read without touching the body, and the body."""

import json
import re
from dataclasses import astuple, dataclass
from typing import Any

from agentpack_git import yamlfile
from agentpack_git.errors import AgentpackError, SettingsError
from agentpack_git.redact import redact
from agentpack_git.skills import scoring
from agentpack_git.skills.fields import Field, plain
from agentpack_git.skills.skill_files import SkillFiles
from agentpack_git.text import decode, fold, nearest, one_line, quote_path

FILES = ("SKILL.md", "skill.md", "Skill.md", "SKILL.MD")
MAX_FRONT_BYTES = 32 << 10
MAX_DESCRIPTION = 1024

_KEYS = (
    *("name", "description", "license", "compatibility", "metadata", "allowed-tools"),
    *("display_name", "command", "triggers", "pack", "requires", "fallback", "tools", "queries", "keywords", "tags"),
    *("when_to_use", "disable-model-invocation", "user-invocable", "argument-hint", "model", "version", "author"),
)
_FRONT = re.compile(r"\s*?---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_STANDARD_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
_PLAIN_VALUE = re.compile(r"(?m)^([\w-]+):[ \t]+([^\s{|>&!#].*(?:\n[ \t]+\S.*)*)")
_WELL_QUOTED = re.compile(r"""(?s)"(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|\[[^\]]*\]?|["'][^"']*""")
_EXCLUSION = re.compile(
    r"(?i)\b(?:(?:do not|don't|never) (?:use|trigger|invoke)|not for\b|skip\b (?:when|if)).*?(?:\. |$)"
)


@dataclass(frozen=True)
class Skill:
    pack: str
    folder: str
    """Neither this nor `path` has a link in it."""
    path: str
    name: str
    description: str
    aliases: tuple[str, ...]
    """Every name that it answers to, folded."""
    tools: tuple[str, ...]
    queries: tuple[str, ...]
    manual: bool
    """Its card is not offered to the model: only a person starts it."""
    terms: dict[str, float]

    @property
    def id(self) -> str:
        return f"{self.pack}:{self.name}"

    def answers_to(self, name: str) -> bool:
        return fold(name) in self.aliases

    def card(self, limit: int = MAX_DESCRIPTION, name: str = "") -> str:
        return f"{name or self.name}: {one_line(self.description, limit)}"

    def body(self, files: SkillFiles) -> str:
        text = files.text(self.path)
        front = _FRONT.match(text)
        return redact(text[front.end() if front else 0 :]).strip("\n").rstrip()


def parse(files: SkillFiles, path: str, folder_name: str) -> tuple[tuple[Any, ...] | None, list[tuple[Any, ...]]]:
    """In plain values, for the cache: a `Skill`'s fields from `name` on (None if it is broken), and its problems."""
    front = _front_matter(files, path)
    if not isinstance(front.value, dict):
        raise SettingsError("the front matter must hold `name` and `description`")
    for key, child in front.pairs():
        # Each agent adds keys of its own, so only a near miss is worth a word.
        if fold(key) not in map(fold, _KEYS) and (close := nearest(key, _KEYS, 0.8)):
            child.report(f"unknown key '{one_line(key, 60)}'{close}", "warning")
    name = one_line(redact(front["name"].text() or folder_name), 100)
    if not front["name"]:
        front.report(f"no `name`; the folder's is used: '{name}'", "warning")
    elif name != folder_name:
        front["name"].report(f"the name '{name}' differs from its folder's, '{folder_name}'", "warning")
    elif len(name) > 64 or not _STANDARD_NAME.fullmatch(name):
        front["name"].report("a name should be up to 64 lowercase letters, digits and single hyphens", "warning")
    description = redact(" ".join(front["description"].texts()))
    if not description:
        front["description"].report("no `description`, so the skill has no card and is left out")
        return None, [astuple(problem) for problem in front.problems]
    if len(description) > MAX_DESCRIPTION:
        front["description"].report(f"the description is cut to {MAX_DESCRIPTION:,} characters on its card", "warning")

    def listed(*keys: str) -> tuple[str, ...]:
        return tuple(word for key in keys for place in (front, front["metadata"]) for word in place[key].words())

    command = front["command"].value
    aliases = (name, folder_name, *([command.lstrip("/")] if isinstance(command, str) else []))
    cues = " ".join(str(front[key].value or "") for key in ("display_name", "triggers", "keywords", "tags"))
    about = f"{description} {front['when_to_use'].value or ''} {front['metadata']['short-description'].value or ''}"
    # "Do not use for PDFs" must not attract them.
    about = _EXCLUSION.sub(" ", " ".join(about[:4000].split()))
    card = (
        name,
        one_line(description, MAX_DESCRIPTION),
        tuple(map(fold, aliases)),
        tuple(tool.partition("(")[0] for tool in listed("allowed-tools", "tools")),
        listed("queries"),
        str(front["disable-model-invocation"].value).lower() == "true",
        scoring.term_weights((name, 3), (cues[:2000], 2), (about, 1)),
    )
    return card, [astuple(problem) for problem in front.problems]


def _front_matter(files: SkillFiles, path: str) -> Field:
    head, marks = b"", 0
    with files.open(path) as file:
        while marks < 2 and len(head) <= MAX_FRONT_BYTES and (line := file.readline(MAX_FRONT_BYTES)):
            head += line
            bare = line.translate(None, b"\0\xef\xbb\xbf\xfe\xff").rstrip()  # The same in UTF-8 and UTF-16.
            marks += bare in (b"---", b"...")
            if bare and not marks:
                break
        if b"\0" in head and len(head) % 2:
            head += file.read(1)  # The other half of a line feed in UTF-16.
    text = decode(head).replace("\r", "\n")
    if not (match := _FRONT.match(text)):
        if marks and len(head) > MAX_FRONT_BYTES:
            raise SettingsError(f"the front matter is larger than the limit of {MAX_FRONT_BYTES >> 10} KB")
        raise SettingsError(f"the front matter must {'end' if marks else 'open the file'} with a line of `---`")
    name, first = quote_path(path), text.count("\n", 0, match.start(1)) + 1
    try:
        document = yamlfile.parse(match[1], name, first)
    except SettingsError as error:
        # Agents accept `description: Use when: …`, so real skills are full of it.
        try:
            document = yamlfile.parse(_PLAIN_VALUE.sub(_quoted, match[1]), name, first)
        except AgentpackError:
            raise error from None
        front = Field(path, plain(document), document.lines)
        front["description"].report("not strict YAML, so read leniently; put values with a colon in quotes", "warning")
        return front
    return Field(path, plain(document), document.lines)


def _quoted(match: re.Match[str]) -> str:
    key, value = match[1], match[2].strip()
    if _WELL_QUOTED.fullmatch(value) or value.startswith(("[[", "[{")):
        return match[0]
    return f"{key}: {json.dumps(' '.join(value.split()), ensure_ascii=False)}" + "\n" * value.count("\n")
