"""Fetching and pushing chosen refs, and nothing else: no tags, no submodules, no change to any setting."""

import os
from collections.abc import Mapping

from agentpack_git.errors import GitError, UsageError
from agentpack_git.git import locks
from agentpack_git.git.repo import Repo, complaint
from agentpack_git.text import one_line

# `--refmap=` keeps the remote's own refspecs out of it; `--no-filter` brings a partial clone the notes' text too.
_FETCH = ("--quiet", "--refmap=", "--no-tags", "--no-filter", "--no-recurse-submodules", "--no-write-fetch-head")


def choose(repo: Repo, name: str | None) -> str:
    """`name`, which may also be a URL or a path; without it, the remote that this branch follows."""
    known = (repo.ask("remote") or "").split()
    if name is None:
        followed = repo.ask("config", f"branch.{repo.branch()}.remote")
        name = next((choice for choice in (followed, "origin") if choice in known), None)
        if name is None and len(known) != 1:
            hint = f"name one of {', '.join(known)}" if known else "add one with `git remote add origin URL`"
            raise GitError("there is no remote to sync with by default", hint)
        return name or known[0]
    if name in known or (not name.startswith("-") and ":" in name):
        return name
    if name and os.path.isdir(name):
        return os.path.abspath(name)
    raise UsageError(f"no remote is named '{one_line(name, 80)}'", "list them with `git remote -v`")


def push_address(repo: Repo, remote: str) -> str:
    return repo.ask("remote", "get-url", "--push", "--all", remote) or remote


def peek(repo: Repo, remote: str, prefix: str) -> dict[str, str]:
    """The remote's refs below `prefix`, by the rest of their names. Their objects are fetched; no ref changes here."""
    lines = os.fsdecode(_talk(repo, "ls-remote", remote, f"{prefix}*")).split("\n")
    found = {line[41:].removeprefix(prefix): line[:40] for line in lines if line[41:].startswith(prefix)}
    if found:
        _talk(repo, "fetch", *_FETCH, "--no-auto-gc", "--no-prune", remote, *(prefix + name for name in found))
    return found


def fetch(repo: Repo, remote: str, prefix: str, into: str) -> None:
    """Mirror the remote's refs below `prefix` under `into`."""
    locks.clear_abandoned(repo, into)
    _talk(repo, "fetch", *_FETCH, "--no-auto-gc", "--prune", "--no-prune-tags", remote, f"+{prefix}*:{into}*")


def push(repo: Repo, remote: str, refs: Mapping[str, str], env: Mapping[str, str]) -> str | None:
    """Move the remote's refs forward to these commits, never by force. Returns the reason if it did not work."""
    unmirrored = () if "=" in remote else ("-c", f"remote.{remote}.mirror=false")
    flags = ("--porcelain", "--no-follow-tags", "--recurse-submodules=no")
    specs = (f"{commit}:{ref}" for ref, commit in refs.items())
    done = repo.attempt(*unmirrored, "push", *flags, remote, *specs, env=env, network=True)
    if not done.returncode:
        return None
    report = done.stdout.decode(errors="replace").split("\n")
    if refused := [line for line in report if line.startswith("!")]:
        return one_line(refused[0].rpartition("\t")[2])
    # Git does not say so: it only reports on no ref. Whatever else stops it this early is fatal.
    if done.returncode == 1 and not any("\t" in line for line in report) and b"fatal:" not in done.stderr:
        lines = (*report, *done.stderr.decode(errors="replace").split("\n"))
        said = [line for line in lines if line.strip() and not line.startswith("error: failed to push")]
        return one_line(": ".join(("a pre-push hook refused", *said[-1:])), 300)
    return complaint(done)


def _talk(repo: Repo, *arguments: str) -> bytes:
    done = repo.attempt(*arguments, network=True)
    if done.returncode:
        raise GitError(f"cannot fetch notes: {complaint(done)}", "check the remote with `git ls-remote`")
    return done.stdout
