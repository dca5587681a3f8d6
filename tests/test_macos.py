"""What is peculiar to macOS, imitated wherever the tests run. `install/test_dock.py` has the Dock's PATH."""

import os
import subprocess
import sys
import unicodedata

import pytest
from agent_hooks.sending import added, send

from agentpack_git import compress_output, retrieve_context, system
from agentpack_git.api import setup
from agentpack_git.api.find import find
from agentpack_git.errors import TargetError
from agentpack_git.find import FindRequest
from agentpack_git.git import worktree
from agentpack_git.git.repo import discover

import calls

pytestmark = pytest.mark.posix("macOS is imitated with the tools of POSIX")

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")

COMPOSED, DECOMPOSED = "src/caf\u00e9.py", "src/cafe\u0301.py"
BREW = "def brew():\n    return 1\n"


@pytest.fixture
def lenient_disk(monkeypatch):
    """Have this process find a file whatever the case of its path or the form of its accents, as on a Mac."""
    listdir, lstat = os.listdir, os.lstat

    def key(name):
        return unicodedata.normalize("NFD", name).lower()

    def found(path):
        folder, name = os.path.split(path)
        try:
            lstat(path)
        except FileNotFoundError:
            if folder and name and os.path.isdir(folder := found(folder)):
                return os.path.join(folder, next((one for one in listdir(folder) if key(one) == key(name)), name))
        return path

    def lenient(call):
        def wrapper(path=".", *rest, **options):
            return call(found(os.fspath(path)) if isinstance(path, str | os.PathLike) else path, *rest, **options)

        return wrapper

    for name in ("access", "listdir", "lstat", "open", "readlink", "stat"):
        monkeypatch.setattr(os, name, lenient(getattr(os, name)))


@pytest.mark.parametrize("spelling", ["repo/SRC/CAF\u00c9.py", f"REPO/{DECOMPOSED}", f"tmp/Repo/{COMPOSED}"])
def test_every_spelling_of_a_path_names_its_file(repo, tmp_path, lenient_disk, spelling):
    (tmp_path / "tmp").symlink_to(".")  # As /tmp leads to /private/tmp.
    repo.commit("Start", {COMPOSED: BREW, "other.py": "brew()\n"})
    path = f"{tmp_path}/{spelling}"
    assert calls.remember("Brewing is billed.", f"{path}::brew", cwd=repo.root).lesson.about == (f"{COMPOSED}::brew",)
    assert "def brew" in retrieve_context(path, cwd=repo.root).text
    searched = find(FindRequest(("brew",), paths=(os.path.dirname(path),)), cwd=repo.root).text
    assert "def brew" in searched and "other.py" not in searched
    edit = {"file_path": path, "new_string": "return 1"}
    assert "Brewing is billed." in added(send(repo, "PostToolUse", tool_name="Edit", tool_input=edit))


def test_a_file_keeps_the_name_that_git_knows_it_by(repo, lenient_disk, monkeypatch):
    repo.commit("Start", {COMPOSED: BREW})
    # Git on a Mac overlooks such a rename. Here it has to be told to.
    repo.git("update-index", "--assume-unchanged", COMPOSED)
    (repo.root / COMPOSED).rename(repo.root / DECOMPOSED)
    repo.write({".git/info/exclude": f"{DECOMPOSED}\n"})
    assert calls.remember("Brewing is billed.", DECOMPOSED, cwd=repo.root).lesson.about == (COMPOSED,)


def test_a_disk_that_tells_cases_apart_is_believed(repo):
    repo.commit("Start", {"cart.py": BREW})
    if (repo.root / "CART.PY").exists():
        pytest.skip("this disk ignores case")
    repo.write({"CART.PY": BREW})
    with pytest.raises(TargetError, match="no file"):
        retrieve_context("Cart.py", cwd=repo.root)
    assert system.real_path(repo.root / "cart.PY").endswith("/cart.PY")


def test_tracked_instructions_in_another_case_are_not_changed_without_consent(repo, lenient_disk):
    repo.commit("Start", {"claude.md": "# Rules\n"})
    report = setup.init(agents=["claude"], cwd=repo.root)
    assert repo.git("diff", "--stat") == "" and "CLAUDE.md" not in os.listdir(repo.root) and report.manual


def test_the_finders_files_are_no_work_in_progress(repo):
    repo.commit("Start", {COMPOSED: BREW})
    repo.write({".DS_Store": b"\0", "src/.DS_Store": b"\0"})
    assert worktree.status(discover(repo.root)).changes == ()


@pytest.mark.parametrize("limit", ["-S -n 40", "-n 128"])
def test_more_packfiles_than_the_limit_on_open_files(repo, limit):
    stream = "".join(
        f"commit refs/heads/main\ncommitter T <t@example.com> {n} +0000\ndata 0\n"
        f"M 100644 inline w{n}.py\ndata <<E\ndef widget_{n}():\n    return {n}\nE\n\ncheckpoint\n"
        for n in range(150)
    )
    repo.git("-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", stdin=stream)
    script = f"ulimit {limit}; for n in 1 99; do git agentpack pack --at HEAD widget_$n; done"
    packs = repo.call("sh", "-c", script).stdout
    assert "def widget_1()" in packs and "def widget_99()" in packs


def test_a_check_gets_the_loaders_variables_although_the_shell_does_not():
    arguments, env = system.invocation('echo "$DYLD_LIBRARY_PATH"', {"DYLD_LIBRARY_PATH": "/it's here"})
    del env["DYLD_LIBRARY_PATH"]  # As macOS does when it starts /bin/sh.
    assert subprocess.check_output(arguments, env=env, text=True) == "/it's here\n"


@pytest.mark.parametrize("name", ["config/.env", "run.log"])
def test_a_redirected_credential_file_is_known_without_proc(repo, monkeypatch, name):
    repo.commit("Start", {".gitignore": ".env\n", name: "PLAIN=words\n"})
    realpath = os.path.realpath
    monkeypatch.setattr(
        os.path, "realpath", lambda p, **more: "/dev/fd/0" if p == "/dev/stdin" else realpath(p, **more)
    )
    kept = os.dup(0)
    try:
        with open(repo.root / name, "rb") as file:
            os.dup2(file.fileno(), 0)
            file.raw.name = "<stdin>"
            if name == "run.log":
                assert "PLAIN=words" in compress_output(file, cwd=repo.root).text
            else:
                with pytest.raises(TargetError, match="credential"):
                    compress_output(file, cwd=repo.root)
    finally:
        os.dup2(kept, 0)
        os.close(kept)
