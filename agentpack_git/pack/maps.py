"""The map of a folder: its parts with what each is for, its entry points, and its most used definitions.

It needs no index. Uses are counted by patterns, which is rough but quick, and only the files that are shown are parsed.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import ceil
from typing import NamedTuple

from agentpack_git import tokens
from agentpack_git.code.parsed_file import ParsedFile
from agentpack_git.code.searched_files import SearchedFiles
from agentpack_git.compiler import first_that_fits, within
from agentpack_git.git.objects import blob_id
from agentpack_git.index import kinds
from agentpack_git.index.cache import with_cache
from agentpack_git.index.corpus import Corpus
from agentpack_git.pack.popularity import Popularity, survey
from agentpack_git.redact import redact
from agentpack_git.text import counted, one_line, quote_path

BUDGET = 1000
"""Tokens. A map is read once and paid for at every later step."""

_MOST_READ = 1500
"""How many files inside the folder are read, and how many outside it. Beyond that, an even sample is."""
_LARGEST_SHARE, _LEAST_SHARE = 0.35, 0.005
"""A folder above the first share of the whole is split, and loose files below the second are only named."""
_FEW_FOLDERS = 8
"""With no more folders than this, the files that make up the bulk get a line each."""
_DETAIL = ((16, 20), (10, 14), (6, 10), (4, 8))
"""How many names each part gets, and how many definitions are described. They are tried in turn until the map fits."""
_LINE_TOKENS = 25
"""The least that a part's line takes, which bounds the number of parts that are worth reading."""
_MOST_MANIFESTS = 40
"""How many manifests are searched for the commands that they install."""
_MANIFESTS = {"pyproject.toml": "py", "Cargo.toml": "rs", "composer.json": "php", "pom.xml": "java kt scala"}
_MANIFESTS["package.json"] = "js jsx mjs cjs ts tsx vue svelte"
"""Each with the endings of the code that it describes. A Python project may have a package.json for its linters."""
_DESCRIPTION = re.compile(r"""(?m)^(?:[ \t]{1,4}"description": *"|description *= *"|\s{1,4}<description>)([^"<]+)""")
_FRONT_FILES = ("__init__.py", "doc.go", "package-info.java", "lib.rs", "mod.rs", "index.ts", "index.js")
_COMMANDS = re.compile(r'(?m)^\[(?:project|tool\.poetry)\.scripts\]\n((?:[^[\n].*\n?|\n)*)|"bin": *(\{[^}]*|"[^"]*")')
_NOT_PROSE = re.compile(r"(?s)<!--.*?-->|```.*?```|<(h\d)\b.*?</\1>|\[?!\[[^]]*\](?:\([^)]*\)|\[[^]]*\])|<[^>]*>")
_LATER_SECTION = r"(?im)^##+ .*\b(?:install|usage|start|require|develop|scaffold|contribut|licen[sc]e|build|setup)"
_DESCRIBES = re.compile(r"(?!(?:See|We|And|Please|You|If|For|Note|In)\b)[\w`][^ \n|=]*(?: [^ \n|=]+){4}")
"""Matches a paragraph of prose, unless it opens as advice or news does."""
_MARKUP = re.compile(r"\]\([^)]*\)|\]\[[^]]*\]|[*[]")


class _Part(NamedTuple):
    """A file, a folder with all below it (`src/`), or the files that lie directly in a folder (`src/*`)."""

    label: str
    paths: list[str]


class _Used(NamedTuple):
    users: int
    name: str
    path: str


def of_folder(corpus: Corpus, folder: str, budget: int = BUDGET) -> str:
    """`folder` is "" for the root, and otherwise ends in a slash."""
    return with_cache(corpus.repo, lambda cache: _Map(SearchedFiles(cache, corpus), folder).text(budget))


