"""How Git comes to call each shim, and whether it does.

Git 2.54 and later take hooks from their config. An older git runs a script, which may be a new one, someone's own, or
one that husky, pre-commit or lefthook looks after.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from agentpack_git.files import is_writable
from agentpack_git.git import hooks, worktree
from agentpack_git.git.repo import Repo
from agentpack_git.git_hooks import log
from agentpack_git.install import file_edits, layout, shims
from agentpack_git.install.file_edits import SCRIPT, Content, EditPlan, FileEdit
from agentpack_git.install.watch import HOOKS, is_called_in, python_of, text_of
from agentpack_git.store import places, queue
from agentpack_git.store.state import State

CONFIG = "git config"

_LOST = {"post-commit": "commits teach nothing", "pre-push": "pushes are not checked"}

_SHELL = re.compile(r"#!(?:.*[/ ])?(?:ba|da|a|k|z)?sh(?: [^\r\n]*)?\n")
_LFS_HOOKS = ("post-commit", "post-merge", "post-checkout", "pre-push")

# Lefthook pastes arguments into the command unquoted, so a remote's URL is never asked for.
_LEFTHOOK_ARGUMENTS = {"post-merge": "{1}", "post-checkout": "{1} {2} {3}", "post-rewrite": "{1}"}

_USERS = "agentpack-repositories"
"""The file in a shared hooks folder that lists the git directories which use it."""


@dataclass(frozen=True)
class HookStatus:
    called_by: dict[str, str | None]
    """For each hook: `CONFIG`, "lefthook", a script's path, or None where nothing calls its shim."""
    python: str | None
    """The Python that the shims run, or None if they are not installed."""
    python_exists: bool
    current: bool
    """Whether the shims are those of this release and this Python. `init` brings them up to date."""
    queued: int
    failures: tuple[str, ...]
    """The last lines of `.agentpack/logs/hooks.log`."""


@dataclass(frozen=True)
class Wiring:
    files: EditPlan
    configure: tuple[str, ...]
    unconfigure: tuple[str, ...]
    """The config hooks to remove because this older git gets a script for them. A newer git would run both."""


def status(repo: Repo) -> HookStatus:
    python = python_of(repo)
    return HookStatus(
        called_by=_callers(repo),
        python=python,
        python_exists=python is not None and os.access(python, os.X_OK),
        current=not shims.copies(repo),
        queued=len(queue.jobs(repo)),
        failures=tuple(log.recent(State(repo.root))),
    )


def warning(repo: Repo) -> str | None:
    """What to tell the user if installed hooks no longer run."""
    if not os.access(python_of(repo) or "", os.X_OK):
        return "the Git hooks run a Python that is gone, so they do nothing; run `git agentpack init`"
    silent = [hook for hook, caller in _callers(repo).items() if caller is None]
    if not silent:
        return None
    effect = " and ".join(_LOST[hook] for hook in silent if hook in _LOST) or "the context does not follow the work"
    which = "our hooks" if len(silent) == len(HOOKS) else f"our hook for {', '.join(silent)}"
    return f"Git does not call {which}, as after installing husky or lefthook, so {effect}; run `git agentpack init`"


def plan(repo: Repo) -> Wiring:
    files, folder = EditPlan(tuple(shims.copies(repo))), hooks.folder(repo)
    missing = tuple(hook for hook, caller in _callers(repo).items() if caller is None)
    if hooks.has_config_hooks():
        return Wiring(files, missing, ())
    theirs = [hook for hook in missing if _is_lefthooks(folder, hook)]
    files += _lefthook_edits(repo, theirs)
    for hook in (hook for hook in missing if hook not in theirs):
        files += _script_edits(repo, folder, hook)
    return Wiring(files + _neighbour_links(files), (), tuple(hook for hook in configured(repo) if hook in missing))


def configured(repo: Repo) -> tuple[str, ...]:
    return tuple(hook for hook in HOOKS if hooks.configured(repo, _name(hook)))


def configure(repo: Repo, hook: str) -> None:
    hooks.configure(repo, _name(hook), hook, _command(hook))


def unconfigure(repo: Repo, hook: str) -> None:
    hooks.unconfigure(repo, _name(hook))


def _callers(repo: Repo) -> dict[str, str | None]:
    folder, by_config = hooks.folder(repo), hooks.has_config_hooks()

    def caller(hook: str) -> str | None:
        if by_config and hooks.configured(repo, _name(hook)) == (hook, _command(hook)):
            return CONFIG
        if _is_called_by_lefthook(repo, folder, hook):
            return "lefthook"
        return str(_way_in(folder, hook)) if _is_called_by_script(folder, hook) else None

    return {hook: caller(hook) for hook in HOOKS}


