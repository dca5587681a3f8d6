"""The checks that need no repository."""

import os
import re
import shlex
import shutil
import site
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from agentpack_git import __version__, tokens
from agentpack_git.code.outline.languages import PARSED
from agentpack_git.errors import GitError
from agentpack_git.git.repo import version
from agentpack_git.install.doctor.finding import FAULT, INIT, OK, WARNING, Finding
from agentpack_git.tokens import vocabulary

SCRIPT = "git-agentpack"
ADD_TO_PATH = f"add the folder that holds {SCRIPT} to PATH, or install with `pipx install agentpack-git`"

REINSTALL = "run `pip install --force-reinstall agentpack-git`"
_LEAST_GIT = (2, 31)
_LIBRARIES = ("editorconfig", "mcp", "pathspec", "pygit2", "tiktoken", "unidiff", "yaml")


def git() -> Iterator[Finding]:
    try:
        release = version()
    except GitError:
        release = ()
    said = f"git version {'.'.join(map(str, release))}"
    if release >= _LEAST_GIT:
        yield Finding(OK, said)
    else:
        least = ".".join(map(str, _LEAST_GIT))
        yield Finding(FAULT, f"{said} is too old" if release else "git does not run", f"install git {least} or later")


def install() -> Iterator[Finding]:
    if missing := [name for name in _LIBRARIES if not find_spec(name)]:
        yield Finding(FAULT, f"these Python packages are missing: {', '.join(missing)}", REINSTALL)
    elif old := list(_too_old()):
        yield Finding(FAULT, f"these Python packages are too old: {', '.join(old)}", REINSTALL)
    elif script := shutil.which(SCRIPT):
        yield Finding(OK, f"git agentpack {__version__}, at {script}")
    else:
        yield Finding(WARNING, f"{SCRIPT} is not on PATH, so git cannot find it", ADD_TO_PATH)


def _too_old() -> Iterator[str]:
    """Another install into the same environment may have taken a package back."""
    from importlib import metadata

    def numbers(release: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", release)]

    with suppress(metadata.PackageNotFoundError):
        for requirement in metadata.requires("agentpack-git") or ():
            found = re.fullmatch(r"([\w.-]+)[^;]*>=([\d.]+)[^;]*", requirement)
            if found and numbers(installed := metadata.version(found[1])) < numbers(found[2]):
                yield f"{found[1]} {installed} (at least {found[2]} is needed)"


def manual() -> Iterator[Finding]:
    if os.path.isfile(page := output_of("man", "-w", SCRIPT)):
        yield Finding(OK, f"`git agentpack --help` shows {page}")
        return
    folders = (Path(prefix, "share", "man") for prefix in (sys.prefix, site.getuserbase()))
    folder = next((folder for folder in folders if (folder / "man1" / f"{SCRIPT}.1").is_file()), None)
    if not shutil.which("man"):
        fix = "install `man`"
    elif folder:
        fix = f'add `export MANPATH={shlex.quote(str(folder))}:"$MANPATH"` to your shell\'s profile'
    else:
        fix = f"install the wheel, which puts it in {Path(sys.prefix, 'share', 'man', 'man1')}"
    yield Finding(WARNING, "`git agentpack --help` cannot find the man page", f"{fix}; `git agentpack -h` needs none")


def tokenizer() -> Iterator[Finding]:
    if path := tokens.vocabulary_path():
        yield Finding(OK, f"exact counts with {tokens.counter().name}, from {path}")
        return
    found = vocabulary.locate()
    cause = f"{found[0]} is damaged" if found else "the o200k_base vocabulary is not on disk"
    fix = f"{INIT} with a network and without AGENTPACK_OFFLINE, or set TIKTOKEN_CACHE_DIR to a folder that holds it"
    yield Finding(WARNING, f"tokens are estimated, on the high side: {cause}", fix)


def grammars() -> Iterator[Finding]:
    from importlib.metadata import version

    from agentpack_git.code.outline.parsing import parse

    fix = "run `pip install --force-reinstall 'tree-sitter-language-pack>=0.13,<1'`"
    release = version("tree-sitter-language-pack")
    # Trying a later release would start its download.
    if not release.startswith("0."):
        yield Finding(FAULT, f"tree-sitter-language-pack {release} downloads its grammars at run time", fix)
    elif missing := [language for language in sorted(PARSED) if parse(language, b"\n") is None]:
        yield Finding(FAULT, f"these grammars do not load: {', '.join(missing)}", fix)
    else:
        yield Finding(OK, f"all {len(PARSED)} load")


def output_of(*command: str) -> str:
    """Its first line; "" if it fails."""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else os.fsdecode(done.stdout).partition("\n")[0]
