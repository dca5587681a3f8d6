"""What depends on changed code: the callers of a definition, and the files that load a file."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from agentpack_git.code.edits import REMOVED, Changed, Edit
from agentpack_git.code.parsed_file import ParsedFile
from agentpack_git.code.searched_files import SearchedFiles, Usage, Use, word_pattern
from agentpack_git.code.symbol_index import SymbolIndex, precedence
from agentpack_git.code.uses import Module
from agentpack_git.code.uses.modules import Folders, Modules
from agentpack_git.impact.runners import language_of
from agentpack_git.index import kinds
from agentpack_git.index.catalog import module_name
from agentpack_git.shell.commands import joined

_LONGEST_CALL = 15
"""Lines over which the arguments of one call are followed."""
_MOST_STEPS = 3
"""Imports between a file and a test that depends on it. Beyond these, nearly every test depends on every file."""
_MOST_CHECKED = 40
"""Files whose imports are read in the search for one file's tests. Each has to be parsed."""


@dataclass(frozen=True)
class Caller:
    path: str
    line: int
    within: str
    """The definition around the line, or ""."""
    of: str
    """The changed definition, as a target."""
    sure: bool
    """It cannot be the use of a namesake."""


def untouched_callers(index: SymbolIndex, usages: Mapping[Changed, Usage], edits: Mapping[str, Edit]) -> list[Caller]:
    """The uses that the change has not edited, in the order of `usages`. Sure ones come first, and then source."""
    found = []
    for definition, (uses, *_) in usages.items():
        if definition.how == REMOVED and "." not in definition.name:
            uses = [use._replace(sure=use.sure or _asks_module_for(index, use, definition)) for use in uses]
        for use in sorted(uses, key=lambda use: (not use.sure, precedence(use.path), use.line)):
            if not _is_touched(edits.get(use.path), use.line):
                found.append(Caller(use.path, use.line, use.within, definition.target, use.sure))
    return found


def _asks_module_for(index: SymbolIndex, use: Use, gone: Changed) -> bool:
    """The index cannot trace a name to a definition that is gone. An import or a qualifier still says whose it was."""
    if word_pattern(gone.name).search(index.files.text(gone.path) or ""):  # The module may pass it on from elsewhere.
        return False
    module, name = re.escape(module_name(gone.path)), re.escape(gone.name)
    text = index.files.text(use.path) or ""
    ways = (
        rf"\b{module} import (?:\([^()]*|[^\n(]*)\b{name}\b",
        rf"""\b{name}\b[^{{}}]{{0,2000}}}} (?:from |= require\()['"][^'"\n]*\b{module}(?:\.\w+)?['"]""",
        rf"\b{module}::\{{[^{{}}]*\b{name}\b",
    )
    line = text.split("\n")[use.line - 1]
    if re.search(rf"(?:\.|::|->){name}\b", line):
        return bool(re.search(rf"\b{module}(?:\.|::){name}\b", line))
    return any(re.search(way, text) for way in ways)


def _is_touched(edit: Edit | None, line: int) -> bool:
    """A call may go on for some lines, and an edit to any of them counts."""
    if edit is None:
        return False
    depth = 0
    for number, text in enumerate(edit.new_lines[line - 1 : line + _LONGEST_CALL], line):
        if number in edit.added or (number > line and number in edit.gaps):
            return True
        depth += text.count("(") - text.count(")")
        if depth <= 0:
            break
    return False


class Dependents:
    """Which files load another: a program by an import, and data by its name in quotes."""

    def __init__(self, files: SearchedFiles) -> None:
        self._files, self._folders = files, Folders(files)
        self._modules = Modules(self._folders)

    def imports(self, importer: str, path: str) -> bool:
        """Whether an import in `importer` leads to that very file, and not just to one of its name."""
        return any(path in self._imported(file, module_name(path)) for file in self._files.open([importer]))

    def _imported(self, file: ParsedFile, name: str) -> Iterator[str]:
        """The files that those imports lead to which hold `name`. Resolving all of a file's imports would be slow."""
        written = list(file.outline.imports)
        if file.language == "python":  # `from shop import cart` may name a module.
            written += [f"{one.module.removesuffix('.')}.{one.part}" for _, one in file.bound() if one.module]
        for module_path in (one for one in written if name in one or not one.strip("./")):
            module, *others = self._modules.imported(file, module_path) or [None]
            if isinstance(module, Module) and not others:
                yield from module.paths
            elif language_of(file.path) not in ("py", "js", "go"):  # `Modules` knows only these.
                yield from self._at_path(file.path, module_path)

    def _at_path(self, user: str, written: str) -> list[str]:
        """The file that a path, or the dotted name of a class, stands for: from the user's folder, or the only one."""
        extension = kinds.extension(user)
        spellings = (written, f"{written}.{extension}", f"{written.replace('.', '/')}.{extension}")
        near = (joined(posixpath.dirname(user), spelling) for spelling in spellings)
        if found := [path for path in near if path in self._files.corpus.blobs]:
            return found[:1]
        tails = (re.sub(r"^[./]*/", "", spelling) for spelling in spellings)
        found = [root + tail for tail in set(tails) for root in self._folders.roots(tail, ("",))]
        return found if len(found) == 1 else []

    def _loads(self, user: str, path: str) -> bool:
        if kinds.is_program(path):
            return self.imports(user, path)
        quoted = rf"""["'`][^"'`\s]*?([\w./-]*{re.escape(posixpath.basename(path))})["'`]"""
        return any(path in self._at_path(user, name) for name in re.findall(quoted, self._files.text(user) or ""))

    def tests_of(self, path: str) -> Iterator[tuple[str, str, int]]:
        """The tests that load a file, the nearest first: each with the file that it loads itself, and its distance."""
        # Jest and Vitest put a file in `__mocks__` in the place of the module of its name.
        mocked = path.replace("__mocks__/", "")
        latest, seen, unchecked = list(dict.fromkeys((path, mocked))), {path, mocked}, _MOST_CHECKED
        for distance in range(1, _MOST_STEPS + 1):
            pairs = ((user, used) for used in latest for user in self._naming(used) if user not in seen)
            latest = []
            for user, used in islice(pairs, unchecked):
                unchecked -= 1
                if self._loads(user, used):
                    seen.add(user)
                    latest.append(user)
                    if kinds.role(user) == kinds.TEST:
                        yield user, used, distance

    def _naming(self, path: str) -> list[str]:
        """The programs that hold a file's name, tests first."""
        name = module_name(path) if kinds.is_program(path) else posixpath.basename(path)
        holders = filter(kinds.is_program, self._files.holding_word(name) if name else ())
        return sorted(holders, key=lambda holder: kinds.role(holder) != kinds.TEST)