def _name(hook: str) -> str:
    return f"agentpack-{hook}"


def _command(hook: str) -> str:
    # Git appends the hook's arguments to the command.
    return f"agentpack() {{ {shims.line(hook)}; }}; agentpack"


def _way_in(folder: Path, hook: str) -> Path:
    """The script that runs for `hook` and that its owner does not overwrite."""
    if _is_husky(folder):
        return folder.parent / hook
    return folder / (f"{hook}.legacy" if "File generated by pre-commit" in text_of(folder / hook) else hook)


def _is_called_by_script(folder: Path, hook: str) -> bool:
    path = _way_in(folder, hook)
    # Husky runs its scripts with `sh`, but only if its own are in place.
    runs = os.access(folder / hook if _is_husky(folder) else path, os.X_OK)
    return runs and is_called_in(text_of(path), hook)


def _script_edits(repo: Repo, folder: Path, hook: str) -> EditPlan:
    path, husky = _way_in(folder, hook), _is_husky(folder)
    if husky and is_called_in(text_of(path), hook):
        return EditPlan()
    shown = os.path.relpath(path, repo.root) if path.is_relative_to(repo.root) else path
    manual = f"Add this line to {shown}:\n{shims.line(hook)}"
    private = path.is_relative_to(repo.common_dir)
    if not _can_write(path.parent):
        return EditPlan(manual=(manual if path.parent.is_dir() else f"Run this for {hook}:\n{shims.line(hook)}",))

    before, block = file_edits.content_of(path), shims.block(hook)
    if before is None:
        found = [FileEdit(path, None, Content(block if husky else _script(hook), SCRIPT), "create", block)]
    elif (place := _top(before, run_by_sh=husky)) is not None:
        after = replace(before, text=before.text[:place] + block + before.text[place:])
        found = [FileEdit(path, before, after, "add lines to", block)]
    elif private and not os.path.lexists(aside := path.parent.parent / places.KEPT_HOOKS / path.name):
        found = [FileEdit(path, before, None, "set aside", moved_to=aside)]
        found.append(FileEdit(path, None, Content(_script(hook, path.name), SCRIPT), "create", block))
    else:
        return EditPlan(manual=(f"Make {shown} run this shell line:\n{shims.line(hook)}",))
    reason = "" if private else "part of the work tree" if path.is_relative_to(repo.root) else "in a shared folder"
    if reason and before and hooks.is_tracked(repo, path):
        reason = "tracked"
    return EditPlan(tuple(replace(change, consent=reason, manual=manual) for change in found))


def _neighbour_links(planned: EditPlan) -> EditPlan:
    """A hook that is set aside may load files from beside itself, so those are linked there."""
    moved = {change.path: change.moved_to.parent for change in planned.changes if change.moved_to}
    links = {
        aside / path.name: Content(os.path.relpath(path, aside), is_link=True)
        for hook, aside in moved.items()
        for path in sorted(hook.parent.iterdir())
        if path.name.partition(".legacy")[0] not in HOOKS and path.suffix != ".sample"
    }
    return EditPlan(
        tuple(FileEdit(path, None, link, "link") for path, link in links.items() if not os.path.lexists(path))
    )


def stray_lines(folder: Path, handled: set[Path]) -> list[FileEdit]:
    """Our lines that the journal does not lead to: another repository wrote them, or their script was renamed."""
    found = []
    for hook in HOOKS:
        for path in (folder / f"{hook}{ending}" for ending in ("", ".legacy", ".old")):
            now = None if path in handled or path.parent.is_symlink() else file_edits.content_of(path)
            made = [Content(_script(hook, kept)) for kept in ("", hook, f"{hook}.legacy")]
            ours = next((script for script in made if now and script.text == now.text), made[0])
            if now and (undo := FileEdit(path, None, ours, "", shims.block(hook)).reversal(now)):
                found.append(undo)
    return found


def _script(hook: str, kept: str = "") -> str:
    text = f"#!/bin/sh\n{shims.block(hook)}"
    if kept:
        return f'{text}kept="$(dirname "$0")/../{places.KEPT_HOOKS}{kept}"\ntest ! -x "$kept" || exec "$kept" "$@"\n'
    if hook in _LFS_HOOKS:
        return (
            f"{text}# git-lfs does not install its own hook over this one.\n"
            'if test -d "${agentpack%/*/*}/lfs/objects" && command -v git-lfs >/dev/null; then\n'
            f'    git lfs {hook} "$@" || {"exit" if hook == "pre-push" else "true"}\n'
            "fi\n"
        )
    return text


