"""Opens a log that an agent names by its path. Git may ignore it, as it does most logs."""

import os
from pathlib import Path
from typing import BinaryIO

from agentpack_git.errors import TargetError
from agentpack_git.git import worktree
from agentpack_git.git.repo import Repo
from agentpack_git.output.hidden import HiddenFiles
from agentpack_git.redact import is_credential_file
from agentpack_git.store.state import FOLDER
from agentpack_git.text import can_name_a_file, one_line, quote_path

_OTHERWISE = "name a log inside the repository, or pass its text as `content`"


def open_log(repo: Repo, cwd: Path, path: str) -> BinaryIO:
    """`path` starts from `cwd` or from the root. A link is judged both by its own name and by where it leads."""
    shown = one_line(quote_path(path), 200)
    if not can_name_a_file(path):
        raise TargetError(f"no file {shown}", _OTHERWISE)
    places = [os.path.join(base, path) for base in (cwd, repo.root)]
    place = next(filter(os.path.lexists, places), places[0])
    real = Path(os.path.realpath(place))
    if not real.is_relative_to(repo.root):
        raise TargetError(f"{shown} is outside the repository", _OTHERWISE)
    inside = real.relative_to(repo.root).as_posix()
    parts = inside.lower().split("/")
    if ".git" in parts or real.is_relative_to(repo.common_dir) or (parts[0] == FOLDER and parts[1:2] != ["logs"]):
        raise TargetError(f"{shown} is not one of the repository's files", _OTHERWISE)
    if is_credential_file(inside) or is_credential_file(path):
        raise TargetError(f"{shown} is a credential file, which is never shown", "open it yourself if you need it")
    if any(map(HiddenFiles(repo, []).hides, (inside, place))):
        raise TargetError(f"{shown} is ignored by .agentignore", "remove its pattern there to let agents see it")
    file = worktree.open_file(repo, inside)
    if file is None:
        raise TargetError(
            f"{shown} is not a file that can be read" if real.exists() else f"no file {shown}", _OTHERWISE
        )
    return file
