"""The files under `.agentpack/`: written whole or not at all, and never through a symlink."""

import json
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, ClassVar

from agentpack_git import system
from agentpack_git.errors import StateError
from agentpack_git.files import replace_file
from agentpack_git.store import places
from agentpack_git.store.records.codec import by_field
from agentpack_git.text import decode, shell_word

FOLDER = places.STATE
LOG_LIMIT = 4 << 20
"""Bytes that a JSON Lines log may reach before its older half is dropped."""
_SELF_IGNORING = {
    places.SELF_IGNORE: "*\n",
    # Prettier formats JSON even without a pragma, unless it is told to take the file for something else.
    # The first line spares this file itself under `prettier --config FILE`.
    places.PRETTIER_SETTINGS: (
        "// prettier-ignore\n"
        '{ "requirePragma": true, "overrides": [{ "files": "*.json", "options": { "parser": "css" } }] }\n'
    ),
    places.BIOME_SETTINGS: '{ "root": false, "files": { "includes": ["!**"] } }\n',
    places.MARKDOWNLINT_SETTINGS: '{ "default": false }\n',
    places.EDITOR_SETTINGS: "root = true\n",
}
"""The files that keep a project's tools out of the folder. Some tools read no `.gitignore` but the one at the top, and
all of those take their settings from the nearest folder."""

_anchor: ContextVar[Path | None] = ContextVar("anchor", default=None)


@contextmanager
def writing_only_while_present(folder: Path) -> Iterator[None]:
    """Refuse every write once `folder` has gone, where folders would otherwise be made again."""
    token = _anchor.set(folder)
    try:
        yield
    finally:
        _anchor.reset(token)


@dataclass(frozen=True)
class State:
    """The `.agentpack/` folder of one work tree. Names are relative to it and may have folders."""

    root: Path
    """The top of the work tree."""
    own_files: ClassVar[Mapping[str, str]] = _SELF_IGNORING

    def path(self, name: str) -> Path:
        return self.root / FOLDER / name

    def prepare(self, name: str) -> Path:
        """The path of `name`, with its folders made."""
        with self._writing(name):
            if link := self._link_in(Path(name).parent):
                hint = f"run `rm {shell_word(str(link))}`"
                raise StateError(f"{link} is a symbolic link, which is never written through", hint)
            if anchor := _anchor.get():
                anchor.stat()  # Raises if it has gone.
            self.path(name).parent.mkdir(parents=True, exist_ok=True)
            for file, text in self.own_files.items():
                if not self.path(file).exists():
                    replace_file(self.path(file), text.encode())
        return self.path(name)

    def read(self, name: str) -> str | None:
        try:
            return None if self._link_in(Path(name)) else decode(self.path(name).read_bytes())
        except OSError:
            return None

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.prepare(name)
        with self._writing(name):
            replace_file(path, content.encode(errors="replace") if isinstance(content, str) else content)
        return path

    def remove(self, name: str) -> None:
        if not self._link_in(Path(name).parent):
            with self._writing(name):
                system.remove_file(self.path(name))

    def read_json(self, name: str) -> dict[str, Any] | None:
        """None if the file is absent or damaged."""
        return parse_object(self.read(name) or "")

    def write_json(self, name: str, value: object) -> None:
        """`value` is a record, or a dict of plain values."""
        self.write(name, json.dumps(value, default=by_field) + "\n")

    def read_log(self, name: str) -> list[dict[str, Any]]:
        """The objects of a JSON Lines file, oldest first. Damaged lines are skipped."""
        return [entry for line in (self.read(name) or "").split("\n") if (entry := parse_object(line)) is not None]

    def append_log(self, name: str, entry: Mapping[str, Any], limit: int = LOG_LIMIT) -> None:
        path, line = self.prepare(name), json.dumps(entry).encode() + b"\n"
        with self.lock(Path(name).name), self._writing(name):
            with open(path, "a+b", opener=system.open_descriptor) as log:
                size = log.seek(0, os.SEEK_END)
                log.seek(max(size - 1, 0))
                if log.read() not in (b"", b"\n"):  # A writer died mid-line.
                    line = b"\n" + line
                if size + len(line) <= limit:
                    log.write(line)
                    return
                log.seek(max(size - limit // 2, 0))
                log.readline()
                newer_half = log.read()
            replace_file(path, newer_half + line)  # Windows replaces no file that is open.

    @contextmanager
    def lock(self, name: str, *, wait: bool = True) -> Iterator[bool]:
        """Hold a lock across processes; the kernel frees it if we die. Without `wait`, yields whether we got it."""
        path = self.prepare(places.LOCKS + name)
        with ExitStack() as stack:
            with self._writing(places.LOCKS + name):
                held = stack.enter_context(system.locked(path, math.inf if wait else 0))
            yield held

    def _link_in(self, name: Path) -> Path | None:
        """The symlink on the way to `name`, if any. A repository can commit one to make us read or write elsewhere."""
        parts = reversed(list(accumulate((FOLDER, *name.parts), os.path.join)))
        return next((Path(part) for part in parts if os.path.islink(f"{self.root}/{part}")), None)

    @contextmanager
    def _writing(self, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StateError(
                f"cannot write {FOLDER}/{name}: {error.strerror}", "check the folder's permissions and free space"
            ) from error


def _finite(spelled: str) -> float:
    """Refuse NaN and 1e999. Python would read them, and later print them as something that is not JSON."""
    if not math.isfinite(number := float(spelled)):
        raise ValueError(spelled)
    return number


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)


def parse_object(text: str) -> dict[str, Any] | None:
    """The JSON object in `text`, or None if it holds anything else."""
    try:
        value = _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
