"""How many files use each top-level definition. It goes by patterns, since tracing every name would take minutes."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from agentpack_git.code.outline import language_of
from agentpack_git.index import kinds
from agentpack_git.index.catalog import module_name
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.terms import defined_names

_IMPORTING = ("python", "javascript", "typescript", "tsx", "vue", "svelte", "rust")
"""The languages in which a file has to import whatever it uses."""
_ANYWHERE = "*"
"""The qualifier of a name that may be any file's."""
_BYTES_FOR_A_USER = 2000
"""For the weight of a file, so many bytes of code count as much as one file that uses it."""
_MOST_RIVALS = 10
_NOT_CODE = re.compile(r'""".*?"""|/\*.*?\*/|//[^\n]*|# [^\n]*', re.DOTALL)
_TOP_LEVEL = re.compile(
    r"\n(?:(?!func \()\w|[ \t]{1,4}(?:public |class |module )(?=[\w ]*[A-Z]\w*(?:\n| [:<{])))[^\n]*"
)
_FROM_IMPORT = re.compile(r"from ([\w.]+) import (\([^)]*|.*)")
_IMPORT_FROM = re.compile(r"""import ([\w\s{},]{1,2000}) from ['"]([^'"\n]+?)(?:\.\w+)?['"]""")
_USE = re.compile(r"(?<!std::)\b(\w+)::\{([^{}]*)")
_PUBLIC, _EXPORTED_IN_GO = re.compile(r"(?!_|test_).."), re.compile(r"(?!Test)[A-Z].")
_PROGRAM = re.compile(
    r"\n(?:func main\(|(?:async )?fn main\(|fun main\(|int main\(|\s*(?:public )?static void [mM]ain\()"
)
_PROGRAM_NAME = re.compile(r"(?:^|/)(?:__main__\.py|(?:main|manage|server)\.(?:py|[jt]sx?))$")
_GO_PACKAGE = re.compile(r"(?m)^// (Package \w+ .*(?:\n// .*)*)")
_BETWEEN_NAMES = {code: " " for code in range(128) if not re.match(r"[\w.]", chr(code))}


class Popularity(NamedTuple):
    users: dict[str, dict[str, int]]
    """For each file, its public top-level names, each with the number of other files that use it."""
    weights: dict[str, float]
    """How much each file matters, by its size and its users."""
    programs: list[str]
    """The files at which a program starts."""
    packages: dict[str, str]
    """The comment of each Go package, by folder. It may stand in any of the package's files."""


def survey(corpus: Corpus, paths: Sequence[str], folder: str) -> Popularity:
    """What these files say about those of them that lie in `folder`."""
    found, defined, everywhere = Popularity({}, {}, [], {}), {}, {}
    users: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for path in paths:
        text = corpus.text(path) or ""
        if kinds.doubt_by_content(text.encode(), prose=False):
            continue
        code = "\n" + _NOT_CODE.sub("", text)
        heads = _TOP_LEVEL.findall(code)
        names = everywhere[path] = defined_names(path, "".join(heads).encode())
        for reference in _references(path, code):
            if reference[1] not in names:
                users[reference].add(path)
        if path.startswith(folder):
            # Where a file marks what it exports, the rest is its own business.
            marked = "".join(head for head in heads if re.match(r"\n(?:export (?!\{)|pub)", head))
            offered = defined_names(path, marked.encode()) if marked else names
            public = filter(_EXPORTED_IN_GO.match if path.endswith(".go") else _PUBLIC.match, offered)
            defined[path] = sorted(public, key=lambda name: (name.isupper(), name.islower(), name))
            found.weights[path] = len(code) / _BYTES_FOR_A_USER
            if (_PROGRAM.search(code) or _PROGRAM_NAME.search(path)) and "bench" not in path.lower():
                found.programs.append(path)
            if comment := _GO_PACKAGE.search(text):
                found.packages.setdefault(path[: path.rfind("/") + 1], comment[1].replace("\n//", ""))
    namesakes = Counter(name for names in defined.values() for name in names)
    # In `shop.tax`, the last part is more likely a module than a function of the same name.
    modules = {part for path in paths for part in path.rpartition(".")[0].split("/") if part.islower()}
    homes = defaultdict(list)
    for path in paths:
        homes[module_name(path)].append(path)
    for path, own in defined.items():
        # Where modules share a name, a user is taken to mean the nearest.
        rivals = [] if path.endswith(".go") else homes[module_name(path)][:_MOST_RIVALS]
        found.users[path] = {}
        for name in own:
            # A name that several files define counts only where its own module or folder is named with it.
            *outer, inner = path.split("/")[:-1] or [""]
            wider = [*outer, _ANYWHERE] if namesakes[name] == 1 else []
            qualifiers = [module_name(path), *([] if name in modules else [inner, *wider])]
            if path.endswith(".go"):  # A Go file's own name means nothing to its users.
                qualifiers = [inner, *wider]
            using = {user for one in qualifiers for user in users.get((one, name), ())}
            others = [one for one in rivals if one != path and name in everywhere.get(one, ())]
            found.users[path][name] = sum(all(_shared(u, path) >= _shared(u, one) for one in others) for u in using)
        found.weights[path] += max(found.users[path].values(), default=0)
    return found


def _shared(path: str, other: str) -> int:
    return posixpath.commonprefix((path, other)).count("/")


def _references(path: str, code: str) -> Iterator[tuple[str, str]]:
    """The names that a file uses, each after the module or the package that it seems to come from."""
    language, here = language_of(path), posixpath.basename(posixpath.dirname(path))
    for word in set(code.replace("::", ".").translate(_BETWEEN_NAMES).split()):
        if "." in word and not word.startswith("std."):
            yield from (pair for pair in pairwise(word.split(".")) if pair[0])
        # A plain word in lower case is more often a local variable.
        if language not in _IMPORTING and (not (name := word.partition(".")[0]).islower() or "_" in name):
            yield here if language == "go" else _ANYWHERE, name
    if language == "python":
        imports = [(module.rpartition(".")[2], names) for module, names in _FROM_IMPORT.findall(code)]
    elif language == "rust":
        imports = _USE.findall(code)
    else:
        imports = [(module.rpartition("/")[2], names) for names, module in _IMPORT_FROM.findall(code)]
    for module, names in imports:
        yield from ((module if module.strip(".") else _ANYWHERE, name) for name in re.findall(r"\w+", names))
