"""`init` beside other hook owners, and the way back."""

import os
import shutil
import subprocess
import sys

import pytest

from agentpack_git.api import setup
from agentpack_git.git import hooks
from agentpack_git.git.repo import discover
from agentpack_git.install import wiring

VERSION = tuple(map(int, subprocess.check_output(["git", "version"], text=True).split()[2].split(".")[:2]))
by_script = pytest.mark.skipif(VERSION >= (2, 54), reason="this git has config hooks, so no script is touched")
by_config = pytest.mark.skipif(VERSION < (2, 54), reason="this git has no config hooks")
# What husky 9 runs for each hook, in short.
HUSKY = '#!/bin/sh\ns="$(dirname "$0")/../$(basename "$0")"\n[ ! -f "$s" ] || exec sh -e "$s" "$@"\n'
HOOKS = ("post-commit", "post-merge", "post-checkout", "post-rewrite", "pre-push")


@pytest.fixture(autouse=True)
def foreground(monkeypatch):
    monkeypatch.setenv("AGENTPACK_HOOKS", "wait")


def picture(folder):
    """Every path with its mode and bytes, but for the cache."""
    return {
        str(path.relative_to(folder)): (
            path.lstat().st_mode,
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in folder.rglob("*")
        if "agentpack" not in path.parts
    }


def learns(shop):
    shop.write(shop.touch("README.md"))
    shop.git("commit", "-qm", f"Work\n\nLesson: Rule {len(shop.read('README.md'))}.", "README.md")
    return len(shop.notes("lessons")) == 1


def own_scripts(shop):
    shop.script(".git/hooks/post-commit", b"#!/bin/sh\n# caf\xe9\necho $0 >>../ran\nexit 0")
    shop.script(".git/hooks/pre-push", "#!/usr/bin/env bash\nset -euo pipefail\ncat >../pushed\n")
    shop.write(
        {".git/hooks/helper.py": "WORD = 'merged'\n", ".git/hooks/post-rewrite": "#!/bin/sh\necho off >>../ran\n"}
    )
    shop.script(".git/hooks/post-merge", f"#!{sys.executable} -B\nimport helper\nprint(helper.WORD)\n")
    shop.script("tools/hook", "#!/bin/sh\necho $(basename $0) >>../ran\n")
    (shop.root / ".git/hooks/post-checkout").symlink_to("../../tools/hook")


def tracked_folder(shop):
    shop.script(".githooks/post-commit", "#!/bin/sh\necho theirs >>../ran\n")
    shop.commit("Hooks")
    shop.git("config", "core.hooksPath", ".githooks")


def shared_folder(shop):
    shop.git("config", "core.hooksPath", str(shop.root.parent / "shared/hooks"))


def husky(shop):
    for hook in HOOKS:
        shop.script(f".husky/_/{hook}", HUSKY)
    shop.commit("Hooks", {".husky/_/.gitignore": "*", ".husky/pre-push": "echo theirs\n"})
    shop.git("config", "core.hooksPath", ".husky/_")


def lefthook(shop):
    shop.script(".git/hooks/post-commit", '#!/bin/sh\ncall_lefthook() { :; }\ncall_lefthook run "post-commit"\n')


def no_folder(shop):
    shutil.rmtree(shop.root / ".git/hooks")


@pytest.mark.parametrize("by_first_release", [False, True])
def test_a_shared_folder_keeps_our_lines_until_its_last_repository_leaves(shop, tmp_path, by_first_release):
    other = shop.clone(tmp_path / "other")
    shop.script("../shared/hooks/pre-push", "#!/bin/sh\necho theirs\n")
    before = picture(tmp_path / "shared")
    for repository in (shop, other):
        shared_folder(repository)
        setup.init(yes=True, cwd=repository.root)
        if by_first_release:
            (tmp_path / "shared/hooks/agentpack-repositories").unlink(missing_ok=True)
    called = wiring.uncalled(discover(other.root))
    setup.uninstall(yes=True, cwd=shop.root)
    assert wiring.uncalled(discover(other.root)) == called
    setup.uninstall(yes=True, cwd=other.root)
    assert (picture(tmp_path / "shared") == before) != (by_first_release and not hooks.has_config_hooks())


@pytest.mark.parametrize("owner", [own_scripts, tracked_folder, shared_folder, husky, lefthook, no_folder])
def test_init_twice_changes_nothing_and_uninstall_restores_every_byte(shop, tmp_path, owner):
    owner(shop)
    before = picture(tmp_path)
    assert setup.init(yes=True, dry_run=True, cwd=shop.root).steps and picture(tmp_path) == before
    setup.init(yes=True, cwd=shop.root)
    installed = picture(tmp_path)
    assert shop.hooks_work()
    assert setup.init(yes=True, cwd=shop.root).steps == () and picture(tmp_path) == installed
    assert setup.uninstall(dry_run=True, cwd=shop.root).steps and picture(tmp_path) == installed
    setup.uninstall(cwd=shop.root)
    assert picture(tmp_path) == before and not (shop.root / ".git/agentpack").exists()


def test_existing_hooks_keep_their_name_input_and_verdict(shop, tmp_path):
    own_scripts(shop)
    setup.init(cwd=shop.root)
    origin = shop.clone(tmp_path / "origin.git", "--bare").root
    shop.git("switch", "-qc", "topic")
    assert learns(shop)
    shop.git("commit", "-q", "--amend", "-m", "Reworded")
    ran = [os.path.basename(line) for line in (tmp_path / "ran").read_text().split()]
    assert ran == ["post-checkout", "post-commit", "post-commit"]
    shop.git("switch", "-q", "main")
    assert "merged" in shop.call("git", "merge", "topic").stderr
    shop.git("push", "-q", origin, "main")
    assert (tmp_path / "pushed").read_text().startswith(f"refs/heads/main {shop.git('rev-parse', 'HEAD')} ")
    shop.write({".git/hooks/pre-push": shop.read(".git/hooks/pre-push") + "exit 1\n"})
    shop.git("push", "-q", origin, "topic", status=1)
    setup.uninstall(cwd=shop.root)
    assert shop.read(".git/hooks/pre-push") == "#!/usr/bin/env bash\nset -euo pipefail\ncat >../pushed\nexit 1\n"


@by_script
@pytest.mark.parametrize("owner", [tracked_folder, shared_folder, husky])
def test_shared_files_need_consent(shop, tmp_path, owner):
    owner(shop)
    said = shop.run("init").stdout
    assert "agentpack-hooks/post-commit" in said and not learns(shop)
    assert shop.git("status", "--porcelain") == "" and not (tmp_path / "shared").exists()
    setup.init(yes=True, cwd=shop.root)
    assert learns(shop)


@by_script
def test_the_printed_line_works(shop):
    tracked_folder(shop)
    line = setup.init(cwd=shop.root).manual[0].partition("\n")[2]
    shop.write({".githooks/post-commit": f"{shop.read('.githooks/post-commit')}{line}\n"})
    assert learns(shop) and "post-commit" not in wiring.uncalled(discover(shop.root))


@by_script
def test_a_script_that_another_tool_renamed_is_still_taken_out(shop):
    setup.init(cwd=shop.root)
    hooks = shop.root / ".git/hooks"
    (hooks / "pre-push").rename(hooks / "pre-push.legacy")
    shop.script(".git/hooks/pre-push", "#!/bin/sh\n# File generated by pre-commit: https://pre-commit.com\n")
    assert setup.init(cwd=shop.root).steps == ()
    setup.uninstall(cwd=shop.root)
    assert [path.name for path in hooks.iterdir() if path.suffix != ".sample"] == ["pre-push"]


@by_config
def test_config_hooks_need_no_one_elses_files(shop):
    husky(shop)
    report = setup.init(cwd=shop.root)
    assert report.changes == report.manual == () and learns(shop)


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
@pytest.mark.parametrize("lfs_first", [True, False])
def test_git_lfs_still_uploads(shop, tmp_path, lfs_first):
    origin = shop.clone(tmp_path / "origin.git", "--bare").root
    shop.git("remote", "add", "origin", origin.as_uri())
    shop.git("lfs", "install", "--local", *([] if lfs_first else ["--skip-repo"]))
    setup.init(cwd=shop.root)
    shop.commit("Data", {".gitattributes": "*.bin filter=lfs -text\n", "a.bin": "payload"})
    shop.git("push", "-q", "origin", "main")
    assert any(path.is_file() for path in (origin / "lfs/objects").rglob("*")) and learns(shop)


def test_hooks_survive_a_move_and_the_loss_of_the_cache_and_notes_go_only_on_purge(shop, tmp_path):
    setup.init(cwd=shop.root)
    shutil.rmtree(shop.root / ".git/agentpack")
    shop.root = shop.root.rename(tmp_path / "moved 'shop'")
    assert learns(shop)
    shop.run("uninstall")
    assert shop.notes("lessons") and not learns(shop)
    shop.run("uninstall", "--purge")
    assert shop.git("for-each-ref", "refs/notes") == "" and not list(shop.root.rglob("*agentpack*"))
