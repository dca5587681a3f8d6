"""The shims, copied into the git directory, and the shell text by which any hook owner can call them.

That text names no absolute path and does nothing where the shims are absent, so it is safe in a file that is committed,
or shared between repositories.
"""

import os
import sys
from pathlib import Path

from agentpack_git import system
from agentpack_git.errors import AgentpackError
from agentpack_git.git.repo import Repo
from agentpack_git.install import file_edits
from agentpack_git.install.file_edits import PLAIN, SCRIPT, Content, FileEdit
from agentpack_git.install.watch import HOOKS, PYTHON, text_of
from agentpack_git.store import places

WITH_INPUT = ("post-rewrite", "pre-push")
BEGIN, END = "# >>> git agentpack >>>\n", "# <<< git agentpack <<<\n"
ALIAS = f'!exec sh "$(git rev-parse --git-common-dir)/{places.SHIMS}command"'
"""The clone's `alias.agentpack`. Git prefers a program on PATH, so this is used only where that lacks ours."""
REINSTALL = "install git agentpack again from where you got it, as with `uv tool install --reinstall .` in its clone"
"""It names no package, since we do not come from an index, and the `pip` on PATH may belong to another Python."""


def home(repo: Repo) -> Path:
    return repo.common_dir / places.SHIMS


def copies(repo: Repo) -> list[FileEdit]:
    """Bring the repository's shims up to date, and point them at this Python."""
    package = Path(__file__).parent
    # A wheel has them beside this file; a checkout keeps them at its top.
    source = next((f for f in (package / "shims", package.parents[1] / "hooks") if (f / "queue.sh").is_file()), None)
    if source is None:
        raise AgentpackError("this install lacks its hook scripts", REINSTALL)
    # Reading them as text gives them the line feeds that `sh` needs, even from a checkout that was made on Windows.
    wanted = {name: (source / name).read_text("utf-8") for name in ("python.sh", "queue.sh", "command", *HOOKS)}
    wanted[PYTHON] = f"{system.slashed(sys.executable)}\n"
    found = []
    for name, text in wanted.items():
        path = home(repo) / name
        before = file_edits.content_of(path)
        if before is None or (before.text != text and not (name == PYTHON and _is_this_python(before.text))):
            after = Content(text, SCRIPT if name in HOOKS else PLAIN)
            found.append(FileEdit(path, before, after, "update" if before else "create"))
    return found


def note_path(repo: Repo) -> None:
    """Keep today's PATH for shims that are run with a bare one. On Windows every program gets the user's whole PATH."""
    file = home(repo) / "path"
    text = os.pathsep.join(dict.fromkeys(filter(os.path.isabs, os.get_exec_path()))) + "\n"
    if not system.IS_WINDOWS and file.parent.is_dir() and repo.is_writable() and text.strip() and text != text_of(file):
        file_edits.write_content(file, Content(text))


def _is_this_python(recorded: str) -> bool:
    """Whether the shims run this Python. The `python` and `python3` of one environment count as the same."""
    path, ours = Path(recorded.removesuffix("\n")), Path(sys.executable)
    return path.parent == ours.parent and path.resolve() == ours.resolve()


def line(hook: str, arguments: str = '"$@"') -> str:
    """One line that calls a shim, for people to add to a script, and for settings that take one command."""
    return f'{_locate(hook)}; test ! -f "$agentpack" || {_call(hook, arguments)}'


def config_command(hook: str) -> str:
    """The command of a hook in Git's config. It defines a function, since Git appends the hook's arguments to it."""
    return f"agentpack() {{ {line(hook)}; }}; agentpack"


def block(hook: str) -> str:
    """The lines for the top of someone else's script. They hand the hook's input on to the rest of it."""
    if hook not in WITH_INPUT:
        return f"{BEGIN}{line(hook)}\n{END}"
    return (
        f"{BEGIN}{_locate(hook)}\n"
        'if test -f "$agentpack"; then\n'
        "    agentpack_input=$(cat)\n"
        f'    printf %s "$agentpack_input" | {_call(hook)}\n'
        '    test -z "$agentpack_input" || exec <<AGENTPACK_INPUT\n'
        "$agentpack_input\n"
        "AGENTPACK_INPUT\n"
        f"fi\n{END}"
    )


def _locate(hook: str) -> str:
    return f'agentpack="$(git rev-parse --git-common-dir)/{places.SHIMS}{hook}"'


def _call(hook: str, arguments: str = '"$@"') -> str:
    # 86 is `hook_entry.BLOCKED`.
    verdict = "test $? != 86 || exit 1" if hook == "pre-push" else "true"
    return " ".join(filter(None, ('sh "$agentpack"', arguments, "||", verdict)))
