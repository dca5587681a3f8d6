"""A check of another tree neither writes to the user's files nor is helped by them, and leaves nothing behind."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from agentpack_git.api import setup
from agentpack_git.git import checkout
from agentpack_git.git.repo import discover
from agentpack_git.loop import prepush

import calls

FIXED = {"calc.py": "def total(x):\n    return round(x)\n"}
BUILD = "mkdir -p lib/js; [ lib/js/calc -nt calc.py ] || cp calc.py lib/js/calc; grep -q round lib/js/calc"


def said(project, root=None):
    """Whether a push of `main` may go ahead, and what its user reads."""
    remote = project.git("rev-parse", "origin/main")
    repo = discover(root or project.root)
    verdict = prepush.check(repo, f"HEAD {repo.head()} refs/heads/main {remote}")
    return verdict.ok, "\n".join(verdict.lines)


def test_a_checkout_is_a_clean_clone_whose_git_commands_change_nothing_of_the_users(project, push):
    project.git("tag", "v1")
    looks = "test ! -e .env && test ! -e notes.txt && git diff --quiet HEAD && git describe --tags | grep v1-1"
    writes = "git tag mine && git config core.hooksPath elsewhere && git commit -q --allow-empty -m more"
    project.git("config", "agentpack.verify", f"{looks} && {writes} && mkdir -p d/e && chmod 500 d")
    project.commit("fix", FIXED)
    project.leave_work_in_progress()
    before = project.everything(), project.git("for-each-ref"), project.read(".git/config")
    assert said(project) == (True, "")
    assert (project.everything(), project.git("for-each-ref"), project.read(".git/config")) == before
    assert os.listdir(os.environ["TMPDIR"]) == []


def test_an_ignored_build_is_neither_used_nor_overwritten(project, push):
    project.git("config", "agentpack.verify", BUILD)
    project.commit("still broken", {".gitignore": "lib/\n"})
    project.write(FIXED)
    project.call("sh", "-c", BUILD)
    os.utime(project.root / "lib/js/calc", (4e9, 4e9))
    before = project.files()
    assert push() == ["verification_failed"]
    assert project.files() == before


def test_a_commit_whose_check_needs_ignored_files_is_said_to_be_unchecked(project, push):
    project.git("config", "agentpack.verify", f"test -e node_modules/dep && {{ {project.check}; }}")
    project.commit("still broken", {".gitignore": "node_modules/\n"})
    project.write({"node_modules/dep": "", "notes.txt": ""})
    ok, lines = said(project)
    assert ok and "was not checked" in lines and "node_modules/" in lines and "git stash -u" in lines
    project.write({"notes.txt": None})
    assert push() == ["verification_failed"]
    # Now it is known to fail, wherever it is pushed from.
    project.write({"notes.txt": ""})
    assert push() == ["verification_failed"]


def test_the_work_of_a_failed_loop_does_not_go_out_unchecked(project, push):
    project.write({".env": "", "notes.txt": ""})
    project.loop(project.attempt, verify=[f"test -e .env && {{ {project.check}; }}"], max_iterations=1)
    project.git("commit", "-qam", "work")
    assert push() == ["loop_stopped"]


def test_a_failure_for_lack_of_ignored_files_excuses_no_new_one(project):
    project.commit("fix", FIXED)
    project.write({".env": ""})
    calls.work("add a comment", cwd=project.root)
    project.call("sh", "-c", "sleep 0.05; echo broken > calc.py")
    result = project.finish(verify=["test -e .env && grep -q round calc.py"], allow_old_failures=True)
    assert (result.ok, result.old_failures) == (False, ())


def test_a_pass_counts_only_while_the_ignored_files_stay_as_they_were(project):
    project.commit("ignore", {".gitignore": "lib/\n"})
    project.write({"lib/js/calc": "round, from an old build"})
    assert project.finish(verify=["grep -q round lib/js/calc"]).ok
    project.write({"lib/js/calc": "built again"})
    assert project.blockers(verify=["grep -q round lib/js/calc"]) == ["verification_failed"]


IMPORT = "python -Bc 'import site; site.addsitedir(\"{outside}\"); import shop.state; assert shop.state.OK'"
WAYS_BACK = {
    "absolute path": "grep -q True {root}/src/shop/state.py",
    "linked folder": "cd '{outside}/a link' && grep -q True src/shop/state.py",
    "home": 'grep -q True "$HOME"/source/shop/state.py && grep -q True ~/source/shop/state.py',
    "variable": 'grep -q True "$PROJECT/src/shop/state.py"',
    "editable install": IMPORT,
    "editable install and a path": f"PYTHONPATH=. {IMPORT}",
}


@pytest.mark.parametrize("way", WAYS_BACK)
def test_a_check_does_not_reach_back_into_the_work_tree(project, push, tmp_path, home, monkeypatch, way):
    (tmp_path / "a link").symlink_to(project.root)
    (home / "source").symlink_to(project.root / "src")
    (tmp_path / "editable.pth").write_text(f"{tmp_path}/a link/src\n")
    monkeypatch.setenv("PROJECT", f"{tmp_path}/a link")
    project.git("config", "agentpack.verify", WAYS_BACK[way].format(root=project.root, outside=tmp_path))
    project.commit("forgets a file", {"src/shop/__init__.py": ""})
    project.write({"src/shop/state.py": "OK = True"})
    assert push() == ["verification_failed"]
    project.commit("adds it")
    project.write({"src/shop/state.py": "OK = False"})
    assert said(project) == (True, "")


@pytest.mark.parametrize("check", ["sh check.sh", "sh ~/check.sh", "make", "cd link && touch ran"])
def test_a_way_back_that_cannot_be_closed_keeps_the_check_from_running(project, push, home, check):
    script = f"cd {project.root} && touch ran"
    (home / "check.sh").write_text(script)
    if "link" in check:
        (project.root / "link").symlink_to(project.root)
    project.commit("scripts", {"check.sh": script} | ({"Makefile": f"all:\n\t{script}"} if check == "make" else {}))
    project.git("config", "agentpack.verify", check)
    project.write({"notes.txt": ""})
    assert "was not checked, as" in said(project)[1]
    assert not (project.root / "ran").exists()


@pytest.mark.parametrize("place", ["../linked", "trees/linked"])
def test_a_check_from_a_linked_work_tree_reaches_no_other(project, push, place):
    project.commit("fix", FIXED)
    linked = (project.root / place).resolve()
    project.git("worktree", "add", "-q", "--detach", str(linked))
    (linked / "notes.txt").touch()
    check = f"cd {project.root} && mkdir lib && cp {linked}/calc.py lib && test ! -e {linked}/notes.txt"
    project.git("config", "agentpack.verify", check)
    assert said(project, linked) == (True, "")
    assert not (project.root / "lib").exists()
    project.write({".env": ""})
    project.git("config", "agentpack.verify", f"test -e {project.root}/.env")
    ok, lines = said(project, linked)
    assert ok and "was not checked" in lines and f"{project.root}/.env" in lines


def test_a_checkout_is_not_made_below_the_users_files(project, push, monkeypatch):
    looks_upwards = 'mktemp && while [ "$PWD" != / ]; do test ! -e only-mine || exit 1; cd ..; done'
    project.git("config", "agentpack.verify", looks_upwards)
    project.commit("fix", FIXED)
    project.write({"only-mine": "", "tmp/other": ""})
    monkeypatch.setenv("TMPDIR", str(project.root / "tmp"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    assert said(project) == (True, "")
    assert os.listdir(project.root / "tmp") == ["other"]


def test_a_checkout_has_the_settings_and_the_sparse_cone_of_the_work_tree(project, push, home):
    (home / "work.inc").write_text('[filter "up"]\nsmudge = tr a-z A-Z\nclean = tr A-Z a-z\n[our]\nkey = set\n')
    project.git("config", "--global", f"includeIf.gitdir:{project.root}/.path", str(home / "work.inc"))
    project.commit("filter", {".gitattributes": "*.up filter=up\n", "near/a.up": "LOUD\n", "far/b": ""})
    project.git("sparse-checkout", "set", "near")
    check = "grep LOUD near/a.up && git config our.key && git sparse-checkout list | grep near && test ! -e far"
    project.git("config", "agentpack.verify", check)
    project.write({"notes.txt": ""})
    assert said(project) == (True, "")


def test_a_killed_check_leaves_no_checkout(project, push, tmp_path, eventually):
    project.git("config", "agentpack.verify", f": > {tmp_path}/checking; while :; do : > busy; sleep 0.01; done")
    head = project.commit("fix", FIXED)
    project.write({"notes.txt": ""})
    hook = ["python", "-m", "agentpack_git.hook_entry", "pre-push"]
    with subprocess.Popen(hook, cwd=project.root, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as running:
        running.stdin.write(f"HEAD {head} refs/heads/main {'0' * 40}\n".encode())
        running.stdin.close()
        eventually((tmp_path / "checking").exists)
        running.kill()
    eventually(lambda: not os.listdir(os.environ["TMPDIR"]))


def test_gc_removes_a_checkout_that_no_one_uses_any_more(project):
    repo = discover(project.root)
    abandoned = checkout.new_folder(repo, [])
    with checkout.temporary(repo, repo.head(), repo.head(), checkout.new_folder(repo, [])) as in_use:
        Path(abandoned, "tree").mkdir(parents=True)
        setup.gc(cwd=project.root)
        assert (abandoned.exists(), (in_use / "calc.py").exists()) == (False, True)
