"""Keeping a check in a temporary checkout from reading or writing any of the user's work trees.

Paths in the command and in variables are redirected to the checkout, and so are Python's editable installs. If a path
cannot be redirected, as inside a script, the check does not run.
"""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import Template

from agentpack_git import system
from agentpack_git.errors import AgentpackError
from agentpack_git.git import worktree
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import on_disk, tree_state
from agentpack_git.git.snapshot.tree_state import TreeState
from agentpack_git.git.trees import LINK, entries
from agentpack_git.shell import commands
from agentpack_git.text import is_binary, quote_path

_PATH_START = re.compile(r"""(?<![\w./~$}-])(?:-[A-Za-z])?((?:~\w*|\$\{?\w+\}?"?|[A-Za-z]:(?!//))?/)""")
_PATH_END = re.compile(r"""(?<!\\)[/\s"'`:;&|<>),]|$""")
_LONGEST_PATH = 500
"""In characters. A path may hold spaces, so this limit ends the search for its end."""
_MOST_SCRIPT_BYTES = 1 << 16
"""How much of a file that a check names is searched for paths. It may be a large program."""
_SCRIPT_FILES = ("Makefile", "justfile", "package.json")
"""These hold the commands behind `make test` and the like."""
_SHARED_BUILDS = ("CARGO_TARGET_DIR", "UV_PROJECT_ENVIRONMENT")
"""These variables name a folder that the user's own builds write to, wherever that is."""

# After `pip install -e`, Python imports the project from the work tree. Each installer arranges that in its own way,
# so this asks where a module would come from. Any Python that the check starts reads it, so it uses no recent syntax.
_SITECUSTOMIZE = """
import os, sys
from importlib.machinery import PathFinder

class FromCheckout:
    def find_spec(self, name, path=None, target=None):
        finders = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        file = os.path.realpath(spec.origin) if spec and spec.has_location else ""
        inside = [file[len(tree):] for tree in WORK_TREES if file.startswith(tree)]
        if not inside:
            return spec
        folder = os.path.dirname(CHECKOUT + min(inside, key=len))
        spec = PathFinder.find_spec(name, [os.path.dirname(folder) if spec.submodule_search_locations else folder])
        if not spec:
            raise ImportError("No module named %r in the commit that is being checked" % name, name=name)
        return spec

sys.meta_path.insert(0, FromCheckout())
sys.path.remove(os.path.dirname(__file__))
hidden = PathFinder.find_spec("sitecustomize")
if hidden:
    exec(hidden.loader.get_code("sitecustomize"), {"__name__": "sitecustomize", "__file__": hidden.origin})
"""


class WayBackError(AgentpackError):
    def __init__(self, file: str) -> None:
        super().__init__(f"{quote_path(file)} leads back into the work tree", "make that path relative")


def lacking(repo: Repo, seen: TreeState) -> list[str]:
    """The ignored files that a check may miss in a checkout. It may be using another work tree's, such as a `.venv`."""
    found = on_disk.ignored_paths(seen)
    for other in () if found else worktree.work_trees(repo)[1:]:
        found += (f"{other.root}/{path}" for path in on_disk.ignored_paths(tree_state.read(other)))
    return found


def prepare(repo: Repo, work_trees: Sequence[Path], tree: str, root: Path, scratch: Path) -> dict[str, str]:
    """The variables for the checks in the checkout at `root`. `scratch` is a folder that goes with that checkout."""
    if _within(work_trees, scratch) is not None:
        raise WayBackError(str(scratch.parent))
    for path, entry in entries(repo, tree).items():
        if entry.mode == LINK and _within(work_trees, root / path) is not None:
            raise WayBackError(path)
    env = {name: _moved(work_trees, value, root) for name, value in os.environ.items()}
    env = {name: value for name, value in env.items() if value != os.environ[name]}
    env |= {name: str(scratch / name.lower()) for name in _SHARED_BUILDS if name in os.environ}
    if "TMPDIR" in env:  # It lay in a work tree, and the checkout does not have that folder.
        env["TMPDIR"] = str(scratch)
    (scratch / "python").mkdir()
    folders = f"WORK_TREES, CHECKOUT = {[f'{folder}{os.sep}' for folder in work_trees]!a}, {f'{root}{os.sep}'!a}"
    (scratch / "python/sitecustomize.py").write_text(folders + _SITECUSTOMIZE, encoding="ascii")
    earlier = env.get("PYTHONPATH", os.environ.get("PYTHONPATH"))
    return env | {"PYTHONPATH": os.pathsep.join(filter(None, (str(scratch / "python"), earlier)))}