def _top(script: Content, *, run_by_sh: bool) -> int | None:
    """Where lines can go into a shell script that is in use. At its end they might come after an `exit`."""
    if script.is_link or "\0" in script.text or not (run_by_sh or script.mode & 0o100):
        return None
    if shebang := _SHELL.match(script.text):
        return shebang.end()
    return None if script.text.startswith("#!") else 0


def _is_husky(folder: Path) -> bool:
    return folder.name == "_" and (folder.parent.name == ".husky" or (folder / "h").is_file())


def _can_write(folder: Path) -> bool:
    """`core.hooksPath` may name what is no folder, such as /dev/null."""
    return (folder.is_dir() or not os.path.lexists(folder)) and is_writable(folder)


def _is_lefthooks(folder: Path, hook: str) -> bool:
    return "call_lefthook" in text_of(folder / hook)


def _is_called_by_lefthook(repo: Repo, folder: Path, hook: str) -> bool:
    return _is_lefthooks(folder, hook) and is_called_in(text_of(_lefthook_settings(repo)), hook)


def _lefthook_edits(repo: Repo, names: Sequence[str]) -> EditPlan:
    """Lefthook rewrites its scripts, but leaves each developer a settings file of their own."""
    if not names:
        return EditPlan()
    path = _lefthook_settings(repo)
    name, text = path.relative_to(repo.root).as_posix(), text_of(path)
    entries = "".join(map(_lefthook_entry, names))
    taken = any(re.search(rf"""(?m)^["']?{hook}["']?\s*:""", text) for hook in names) or re.search(r"(?m)^[{.]", text)
    if taken or path.suffix not in (".yml", ".yaml") or path.is_symlink() or hooks.is_tracked(repo, path):
        return EditPlan(manual=(f"Merge these lines into {name}:\n{entries.rstrip()}",))
    block = layout.fitted(repo.root, path, "", shims.BEGIN + entries + shims.END)
    planned = [file_edits.appending(path, block, "add lines to" if text else "create")]
    if not path.exists() and not worktree.is_ignored(repo, name):
        exclude = (repo.common_dir / "info" / "exclude").resolve()
        planned.append(file_edits.appending(exclude, f"/{name}\n", "add a line to"))
    return EditPlan(tuple(planned), notices=(f"lefthook reads {name} per work tree: run `init` in each that you use",))


def _lefthook_settings(repo: Repo) -> Path:
    existing = [path for stem in ("", ".", ".config/") for path in sorted(repo.root.glob(f"{stem}lefthook-local.*"))]
    if existing:
        return existing[0]
    return repo.root / (".lefthook-local.yml" if any(repo.root.glob(".lefthook.*")) else "lefthook-local.yml")


def _lefthook_entry(hook: str) -> str:
    command = shims.line(hook, _LEFTHOOK_ARGUMENTS.get(hook, ""))
    stdin = "      use_stdin: true\n" if hook in shims.WITH_INPUT else ""
    return f"{hook}:\n  commands:\n    agentpack:\n      run: '{command}'\n{stdin}"


def shared_folder(repo: Repo) -> Path | None:
    """The hooks folder, if it lies outside the repository and calls our shims, as a global `core.hooksPath` may.

    One block in each script serves all its repositories. A list in the folder names them, and the last takes it out.
    """
    folder = hooks.folder(repo)
    if folder.is_relative_to(repo.root) or folder.is_relative_to(repo.common_dir):
        return None
    return folder if any(is_called_in(text_of(folder / hook), hook) for hook in HOOKS) else None


def join_shared_folder(repo: Repo, *, is_first: bool) -> None:
    """Blocks that came without a list are an earlier release's. Their users are unknown, so no list is begun."""
    if (folder := shared_folder(repo)) and (is_first or (folder / _USERS).exists()) and shims.home(repo).exists():
        _write_users(folder, sorted({*_users(folder), str(repo.common_dir)}))


def leave_shared_folder(repo: Repo, folder: Path) -> None:
    if (folder / _USERS).exists():
        _write_users(folder, _other_users(repo, folder))


def may_serve_others(repo: Repo, folder: Path) -> bool:
    return not (folder / _USERS).exists() or bool(_other_users(repo, folder))


def _other_users(repo: Repo, folder: Path) -> list[str]:
    """A repository that is not where it was may have been moved, so it still counts."""
    others = [Path(user) for user in _users(folder) if user != str(repo.common_dir)]
    return [str(other) for other in others if not other.exists() or (other / places.SHIMS).exists()]


def _users(folder: Path) -> list[str]:
    return text_of(folder / _USERS).splitlines()


def _write_users(folder: Path, users: list[str]) -> None:
    if users != _users(folder) and is_writable(folder):
        file_edits.write_content(folder / _USERS, Content("".join(f"{user}\n" for user in users)) if users else None)