class _Map:
    def __init__(self, files: SearchedFiles, folder: str) -> None:
        self._files, self._folder, blobs = files, folder, files.corpus.blobs
        self._inside = sorted(path for path in blobs if path.startswith(folder))
        self._main = self._subject()
        users = sorted(path for path in blobs if not path.startswith(folder) and _is_product(path))
        read = [*_sample([path for path in self._main if kinds.is_program(path)]), *_sample(users)]
        key = blob_id(ascii([folder, [(path, files.corpus.keys[path]) for path in read]]).encode())
        found = files.cache.memo("popularity 7", key, lambda: tuple(survey(files.corpus, read, folder)))
        self._popularity = Popularity(*found)
        self._said: dict[str, list[str]] = {}
        self._is_sampled = max(len(self._main), len(users)) > _MOST_READ

    def text(self, budget: int) -> str:
        parts, least = self._parts(), _LEAST_SHARE * self._weight(self._main)
        minor = {part.label for part in parts if part.label[-1] != "/" and self._weight(part.paths) < least}
        parts.sort(key=lambda part: (part.label in minor, -self._weight(part.paths)))
        opening, others = list(self._opening()), self._others()
        used = [one for one in self._ranked(self._main) if one.users > 1]

        def form(shown: int, names: int, definitions: int) -> str:
            lines = [*opening, *self._listing(parts, shown, names), *others]
            if described := list(filter(None, map(self._described, used[:definitions]))):
                basis = "files of a sample" if self._is_sampled else "files"
                lines += [f"Most used (in brackets, by about how many {basis}):", *described]
            return "\n".join(lines)

        worthy = len(parts) - len(minor)
        most = min(worthy, budget // _LINE_TOKENS)
        sizes = [(most, *detail) for detail in _DETAIL if most >= worthy]
        sizes += [(shown, 4, min(shown // 2, 6)) for shown in range(most, -1, -1)]
        return redact(first_that_fits((form(*size) for size in sizes), within(budget, tokens.counter().count)))

    def _subject(self) -> list[str]:
        """The files that the map is about: the product's code, or in a folder of tests or docs, those."""
        written = [path for path in self._inside if kinds.role(path) not in kinds.LAST]
        code = [path for path in written if kinds.is_program(path)]
        product = [path for path in code if _is_product(path, self._folder)]
        is_of_code = 4 * len(code) > len(written) or (product and not kinds.is_aside(self._folder))
        return (product or code if is_of_code else written) or self._inside

    def _parts(self) -> list[_Part]:
        parts, whole = [_Part(self._folder, self._main)], self._weight(self._main)

        while large := [p for p in parts if self._weight(p.paths) > _LARGEST_SHARE * whole and len(_subfolders(p)) > 1]:
            parts.remove(large[0])
            parts += _subfolders(large[0])
        parts = [_Part(p.paths[0], p.paths) if p.label.endswith("*") and len(p.paths) == 1 else p for p in parts]
        largest = max(parts, key=lambda part: self._weight(part.paths))
        is_the_bulk = largest.label.endswith("*") or len(largest.paths) > 2 * _LARGEST_SHARE * len(self._main)
        if len(parts) <= _FEW_FOLDERS and is_the_bulk:
            # The folder's own files are often its core, however much lies below them.
            opened = [part for part in parts if part is largest or part.label == f"{self._folder}*"]
            parts = [part for part in parts if part not in opened]
            parts += [_Part(path, [path]) for part in opened for path in part.paths]
        return parts

    def _weight(self, paths: Sequence[str]) -> float:
        return sum(self._popularity.weights.get(path, 0) for path in paths) + len(paths) / 10

    def _opening(self) -> Iterator[str]:
        endings = Counter(filter(None, map(kinds.extension, self._main))).most_common(3)
        size = ", ".join(f"{number} .{one_line(ending, 12)}" for ending, number in endings)
        said = dict.fromkeys(_sentence(one, 200) for one in self._purposes(self._folder, self._main))
        yield f"{counted(len(self._inside), 'file')}{size and f'; mapped: {size}'}. {' '.join(list(said)[:2])}".strip()
        yield from _named("Entry points: ", list(dict.fromkeys(self._entry_points())), 6)

    def _listing(self, parts: Sequence[_Part], shown: int, names: int) -> Iterator[str]:
        """The parts under the folders that they lie in. The first `shown` have a line, and the others only a name."""
        groups = defaultdict(list)
        for part in parts:
            groups[_folder_of(part.label.removesuffix("/"))].append(part)
        described, left_out = {part.label for part in parts[:shown]}, []
        told = {self._folder}
        for folder, group in sorted(groups.items()):
            own = sorted(part for part in group if part.label in described)
            rest = [quote_path(part.label.removeprefix(folder)) for part in group if part.label not in described]
            if own:
                # A package that was split still says what it is for, at the first of its folders.
                outer = [one for one in _folders_above(folder) if one.startswith(self._folder) and one not in told]
                said = [one for above in reversed(outer) for one in self._purposes(above, own[0].paths)]
                told.update(outer)
                yield f"In {quote_path(folder or './')}{f': {_sentence(said[0], 100)}' if said else ''}"
                yield from (
                    f"- {quote_path(part.label.removeprefix(folder))}{self._about(part, names)}" for part in own
                )
                yield from _named("- ", rest, shown)
            else:
                left_out += [quote_path(part.label) for part in group]
        yield from _named("Smaller parts: ", left_out, shown // 3)

    def _entry_points(self) -> Iterator[str]:
        """The commands that a manifest installs, then the programs, and then what a library's users import."""
        own = [path for path in self._inside if not kinds.is_aside(path.removeprefix(self._folder))]
        manifests = (path for path in own if path.endswith(("package.json", "pyproject.toml")))
        for path in sorted((path for path in manifests if kinds.role(path) != kinds.TEST), key=len)[:_MOST_MANIFESTS]:
            listed = "".join(map("".join, _COMMANDS.findall(self._text(path))))
            for name, target in re.findall(r"""(?m)(?:([\w.-]+)"?\s*[=:]\s*|^)["']([^"'\n]+)["'](?!\s*[=:])""", listed):
                place = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
                shown = quote_path(place) if path.endswith(".json") else one_line(target, 80)
                yield f"`{name}` runs {shown}" if name else shown
        yield from map(quote_path, sorted(self._popularity.programs, key=lambda path: (path.count("/"), path)))
        fronts = [path for path in self._main if re.search(r"(?:^|/)(?:__init__\.py|lib\.rs|index\.[jt]sx?)$", path)]
        # A package's own `index.js` only loads what is built from `src`.
        fronts = [path for path in fronts if f"{_folder_of(path)}src/index.ts" not in self._files.corpus.blobs]
        outermost = {posixpath.dirname(path) for path in fronts}
        for path in sorted(fronts, key=lambda path: path.count("/")):
            is_inner = any(path.rsplit("/", up)[0] in outermost for up in range(2, path.count("/") + 1))
            if not is_inner and re.search(r"(?m)^(?:from|import|export|pub|module)\b", self._files.text(path) or ""):
                yield quote_path(path)

    def _about(self, part: _Part, most: int) -> str:
        """What a part is for, and its weightiest files, or for a single file its most used definitions."""
        size, folder = "", _folder_of(part.label)
        if len(part.paths) == 1:
            ranked = [one for one in self._ranked(part.paths) if one.name != _stem(part.label)]
            names = [one.name for place, one in enumerate(ranked) if one.users or place < most // 2]
        else:
            size, paths = f" ({len(part.paths)} files)", sorted(part.paths, key=lambda path: -self._weight([path]))
            names = [_stem(path) for path in paths if posixpath.basename(path) not in _FRONT_FILES]
        if part.label in part.paths:
            file = self._parsed(part.label)
            docs = [file.outline.doc, *(one.doc for one in file.definitions(_stem(part.label)))] if file else []
        else:
            docs = [] if part.label.endswith("*") else self._purposes(folder, part.paths)
        purpose, listed = next(filter(None, docs), ""), list(dict.fromkeys(names))[:most]
        said = [_sentence(purpose, 100), f"[{one_line(', '.join(listed), 400)}]" if listed else ""]
        return f"{size}: {' '.join(filter(None, said))}" if any(said) else size

    def _ranked(self, paths: Iterable[str]) -> list[_Used]:
        users = self._popularity.users
        found = (_Used(number, name, path) for path in paths for name, number in users.get(path, {}).items())
        return sorted(found, key=lambda one: -one.users)

    def _described(self, used: _Used) -> str:
        file = self._parsed(used.path)
        found = [one for one in file.definitions(used.name) if one.name == used.name] if file else []
        if not found:
            return ""
        first = next((one for one in found if one.doc), found[0])
        return f"- {used.name} ({used.users}) {quote_path(used.path)}:{first.line} {_sentence(first.doc, 70)}".strip()

    def _purposes(self, folder: str, paths: Sequence[str]) -> list[str]:
        """What a folder says of itself: in its manifest, its package's documentation or its README."""
        if folder not in self._said:
            ending = Counter(map(kinds.extension, paths)).most_common(1)[0][0]
            manifests = (folder + name for name, endings in _MANIFESTS.items() if ending in endings.split())
            said = [one for path in manifests for one in _DESCRIPTION.findall(self._text(path))[:1]]
            said += [file.outline.doc for name in _FRONT_FILES if (file := self._parsed(folder + name))]
            said.append(self._popularity.packages.get(folder, ""))
            for name in ("README.md", "README.rst", "README", "readme.md", "Readme.md"):
                opening = re.split(_LATER_SECTION, self._text(folder + name)[:20_000])[0]
                prose = _MARKUP.sub("", _NOT_PROSE.sub("", opening))
                paragraphs = (paragraph.strip("> \t\r\n") for paragraph in re.split(r"\n\s*\n|(?m:^#.*)", prose))
                said += [one for one in paragraphs if _DESCRIBES.match(one)][:2]
            self._said[folder] = list(filter(None, said))
        return self._said[folder]

    def _others(self) -> list[str]:
        """One line for all that is in no part, such as tests and docs, by the outermost folder that holds no part."""
        mapped = {folder for path in self._main for folder in _folders_above(path)}
        sizes: Counter[str] = Counter()
        for path in set(self._inside).difference(self._main):
            above = (folder for folder in _folders_above(path) if len(folder) > len(self._folder))
            sizes[next((folder for folder in above if folder not in mapped), path)] += 1
        visible = (name for name in sizes if name[-1] == "/" and "/." not in f"/{name}")
        folders = sorted(visible, key=lambda name: (name.count("/"), -sizes[name], name))
        named = [f"{quote_path(name)} ({sizes[name]})" for name in folders]
        loose = sorted(name for name in sizes if re.fullmatch(r"[^./][^/]*", name.removeprefix(self._folder)))
        guides = [name for name in loose if re.search(r"(?i)readme\.?\w*$|architect|contrib|makefile|go\.mod", name)]
        guides += [name for name in loose if posixpath.basename(name) in _MANIFESTS]
        return _named("Also: ", [*map(quote_path, guides if folders else loose), *named], 10)

    def _text(self, path: str) -> str:
        return redact(self._files.text(path) or "")

    def _parsed(self, path: str) -> ParsedFile | None:
        return next(iter(self._files.outlined([path])), None)


def _is_product(path: str, folder: str = "") -> bool:
    """Whether a file is code of the project itself, as opposed to its tests, examples and tools."""
    is_source = kinds.is_program(path) and kinds.by_path(path) == kinds.SOURCE
    return is_source and not kinds.is_aside(path.removeprefix(folder))


def _sample(paths: Sequence[str]) -> Sequence[str]:
    return paths[:: ceil(len(paths) / _MOST_READ) or 1]


def _subfolders(part: _Part) -> list[_Part]:
    """The parts one level down. Folders that hold only one other are passed through."""
    folder, groups = _folder_of(posixpath.commonprefix(part.paths)), defaultdict(list)
    for path in part.paths:
        name, slash, _ = path.removeprefix(folder).partition("/")
        groups[f"{folder}{name}/" if slash else f"{folder}*"].append(path)
    return [_Part(label, paths) for label, paths in groups.items()]


def _folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]


def _folders_above(path: str) -> list[str]:
    return [path[: slash.end()] for slash in re.finditer("/", path)]


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _named(opening: str, names: Sequence[str], most: int) -> list[str]:
    more = [f"{len(names) - most} more"] if len(names) > most else []
    return [opening + ", ".join((*names[:most], *more))] if names else []


def _sentence(text: str, characters: int) -> str:
    """The first sentence of a text. It is masked first, since a secret that is cut may no longer be recognised."""
    plain = re.sub(r"\{@\w+ ([^}]*)\}|</?(?:a|p|b|i|em|code)\b[^>]*>", r"\1", redact(text)).strip()
    said = one_line(re.split(r"(?<=[\w)`]{2}\.)\s", plain)[0], characters)
    return f"{said.rstrip(':')}." if said and said[-1] not in ".…!?" else said
