"""A small project with a bug, scripted runners, and a way to compare work trees byte for byte."""

import os
import stat
import textwrap
import time
from pathlib import Path

import pytest

from agentpack_git.api import loop
from agentpack_git.git.repo import discover
from agentpack_git.loop import prepush

import calls
from sandbox import Sandbox


class Project(Sandbox):
    """`check` fails until calc.py rounds, and shows the line that it found."""

    check = "grep -q 'round(' calc.py || { echo \"error: expected rounding, found $(tail -n 1 calc.py)\"; exit 1; }"
    fix = "printf 'def total(x):\\n    return round(x)\\n' > calc.py"
    attempt = 'echo "attempt = $AGENTPACK_ITERATION" >> calc.py'
    task = "fix the rounding in calc total"

    def loop(self, runner=None, **options):
        options.setdefault("verify", [self.check])
        return calls.run_loop(options.pop("task", self.task), runner=runner, cwd=self.root, **options)

    def finish(self, **options):
        return loop.finish(cwd=self.root, **options)

    def blockers(self, **options):
        return [blocker.code for blocker in self.finish(**options).blockers]

    def roll_back(self, iteration=None, **options):
        return loop.loop_rollback(iteration, cwd=self.root, **options)

    def document(self, name):
        return self.read(f".agentpack/{name}")

    def files(self):
        found = {}
        for folder, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if name not in (".git", ".agentpack")]
            for path in (Path(folder, name) for name in (*folders, *names) if name != ".git"):
                mode = path.lstat().st_mode
                content = os.readlink(path) if stat.S_ISLNK(mode) else path.read_bytes() if stat.S_ISREG(mode) else None
                found[str(path.relative_to(self.root))] = (content, mode if stat.S_ISREG(mode) else stat.S_IFMT(mode))
        return found

    def everything(self):
        """The files, the index, the stash and HEAD."""
        asked = (("ls-files", "--stage", "-v"), ("status", "--porcelain=v2", "--branch", "-uall"), ("stash", "list"))
        return self.files(), *(self.git(*question) for question in asked)

    def leave_work_in_progress(self):
        self.write({"README.md": "staged\n", "new.txt": "staged and new\n"})
        self.git("add", "README.md", "new.txt")
        self.write({"README.md": "staged, then edited\n", "notes.txt": b"caf\xe9\r\n", ".env": "TOKEN=ignored\n"})


@pytest.fixture
def project(repo):
    made = Project(repo.root)
    made.commit(
        "start",
        {
            "calc.py": "def total(x):\n    return int(x)\n",
            "tests/test_calc.py": "from calc import total\n\n\ndef test_total():\n    assert total(1.6) == 2\n",
            "README.md": "A calculator.\n",
            ".gitignore": ".env\n",
        },
    )
    return made


@pytest.fixture
def push(project):
    """What pre-push says about a ref, with `main` already published."""
    project.git("init", "-q", "--bare", "../remote")
    project.git("remote", "add", "origin", "../remote")
    project.git("push", "-q", "origin", "main")

    def judge(ref="refs/heads/main"):
        remote = project.git("ls-remote", "origin", ref)[:40] or "0" * 40
        verdict = prepush.check(discover(project.root), f"{ref} {project.git('rev-parse', ref)} {ref} {remote}\n")
        codes = [line.split(": ")[2] for line in verdict.lines if line.startswith("blocked: ")]
        assert verdict.ok == (not codes)
        return codes

    return judge


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Put a shell script first on PATH. It leaves its arguments and its input in the folder that is returned."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def install(name, script=""):
        record = f"printf '%s\\0' \"$@\" > '{folder}/arguments'; cat > '{folder}/input'"
        (folder / name).write_text(f"#!/bin/sh\n{record}\n{textwrap.dedent(script)}\n")
        (folder / name).chmod(0o755)
        return folder

    return install


@pytest.fixture
def eventually():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    return wait
