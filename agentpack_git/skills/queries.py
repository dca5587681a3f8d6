"""A skill's named queries, run read-only on its pack's SQLite database. Values are bound, never pasted."""

import os
import sqlite3
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from agentpack_git.errors import AgentpackError
from agentpack_git.redact.nested import masked
from agentpack_git.skills.library import SkillPack
from agentpack_git.skills.manifest import NamedQuery
from agentpack_git.text import one_line

SECONDS, SECONDS_IN_ALL = 1.0, 3.0
"""The time that one query may take, and all the queries of a turn, since someone is waiting for the prompt."""
MAX_CELL = 300
"""Characters shown of one value."""
_MAX_VALUE_BYTES = 4 << 20
"""A query that builds a larger value fails, rather than filling the memory."""
_HARMLESS_PRAGMAS = ("data_version", "page_size", "table_info", "foreign_keys")
"""Full-text tables ask for the first two themselves."""


@dataclass(frozen=True)
class Rows:
    query: NamedQuery
    columns: tuple[str, ...]
    rows: tuple[tuple[Any, ...], ...]
    """Masked and shortened."""
    more: bool
    """The query's limit cut some off."""


def turn_values(message: str = "", session: str | None = None, locale: str | None = None) -> dict[str, Any]:
    """The parameters that every query may use."""
    today, now = time.strftime("%Y-%m-%d"), time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime())
    return {"message": message, "session": session, "locale": locale, "today": today, "now": now}


def fetch(pack: SkillPack, queries: Sequence[NamedQuery], values: Mapping[str, Any]) -> list[Rows]:
    """A query that fails or runs too long is one of the pack's problems, and gives no rows."""
    if not queries:
        return []
    found, end = [], time.monotonic() + SECONDS_IN_ALL
    try:
        with closing(_open(pack)) as connection:
            for query in queries:
                try:
                    _limit_time(connection, min(time.monotonic() + SECONDS, end))
                    found.append(_run(connection, query, query.params | dict(values)))
                except (sqlite3.Error, ValueError, OverflowError, MemoryError) as error:
                    pack.report(query.line, f"the query '{query.name}' failed: {_reason(error)}")
    except (sqlite3.Error, ValueError, AgentpackError) as error:
        named = pack.manifest.database or pack.manifest.schema
        pack.report((named or queries[0]).line, f"the database cannot be read: {_reason(error)}")
    return found


def _open(pack: SkillPack) -> sqlite3.Connection:
    declared = pack.manifest
    usual = [declared.database.text] if declared.database else [f"{pack.name}.db", "data.db"]
    if (path := pack.locate(None, *usual)) and pack.files.stamped(path):
        full = pack.files.repo.root / path
        # A reader of a WAL database makes files beside it. With no log there, no one is writing.
        with pack.files.open(path) as file:
            resting = file.read(20)[18:] == b"\2\2" and not os.path.exists(f"{full}-wal")
        options = "mode=ro&immutable=1" if resting else "mode=ro"
        connection = sqlite3.connect(f"{full.as_uri()}?{options}", uri=True, timeout=SECONDS)
        script = ""
    elif schema := pack.locate(declared.schema, "schema.sql"):
        # Until there is a database, its schema and any rows that it seeds stand in.
        script, connection = pack.files.text(schema), sqlite3.connect(":memory:")
        connection.execute("PRAGMA max_page_count = 16384")
    else:
        raise ValueError(f"'{usual[0]}' is missing, hidden, or outside the pack's folder")
    try:
        connection.isolation_level = None
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_VALUE_BYTES)
        _limit_time(connection, time.monotonic() + SECONDS)
        connection.set_authorizer(_authorise)
        connection.executescript(script)
        connection.set_authorizer(None)
        connection.execute("PRAGMA query_only = ON")
        connection.set_authorizer(_authorise)
    except BaseException:
        connection.close()
        raise
    return connection


def _authorise(action: int, first: str | None, *_: str | None) -> int:
    if action == sqlite3.SQLITE_PRAGMA and str(first).lower() not in _HARMLESS_PRAGMAS:
        return sqlite3.SQLITE_IGNORE
    return sqlite3.SQLITE_DENY if action in (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_DETACH) else sqlite3.SQLITE_OK


def _limit_time(connection: sqlite3.Connection, end: float) -> None:
    connection.set_progress_handler(lambda: time.monotonic() > end, 200)


def _run(connection: sqlite3.Connection, query: NamedQuery, values: Mapping[str, Any]) -> Rows:
    with closing(connection.execute(query.sql, values)) as cursor:
        if not cursor.description:
            raise ValueError("it must be one read-only SELECT")
        columns = tuple(column[0] for column in cursor.description)
        rows = [tuple(map(_cell, row, columns)) for _, row in zip(range(query.limit + 1), cursor, strict=False)]
    return Rows(query, columns, tuple(rows[: query.limit]), len(rows) > query.limit)


def _cell(value: Any, column: str) -> Any:
    if isinstance(value, bytes):
        return f"[{len(value)} bytes]"
    return one_line(masked(value[: MAX_CELL + 4000], column), MAX_CELL) if isinstance(value, str) else value


def _reason(error: Exception) -> str:
    said = str(error)
    if said == "interrupted":
        return f"it ran over the time limit of {SECONDS:g} s"
    return "queries are read-only" if "readonly" in said or "not authorized" in said else said
