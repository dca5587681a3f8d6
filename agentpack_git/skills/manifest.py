"""`pack.yml`: aouo's keys, and ours for what it leaves undefined. Nothing that a manifest names is opened here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from agentpack_git import config
from agentpack_git.config import Settings
from agentpack_git.redact import redact
from agentpack_git.skills.fields import Field
from agentpack_git.text import nearest, one_line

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


@dataclass(frozen=True)
class Manifest:
    name: str
    context: Settings
    """The repository's settings, under the manifest's `context`."""
    display_name: str = ""
    description: str = ""
    keywords: tuple[str, ...] = ()
    skills: tuple[Reference, ...] | None = None
    """None for every skill in the folder."""
    soul: Prose | None = None
    modes: dict[str, Mode] = field(default_factory=dict)
    default_mode: str = ""
    tools: tuple[DeclaredTool, ...] = ()
    permissions: frozenset[str] = frozenset()
    memory: tuple[Reference, ...] | None = None
    digest: Reference | None = None
    database: Reference | None = None
    schema: Reference | None = None
    queries: tuple[NamedQuery, ...] = ()
    menu: Reference | None = None
    i18n: Reference | None = None
    default_locale: str = ""


def parse(root: Field, folder_name: str, settings: Settings) -> Manifest:
    """Whatever is wrong goes to `root.problems`."""
    root.only(_KEYS, (f"context.{key}" for key in _CONTEXT))
    context = root["context"].only(_CONTEXT)
    values = {key: context[key].read(config.KEYS[f"context.{key}"], getattr(settings, key)) for key in _CONTEXT}
    name = one_line(root["name"].text() or folder_name, 100)
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", name):
        root["name"].report("a pack's name should be lowercase letters, digits, `-` and `_`", "warning")
    memory, listed = root["memory"], root["provided_skills"] or root["skills"]
    files = memory
    if isinstance(memory.value, dict):
        files = memory.only(("soul", "digest", "files", "user", "state"))["files"]
    notes = (*_references(memory["user"]), *_references(memory["state"]), *_references(files))
    modes = {name: _mode(name, mode) for name, mode in root["modes"].named()}
    default_mode = root["default_mode"].text()
    if default_mode and default_mode not in modes:
        root["default_mode"].report(f"no mode is named '{default_mode}'{nearest(default_mode, modes)}")
    fast = root["fast_paths"].only(("menu", "i18n", "default_locale"))
    schema = root["schema"]
    if isinstance(schema.value, dict):
        schema = schema.only(("file", "owned_tables", "shared_tables", "extends_columns"))["file"]
    soul = root["soul"] or memory["soul"]
    return Manifest(
        name=name,
        context=settings._replace(**values),
        display_name=one_line(redact(root["display_name"].text())),
        description=one_line(redact(root["description"].text()), 500),
        keywords=root["keywords"].texts(),
        skills=_references(listed) if listed else None,
        soul=_prose(soul) if soul else None,
        modes=modes,
        default_mode=default_mode or "default",
        tools=tuple(_tools(root)),
        permissions=frozenset(_permissions(root["permissions"])),
        memory=notes if notes or (files and not isinstance(files.value, dict)) else None,
        digest=_mention(memory["digest"]),
        database=_mention(root["database"]),
        schema=_mention(schema),
        queries=tuple(_queries(root["queries"])),
        menu=_mention(fast["menu"]),
        i18n=_mention(fast["i18n"]),
        default_locale=fast["default_locale"].text(),
    )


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
            parameters = {key: value.value for key, value in schema.pairs()} or {"type": "object", "properties": {}}
            needs = (*tool["permissions"].words(), *tool["permission"].words(), *implied)
            if listed:
                needs += (f"tools:{name}",)
            made = DeclaredTool(
                name, tool["description"].text(), parameters, needs, _references(tool["skills"]), tool.line
            )
            if name in seen:
                tool.report(f"the tool '{name}' is given twice")
            seen.add(name)
            # A misspelt `permissions` must not leave the tool free for all.
            if len(root.problems) == before:
                yield made


def _queries(queries: Field) -> Iterator[NamedQuery]:
    for name, query in queries.named():
        if isinstance(query.value, dict):
            query.only(("name", "description", "sql", "params", "limit", "skills"))
        if not (sql := query.value if isinstance(query.value, str) else query["sql"].text()):
            query.report(f"the query '{name}' has no `sql`")
            continue
        given = query["params"]
        params = (
            dict.fromkeys(given.texts()) if isinstance(given.value, list) else {k: v.value for k, v in given.pairs()}
        )
        limit, line = query["limit"].read(_row_limit, ROWS), query["sql"].line
        yield NamedQuery(name, sql, query["description"].text(), params, limit, _references(query["skills"]), line)


def _row_limit(value: Any) -> int:
    if not re.fullmatch(r"[0-9]{1,3}", str(value)) or not 1 <= int(value) <= MAX_ROWS:
        raise ValueError(f"a whole number from 1 to {MAX_ROWS}")
    return int(value)
