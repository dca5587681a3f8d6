"""`pack.yml`: aouo's keys, and ours for what it leaves undefined. Nothing that a manifest names is opened here."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from agentpack_git import config
from agentpack_git.config import Settings
from agentpack_git.redact import redact
from agentpack_git.redact.nested import masked
from agentpack_git.skills.fields import Field
from agentpack_git.skills.skill import Skill
from agentpack_git.text import fold, nearest, one_line

FILES = ("pack.yml", "pack.yaml")
ROWS, MAX_ROWS = 20, 200
"""The rows that a query gives by default, and the most that its `limit` may ask for."""

_KEYS = (
    *("name", "version", "display_name", "description", "keywords", "context", "provided_skills", "skills", "soul"),
    *("modes", "default_mode", "tools", "permissions", "memory", "database", "queries", "fast_paths", "schema"),
    *("custom_tools", "runtime"),
    # These are accepted and not used: they are meant for aouo's own runtime, or for people.
    *("depends_on", "requires_core", "persist_contract", "cron_defaults", "cron", "author", "license", "homepage"),
)
_CONTEXT = [key.removeprefix("context.") for key in config.KEYS if key.startswith("context.")]
_TOOL_KEYS = ("name", "description", "parameters", "input_schema", "permissions", "permission", "skills", "path")
_PATH = re.compile(r"[^\s]+\.(?i:md|markdown|txt)|\.{0,2}/[^\s]+")


@dataclass(frozen=True)
class Reference:
    """A name or a path in the manifest."""

    text: str
    line: int = 1


@dataclass(frozen=True)
class Prose:
    """Instructions, written in place or in a file."""

    text: str = ""
    file: Reference | None = None


@dataclass(frozen=True)
class Mode:
    name: str
    prose: Prose
    skills: tuple[Reference, ...]
    """The only skills whose cards it offers; all of them if empty."""


@dataclass(frozen=True)
class DeclaredTool:
    name: str
    description: str
    parameters: dict[str, Any]
    permissions: tuple[str, ...]
    skills: tuple[Reference, ...]
    line: int

    def schema(self) -> dict[str, Any]:
        return {"name": self.name, "description": masked(self.description), "parameters": masked(self.parameters)}


@dataclass(frozen=True)
class NamedQuery:
    name: str
    sql: str
    description: str
    params: dict[str, Any]
    """Default values."""
    limit: int
    skills: tuple[Reference, ...]
    line: int


class Manifest:
    """What a pack declares. Whatever is wrong with it goes to `root.problems`, and is left out."""

    def __init__(self, root: Field, folder_name: str, settings: Settings) -> None:
        root.only(_KEYS, (f"context.{key}" for key in _CONTEXT))
        context = root["context"].only(_CONTEXT)
        values = {key: context[key].read(config.KEYS[f"context.{key}"], getattr(settings, key)) for key in _CONTEXT}
        self.context = settings._replace(**values)
        """The repository's settings, under the manifest's `context`."""
        self.name = one_line(root["name"].text() or folder_name, 100)
        if not re.fullmatch(r"[a-z][a-z0-9_-]*", self.name):
            root["name"].report("a pack's name should be lowercase letters, digits, `-` and `_`", "warning")
        self.display_name = one_line(redact(root["display_name"].text()))
        self.description = one_line(redact(root["description"].text()), 500)
        self.keywords = root["keywords"].texts()
        listed = root["provided_skills"] or root["skills"]
        self.skills = _references(listed) if listed else None
        """None stands for every skill in the folder."""

        memory = root["memory"]
        files = _main_value(memory, "files", "soul", "digest", "user", "state")
        notes = (*_references(memory["user"]), *_references(memory["state"]), *_references(files))
        self.memory = notes if notes or (files and not isinstance(files.value, dict)) else None
        self.digest = _mention(memory["digest"])
        soul = root["soul"] or memory["soul"]
        self.soul = _prose(soul) if soul else None

        self.modes = {name: _mode(name, mode) for name, mode in root["modes"].named()}
        default = root["default_mode"].text()
        if default and default not in self.modes:
            root["default_mode"].report(f"no mode is named '{default}'{nearest(default, self.modes)}")
        self.default_mode = default or "default"

        self.tools, self.queries = tuple(_tools(root)), tuple(_queries(root["queries"]))
        self.permissions = frozenset(_permissions(root["permissions"]))
        self.database = _mention(root["database"])
        self.schema = _mention(_main_value(root["schema"], "file", "owned_tables", "shared_tables", "extends_columns"))
        fast = root["fast_paths"].only(("menu", "i18n", "default_locale"))
        self.menu, self.i18n = _mention(fast["menu"]), _mention(fast["i18n"])
        self.default_locale = fast["default_locale"].text()

    def grants(self, permission: str) -> bool:
        return permission in self.permissions or f"{permission.partition(':')[0]}:*" in self.permissions

    def permits(self, tool: DeclaredTool, allow: Collection[str] | None) -> bool:
        """`allow` only narrows. `network` there covers `network:HOST`, and a tool's name stands for `tools:NAME`."""
        spellings = ({need, need.partition(":")[0], need.removeprefix("tools:")} for need in tool.permissions)
        is_allowed = allow is None or all(names.intersection(allow) for names in spellings)
        return is_allowed and all(map(self.grants, tool.permissions))

    def tools_of(self, skills: Sequence[Skill]) -> list[DeclaredTool]:
        return [tool for tool in self.tools if any(_belongs(tool, skill, skill.tools) for skill in skills)]

    def queries_of(self, skills: Sequence[Skill]) -> list[NamedQuery]:
        return [query for query in self.queries if any(_belongs(query, skill, skill.queries) for skill in skills)]


