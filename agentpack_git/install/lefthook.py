"""Getting called by lefthook, which rewrites its scripts but leaves each developer a settings file of their own."""

import re
from collections.abc import Sequence
from pathlib import Path

from agentpack_git.git import hooks, worktree
from agentpack_git.git.repo import Repo
from agentpack_git.install import changes, layout, shims
from agentpack_git.install.changes import EditPlan
from agentpack_git.install.watch import is_called_in, text_of

# Lefthook pastes arguments into the command unquoted, so a remote's URL is never asked for.
_ARGUMENTS = {"post-merge": "{1}", "post-checkout": "{1} {2} {3}", "post-rewrite": "{1}"}


def owns(folder: Path, hook: str) -> bool:
    return "call_lefthook" in text_of(folder / hook)


def is_called(repo: Repo, folder: Path, hook: str) -> bool:
    return owns(folder, hook) and is_called_in(text_of(_settings(repo)), hook)


def plan(repo: Repo, names: Sequence[str]) -> EditPlan:
    if not names:
        return EditPlan()
    path = _settings(repo)
    name, text = path.relative_to(repo.root).as_posix(), text_of(path)
    entries = "".join(map(_entry, names))
    taken = any(re.search(rf"""(?m)^["']?{hook}["']?\s*:""", text) for hook in names) or re.search(r"(?m)^[{.]", text)
    if taken or path.suffix not in (".yml", ".yaml") or path.is_symlink() or hooks.is_tracked(repo, path):
        return EditPlan(manual=(f"Merge these lines into {name}:\n{entries.rstrip()}",))
    block = layout.fitted(repo.root, path, "", shims.BEGIN + entries + shims.END)
    planned = [changes.appending(path, block, "add lines to" if text else "create")]
    if not path.exists() and not worktree.is_ignored(repo, name):
        exclude = (repo.common_dir / "info" / "exclude").resolve()
        planned.append(changes.appending(exclude, f"/{name}\n", "add a line to"))
    return EditPlan(tuple(planned), notices=(f"lefthook reads {name} per work tree: run `init` in each that you use",))


def _settings(repo: Repo) -> Path:
    existing = [path for stem in ("", ".", ".config/") for path in sorted(repo.root.glob(f"{stem}lefthook-local.*"))]
    if existing:
        return existing[0]
    return repo.root / (".lefthook-local.yml" if any(repo.root.glob(".lefthook.*")) else "lefthook-local.yml")


def _entry(hook: str) -> str:
    command = shims.line(hook, _ARGUMENTS.get(hook, ""))
    stdin = "      use_stdin: true\n" if hook in shims.WITH_INPUT else ""
    return f"{hook}:\n  commands:\n    agentpack:\n      run: '{command}'\n{stdin}"
