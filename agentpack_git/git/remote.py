"""Fetching and pushing chosen refs, and nothing else: no tags, no submodules, no change to any setting."""

import os
import re
from collections.abc import Collection, Mapping
from functools import cached_property

from agentpack_git import system
from agentpack_git.errors import GitError, UsageError
from agentpack_git.git import commits, notes, trees
from agentpack_git.git.repo import Repo, complaint, id_lines
from agentpack_git.text import one_line

# `--refmap=` keeps the remote's own refspecs out of it, so that no remote-tracking branch moves.
_FETCH = ("--quiet", "--refmap=", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")
_FETCH_NOTES = (*_FETCH, "--no-filter")
"""A partial clone needs the notes' text too."""


class RemoteHistory:
    """The commits that a remote's refs lead to now. Remote-tracking branches only say what it once had."""

    def __init__(self, repo: Repo, remote: str) -> None:
        self._repo, self._remote = repo, remote

    def among(self, oids: Collection[str]) -> set[str]:
        """Those of `oids` that the remote has."""
        if not (known := commits.present(self._repo, oids)):
            return set()
        lacking = self._repo.run("rev-list", "--stdin", stdin=id_lines([*known, *(f"^{tip}" for tip in self._tips)]))
        return set(known) - set(lacking.decode().split())

    def has_files(self, paths: Collection[str], commit: str) -> bool:
        """Whether each path is in `commit`, which the remote has, or in any other commit of the remote."""
        search = ("--literal-pathspecs", "rev-list", "-1", "--stdin", "--")
        elsewhere = set(paths) - trees.blobs_at(self._repo, commit, paths).keys()
        return all(self._repo.attempt(*search, path, stdin=id_lines(self._tips)).stdout for path in elsewhere)

    @cached_property
    def _tips(self) -> list[str]:
        """Those that are here. A branch that this clone knows, and that has moved on there, is fetched first."""
        repo, refs = self._repo, _refs(self._repo, self._remote)
        here = set(commits.present(repo, set(refs.values())))
        listed = system.fsdecode(repo.run("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes"))
        known = {re.sub(r"^refs/remotes/[^/]+/", "refs/heads/", ref) for ref in listed.split("\n")}
        if moved := [ref for ref, tip in refs.items() if ref in known and tip not in here]:
            _talk(repo, "fetch", *_FETCH, "--no-prune", self._remote, *moved)
            here.update(commits.present(repo, [refs[ref] for ref in moved]))
        return list(here)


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


def push_targets(repo: Repo, remote: str) -> list[str]:
    """Where a push to `remote` goes: to that remote itself, or to its push URLs where those lead elsewhere."""
    addresses = push_address(repo, remote).split("\n")
    return [remote] if addresses == [repo.ask("remote", "get-url", remote) or remote] else addresses


def peek(repo: Repo, remote: str, prefix: str) -> dict[str, str]:
    """The remote's refs below `prefix`, by the rest of their names. Their objects are fetched; no ref changes here."""
    listed = _refs(repo, remote, f"{prefix}*")
    found = {ref.removeprefix(prefix): tip for ref, tip in listed.items() if ref.startswith(prefix)}
    if found:
        _talk(repo, "fetch", *_FETCH_NOTES, "--no-prune", remote, *(prefix + name for name in found))
    return found


def fetch(repo: Repo, remote: str, prefix: str, into: str) -> None:
    """Mirror the remote's refs below `prefix` under `into`."""
    notes.clear_abandoned_locks(repo, into)
    _talk(repo, "fetch", *_FETCH_NOTES, "--prune", "--no-prune-tags", remote, f"+{prefix}*:{into}*")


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


def _refs(repo: Repo, remote: str, *patterns: str) -> dict[str, str]:
    lines = system.fsdecode(_talk(repo, "ls-remote", remote, *patterns)).split("\n")
    return {ref: tip for tip, _, ref in (line.partition("\t") for line in lines) if ref}


def _talk(repo: Repo, *arguments: str) -> bytes:
    done = repo.attempt(*arguments, network=True)
    if done.returncode:
        raise GitError(f"cannot fetch notes: {complaint(done)}", "check the remote with `git ls-remote`")
    return done.stdout