def _belongs(declared: DeclaredTool | NamedQuery, skill: Skill, asked: Sequence[str]) -> bool:
    """Whether the skill has `asked` for this tool or query, or the manifest gives it to the skill."""
    return fold(declared.name) in map(fold, asked) or any(skill.answers_to(named.text) for named in declared.skills)


def _main_value(value: Field, key: str, *other_keys: str) -> Field:
    """A value that is given by itself, or under `key` in a mapping that may have the other keys too."""
    return value.only((key, *other_keys))[key] if isinstance(value.value, dict) else value


def _mention(value: Field) -> Reference | None:
    return Reference(text, value.line) if (text := value.text()) else None


def _references(value: Field) -> tuple[Reference, ...]:
    return tuple(filter(None, map(_mention, value.items())))


def _prose(value: Field) -> Prose:
    text = value.text()
    return Prose(file=_mention(value)) if _PATH.fullmatch(text) else Prose(text)


def _mode(name: str, mode: Field) -> Mode:
    if not isinstance(mode.value, dict):
        return Mode(name, _prose(mode), ())
    mode.only(("name", "description", "prompt", "file", "skills"))
    prose = Prose(file=_mention(mode["file"])) if mode["file"] else _prose(mode["prompt"] or mode["description"])
    return Mode(name, prose, _references(mode["skills"]))


def _permissions(granted: Field) -> Iterator[str]:
    """`network: [a, b]` grants `network`, `network:a` and `network:b`; `network: true` grants `network:*` too."""
    if not isinstance(granted.value, dict):
        for name in granted.words():
            yield from (name, f"{name}:*")
        return
    for name, value in granted.pairs():
        if str(value.value).lower() in ("true", "yes", "on", "1"):
            yield from (name, f"{name}:*")
        elif str(value.value).lower() not in ("false", "no", "off", "0", "none") and (items := value.texts()):
            yield from (name, *(f"{name}:{item}" for item in items))


def _tools(root: Field) -> Iterator[DeclaredTool]:
    listed = isinstance(root["permissions"]["tools"].value, list | bool)
    seen = set()
    sources = (
        (root["tools"], ()),
        (root["custom_tools"], ()),
        (root["runtime"]["external_tools"], ("external_commands",)),
    )
    for source, implied in sources:
        for name, tool in source.named():
            before = len(root.problems)
            tool.only((*_TOOL_KEYS, *(("command", "input", "output") if implied else ())))
            schema = tool["parameters"] or tool["input_schema"]
            parameters = schema.mapping() or {"type": "object", "properties": {}}
            needs = (*tool["permissions"].words(), *tool["permission"].words(), *implied)
            if listed:
                needs += (f"tools:{name}",)
            description, skills = tool["description"].text(), _references(tool["skills"])
            if name in seen:
                tool.report(f"the tool '{name}' is given twice")
            seen.add(name)
            # A misspelt `permissions` must not leave the tool free for all.
            if len(root.problems) == before:
                yield DeclaredTool(name, description, parameters, needs, skills, tool.line)


def _queries(queries: Field) -> Iterator[NamedQuery]:
    for name, query in queries.named():
        if isinstance(query.value, dict):
            query.only(("name", "description", "sql", "params", "limit", "skills"))
        if not (sql := query.value if isinstance(query.value, str) else query["sql"].text()):
            query.report(f"the query '{name}' has no `sql`")
            continue
        given = query["params"]
        params = dict.fromkeys(given.texts()) if isinstance(given.value, list) else given.mapping()
        limit, line = query["limit"].read(_row_limit, ROWS), query["sql"].line
        yield NamedQuery(name, sql, query["description"].text(), params, limit, _references(query["skills"]), line)


def _row_limit(value: Any) -> int:
    if not re.fullmatch(r"[0-9]{1,3}", str(value)) or not 1 <= int(value) <= MAX_ROWS:
        raise ValueError(f"a whole number from 1 to {MAX_ROWS}")
    return int(value)
