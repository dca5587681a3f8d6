"""Real repositories for tests, driven through real git and the installed command."""

import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from agentpack_git import system
from agentpack_git.git.repo import discover
from agentpack_git.git_hooks import log
from agentpack_git.install import watch, wiring
from agentpack_git.store.state import State

ODD_NAME = "caf\udce9" if sys.platform == "linux" else "café"
"""A file name that is not UTF-8, where the disk takes one."""


class Sandbox:
    """A directory, usually a work tree."""

    def __init__(self, root):
        self.root = Path(root)

    @classmethod
    def init(cls, root, *flags):
        Path(root).mkdir(parents=True, exist_ok=True)
        sandbox = cls(root)
        sandbox.git("init", "-q", *flags)
        return sandbox

    def write(self, files):
        """Write {path: text or bytes}; None deletes. Text that begins with a newline is dedented."""
        for name, content in files.items():
            path = self.root / name
            if system.IS_WINDOWS and re.search(r'[\0-\x1f<>:"|?*\\\udc80-\udcff]|[. ](?:/|$)', str(name)):
                pytest.skip("Windows cannot give a file such a name")
            if content is None:
                path.unlink()
                continue
            if isinstance(content, str):
                content = (textwrap.dedent(content[1:]) if content.startswith("\n") else content).encode()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def commit(self, message, files=None):
        """Commit everything, and return the commit's id."""
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def call(self, *command, status=0, stdin="", cwd=".", env=None):
        """Run a command and check its exit status, unless `status` is None."""
        done = subprocess.run(
            [os.fspath(word) if isinstance(word, Path) else word for word in command],
            cwd=self.root / cwd,
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            env={key: value for key, value in (os.environ | (env or {})).items() if value is not None},
            capture_output=True,
            timeout=240,
        )
        done.stdout, done.stderr = (stream.decode(errors="surrogateescape") for stream in (done.stdout, done.stderr))
        assert status is None or done.returncode == status, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def git(self, *args, **options):
        return self.call("git", *args, **options).stdout.rstrip("\n")

    def run(self, *args, **options):
        """Run `git agentpack ARGS`."""
        return self.call("git", "agentpack", *args, **options)

    def hook_failures(self):
        return log.recent(State(self.root))

    def hooks_work(self):
        repo = discover(self.root)
        return os.access(watch.python_of(repo) or "", os.X_OK) and not wiring.uncalled(repo)

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)