def command(work_trees: Sequence[Path], line: str, root: Path, env: dict[str, str]) -> str:
    """A check as it is to run in the checkout at `root`."""
    line = _moved(work_trees, line, root)
    named = {(root / part.folder, word) for part in commands.split(line) for word in part.words}
    for folder, word in sorted(named | {(root, name) for name in _SCRIPT_FILES}):
        file = folder / os.path.expanduser(Template(word).safe_substitute({**os.environ, **env, "PWD": folder}))
        if not os.path.lexists(file) and "/" not in word:
            file = Path(shutil.which(word, path=env.get("PATH")) or file)
        if os.path.isfile(file) and _leads_back(work_trees, file):
            raise WayBackError(word)
    # A check such as `PYTHONPATH=. pytest` would otherwise drop our `sitecustomize`.
    ours = shlex.quote(env["PYTHONPATH"].partition(os.pathsep)[0] + os.pathsep)
    return re.sub(r"\bPYTHONPATH=", lambda setting: f"{setting[0]}{ours}", line)


def _leads_back(work_trees: Sequence[Path], file: Path) -> bool:
    if _within(work_trees, file) is not None:
        return True
    with file.open("rb") as script:
        data = script.read(_MOST_SCRIPT_BYTES)
    # In a script, `$PWD` and the like will be the checkout's, so only the home folder is filled in.
    text = re.sub(r"\$(?!\{?HOME\b)", "", system.fsdecode(data))
    return not is_binary(data) and any(_spellings(work_trees, text))


def _moved(work_trees: Sequence[Path], text: str, root: Path) -> str:
    """`text` with the checkout in place of each work tree, however that is spelled."""
    for start, end, inner in reversed(list(_spellings(work_trees, text))):
        quotes = "".join(re.findall("[\"']", text[start:end]))  # The rest of the line still has their partners.
        text = f"{text[:start]}{(root / inner).as_posix()}{quotes}{text[end:]}"
    return text


def _spellings(work_trees: Sequence[Path], text: str) -> Iterator[tuple[int, int, Path]]:
    """Each path in `text` that leads into a work tree: where it starts and ends, and the place that it names."""
    done, text = 0, system.slashed(text)
    for opening in _PATH_START.finditer(text):
        start, found = opening.start(1), None
        for closing in _PATH_END.finditer(text, opening.end(), start + _LONGEST_PATH) if start >= done else ():
            spelled = re.sub(r"""["'\\]""", "", text[start : closing.start()])
            place = system.native(os.path.expandvars(os.path.expanduser(spelled)))
            if os.path.isabs(place) and os.path.exists(place):
                inner = _within(work_trees, place)
                # The path may go on into another work tree, which lies inside the first.
                is_better = not found or (inner == Path() and not spelled.endswith(("/", ".")))
                if inner is not None and is_better and not text.startswith("/..", closing.start()):
                    found = start, (done := closing.start()), inner
            elif closing[0] in ("/", "\n"):
                break
        if found:
            yield found


def _within(work_trees: Sequence[Path], place: str | Path) -> Path | None:
    """Where a place is in the innermost work tree, through any links and in any case of letters. None if outside."""
    real = Path(os.path.realpath(place))
    folders = filter(os.path.exists, (real, *real.parents))
    roots = (folder for folder in folders if any(map(folder.samefile, work_trees)))
    return next((real.relative_to(root) for root in roots), None)
