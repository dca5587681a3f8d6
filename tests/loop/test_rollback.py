"""A rollback gives back every byte, and touches nothing else."""

import json
import os
import shutil
import subprocess

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from agentpack_git.api import setup
from agentpack_git.errors import UsageError
from agentpack_git.git import diff, snapshot
from agentpack_git.git.repo import discover
from agentpack_git.git.snapshot import restore, tree_state
from agentpack_git.loop import journals, rollback, runner_edits
from agentpack_git.loop.rollback import RollbackError
from agentpack_git.store.records.loop import IterationRecord

from calls import clear_task
from sandbox import ODD_NAME

PATCH = ".agentpack/loop_rollback/iteration-1-before.patch"
NAMES = ["a", "a/b", "a/b/c", "calc.py", "d/e f", 'q"\n', ODD_NAME, "d/[*]", "-x"]
CONTENTS = [b"", b"one\ntwo\n", b"one\r\ntwo\r\n", b"mixed\r\nends\n", b"caf\xe9", b"\0\1\2binary", b"no end"]
EDITS = st.lists(
    st.tuples(
        st.sampled_from(["write", "write", "write", "delete", "link", "mode", "private", "folder", "stage", "intend"]),
        st.sampled_from(NAMES),
        st.sampled_from(CONTENTS),
    ),
    min_size=2,
    max_size=7,
)


def held_trees(project):
    return list(discover(project.root).common_dir.glob("agentpack/held/*/*"))


def edit(project, edits):
    for action, name, content in edits:
        path = project.root / name
        if action in ("stage", "intend"):
            project.git("--literal-pathspecs", "add", "-A" if action == "stage" else "-N", "--", name, status=None)
            continue
        for parent in reversed(path.relative_to(project.root).parents[:-1]):
            if (project.root / parent).is_symlink() or (project.root / parent).is_file():
                (project.root / parent).unlink()
        path.parent.mkdir(parents=True, exist_ok=True)
        if action in ("mode", "private"):
            if path.is_file() and not path.is_symlink():
                path.chmod(0o755 if action == "mode" else 0o600)
            continue
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
        if action == "write":
            path.write_bytes(content)
        elif action == "link":
            path.symlink_to("tests")
        elif action == "folder":
            path.mkdir()


@settings(max_examples=int(os.environ.get("LOOP_EXAMPLES", 25)), phases=[Phase.generate])
@given(committed=EDITS, mine=EDITS, runners=st.lists(EDITS, min_size=1, max_size=2), autocrlf=st.booleans())
def test_random_edits_round_trip(project, tmp_path_factory, committed, mine, runners, autocrlf):
    project = type(project)(shutil.copytree(project.root, tmp_path_factory.mktemp("copy") / "repo"))
    project.git("config", "core.autocrlf", str(autocrlf))
    edit(project, committed)
    project.commit("more")
    edit(project, mine)

    def state():
        staged = project.git("diff", "--cached", "--raw", "--no-renames", "--no-abbrev")
        return (
            project.files(),
            staged,
            project.git("ls-files"),
            project.git("diff-files", "--diff-filter=A", "--name-only"),
        )

    repo, start, steps = discover(project.root), state(), []
    for number, edits in enumerate(runners, 1):
        before = snapshot.take(repo)
        step = journals.Step(
            IterationRecord(number, 0, "failed", before.tree, ""), "loop", journals.keep_snapshot(repo, before)
        )
        edit(project, edits)
        steps.append(runner_edits.observe(repo, step, before, snapshot.take(repo, before))[0])
    end = state()

    rolled, _ = rollback.roll_back(repo, journals.Journal("id", "", "main", None, 0, 0, steps=tuple(steps)), 1)
    assert state() == start
    rollback.undo(repo, rolled)
    assert state() == end

    last, aside = steps[-1].record, {"GIT_INDEX_FILE": str(project.root / ".git/aside")}
    if data := diff.patch_between(repo, last.after, last.before, last.paths):
        aside |= repo.with_snapshots()
        project.git("read-tree", last.after, env=aside)
        project.git("apply", "--cached", stdin=data, env=aside)
        assert project.git("write-tree", env=aside) == last.before


def test_plain_git_apply_takes_an_iteration_back(project):
    project.commit("odd", {"logo.bin": b"\0\1", "latin.txt": b"caf\xe9\n", "dos.txt": b"a\r\nb\r\n", "to link": "x"})
    project.commit("a program", {"program": b"\0\1"})
    project.leave_work_in_progress()
    before = project.files()
    runner = """
        printf '\\0\\2' > logo.bin; printf 'th\\351\\n' >> latin.txt; printf 'a\\r\\nc\\r\\n' > dos.txt
        ln -sf calc.py 'to link'; rm notes.txt; : > 'an empty file'; echo more >> README.md
        mkdir d; echo new > d/new; chmod +x calc.py program
    """
    project.loop(runner, verify=["true"])
    project.git("apply", PATCH)
    assert project.files() == before


def test_a_lossy_filter_comes_back_exactly_and_its_plain_text_stays_out_of_git(project):
    project.git("config", "filter.hide.clean", "grep -v PRIVATE | tr a-z b-za")
    project.git("config", "filter.hide.smudge", "tr b-za a-z")
    project.commit("filter", {".gitattributes": "*.sec filter=hide\n*.txt text\n", "a.sec": "plaintext\nPRIVATE\n"})
    project.commit("ends", {"mixed.txt": b"a\r\nb\n"})
    before = project.everything()
    project.loop("echo other > a.sec; rm mixed.txt .gitattributes", verify=["true"])
    assert "plaintext" not in project.git("cat-file", "--batch-all-objects", "--batch")
    project.roll_back()
    assert project.everything()[:2] == before[:2]


def test_changed_ignore_rules_neither_delete_nor_hide(project):
    project.commit("ignore", {".gitignore": ".env\nbuild/\n"})
    project.leave_work_in_progress()
    project.write({"build/out.o": "object"})
    before = project.everything()
    result = project.loop("echo notes.txt > .gitignore; echo spoilt > notes.txt; git add -A", verify=["true"])
    assert result.record.paths == (".gitignore", "notes.txt")
    assert b"TOKEN" not in (project.root / PATCH).read_bytes()
    project.roll_back()
    assert project.everything() == before


def test_what_a_runner_makes_and_then_ignores_is_its_work_too(project):
    before = project.files()
    runner = "echo made/ >> .gitignore; mkdir made; echo > made/a.py; echo > made/.env"
    assert project.loop(runner, verify=["true"]).record.paths == (".gitignore", "made/a.py")
    project.roll_back()
    assert project.files().keys() - before.keys() == {"made", "made/.env"}


TOO_LARGE_TO_COPY = "the only copy" * 100_000
MOVES = {
    "with its folder": ("mv app core", ()),
    "by itself, and staged": ("mv app/local.db data.db; git add -A", ()),
    "over a tracked file": ("mv app/local.db README.md", ()),
    "an ignored folder": ("mv cache store", ()),
    "twice": ('if [ "$AGENTPACK_ITERATION" = 1 ]; then mv app core; else mv core kernel; fi', ()),
    "out of an ignored folder": ("mv cache/rows rows", ("rows",)),
    "copied, then deleted": ("cp -R app core; rm -r app/local.db app/m.py", ("core/local.db",)),
    "and edited": ("mv app/local.db data.db; echo more >> data.db", ("data.db",)),
}


def test_a_new_file_with_the_inode_of_a_deleted_one_is_rolled_back(project):
    project.commit("app", {".gitignore": "*.log\n"})
    project.write({"old.log": "x"})
    project.loop("rm old.log; for n in 1 2 3; do echo made by the runner > made$n.py; done", verify=["true"])
    result = project.roll_back()
    assert (result.kept, result.deleted) == ((), ("made1.py", "made2.py", "made3.py"))


@pytest.mark.parametrize("how", MOVES)
def test_an_ignored_file_that_the_runner_moved_goes_back_or_stays(project, how):
    runner, kept = MOVES[how]
    project.commit("app", {".gitignore": ".env\n/app/local.db\n/cache/\n", "app/m.py": "x = 1\n"})
    project.write({"app/local.db": TOO_LARGE_TO_COPY, "cache/rows": "of these too"})
    project.write({} if kept else {"app/.env": "ignored wherever it goes"})
    before = project.files()
    project.loop(f"{runner}; echo made by the runner > made.py", verify=["false"], max_iterations=1 + (how == "twice"))
    after = project.files()
    assert project.roll_back(1).kept == kept
    if kept:
        assert project.files()[kept[0]] == after[kept[0]]
        assert "made.py" not in project.files()
    else:
        assert project.files() == before
    project.roll_back(undo=True)
    assert project.files() == after


@pytest.fixture
def library(project, tmp_path):
    type(project).init(tmp_path / "lib").commit("start", {"value": "wrong", "other": "committed"})
    project.git("submodule", "-q", "add", tmp_path / "lib", "lib")
    project.commit("use it")
    return type(project)(project.root / "lib")


def test_edits_inside_a_submodule_are_checked_and_rolled_back(project, library):
    library.write({"other": "mine", "notes": "mine too"})
    before = project.files(), library.everything()
    runner = "cd lib; echo right > value; rm notes; mkdir new; echo x > new/x; git add -A; git gc -q --prune=now"
    result = project.loop(runner, verify=["grep -q right lib/value"])
    assert (result.ok, result.record.paths) == (True, ("lib/new/x", "lib/notes", "lib/value"))
    after = project.files(), library.everything()
    project.roll_back()
    assert (project.files(), library.everything()) == before
    assert project.blockers() == ["verification_failed"]
    project.roll_back(undo=True)
    assert (project.files(), library.everything()) == after
    clear_task(cwd=project.root)
    setup.gc(days=0, cwd=project.root)
    assert held_trees(library) == []


def test_a_rollback_says_what_it_cannot_do_to_a_submodule(project, library):
    project.loop("cd lib; echo right > value; git commit -qam fix", verify=["true"])
    with pytest.raises(RollbackError, match="HEAD has moved in lib/"):
        project.roll_back()
    assert project.roll_back(force=True).restored == ("lib/value",)
    project.loop("rm -rf lib", verify=["true"])
    assert "cannot restore, as no snapshot holds it: lib/" in project.run("loop-rollback").stdout


def test_later_work_elsewhere_stays_and_later_work_on_the_same_path_is_refused(project):
    project.loop(f"{project.fix}; echo new > made.py")
    project.write({"README.md": "later\n", "made.py": "edited by hand\n"})
    later = project.everything()
    with pytest.raises(RollbackError, match=r"made\.py"):
        project.roll_back()
    assert project.roll_back(force=True, dry_run=True).deleted == ("made.py",)
    assert project.everything() == later
    project.roll_back(force=True)
    assert project.git("status", "--porcelain") == " M README.md"
    project.write({"calc.py": "newer still\n"})
    with pytest.raises(RollbackError, match=r"calc\.py"):
        project.roll_back(undo=True)
    overwritten = project.roll_back(undo=True, force=True).snapshot
    assert project.everything() == later
    assert project.git("show", f"{overwritten}:calc.py", env=discover(project.root).with_snapshots()) == "newer still"


def test_an_edit_between_two_iterations_is_not_lost(project):
    project.loop(project.attempt, max_iterations=1)
    project.write({"calc.py": "by hand\n"})
    project.loop(project.attempt, max_iterations=1)
    with pytest.raises(RollbackError, match=r"calc\.py"):
        project.roll_back(1)
    with pytest.raises(UsageError):
        project.roll_back(3)
    assert project.roll_back().iterations == (2,)
    assert project.read("calc.py") == "by hand\n"


def test_staging_the_runners_work_is_no_obstacle_but_committing_it_is(project):
    before = project.everything()
    project.loop(f"{project.fix}; echo new > made.py")
    project.git("add", "-A")
    project.roll_back()
    assert project.everything() == before
    project.roll_back(undo=True)
    head = project.commit("take it")
    with pytest.raises(RollbackError, match="HEAD"):
        project.roll_back()
    project.roll_back(force=True)
    assert (project.files(), project.git("rev-parse", "HEAD")) == (before[0], head)


def test_nothing_is_written_through_a_link_or_over_an_ignored_file(project, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/test_calc.py").write_text("not ours")
    before = project.everything()
    project.loop(f"rm -r tests calc.py; ln -s {tmp_path}/outside tests; mkdir calc.py", verify=["true"])
    project.write({"calc.py/.env": "ignored"})
    with pytest.raises(RollbackError, match=r"in the way: calc\.py/\.env"):
        project.roll_back(force=True)
    project.write({"calc.py/.env": None})
    project.roll_back()
    assert project.everything() == before
    assert (tmp_path / "outside/test_calc.py").read_text() == "not ours"


def test_a_rollback_that_was_cut_short_can_be_undone_or_run_again(project, monkeypatch):
    before = project.everything()
    project.loop(f"{project.fix}; echo more >> README.md")
    after, write = project.everything(), restore._write

    def fill_the_disk(repo, path, file):
        if path == "calc.py":
            raise OSError("No space left on device")
        write(repo, path, file)

    for undo, expected in ((True, after), (False, before)):
        with monkeypatch.context() as full, pytest.raises(OSError):
            full.setattr(restore, "_write", fill_the_disk)
            project.roll_back()
        project.roll_back(undo=undo)
        assert project.everything() == expected
    project.roll_back(undo=True)
    assert project.everything() == after


@pytest.mark.parametrize(
    "then", ["rm p", "rm p; mkdir p; echo x > p/x", "git rm -q --cached calc.py; git add -N calc.py; rm calc.py"]
)
def test_an_intent_to_add_comes_back_without_its_file(project, then):
    project.call("sh", "-ec", f"echo x > p; git add -N p; {then}")
    before = project.everything()
    project.loop(f"git add -u; {project.fix}")
    after = project.everything()
    project.roll_back()
    assert project.everything() == before
    project.roll_back(undo=True)
    assert project.everything() == after


def shell(script):
    return lambda project: project.call("sh", "-ec", script) and project


def linked(project):
    project.git("worktree", "add", "-q", "../linked")
    return type(project)(project.root.parent / "linked")


def cloned(*flags):
    def clone(project):
        project.git("config", "uploadpack.allowFilter", "true")
        project.commit("more", {"far/away.txt": "outside the cone"})
        if project.call("git", "clone", "-q", *flags, project.root.as_uri(), "../clone", status=None).returncode:
            pytest.skip("this git cannot make such a clone")
        return type(project)(project.root.parent / "clone")

    return clone


def lfs(project):
    if subprocess.run(["git", "lfs", "version"], capture_output=True).returncode:
        pytest.skip("git-lfs is not installed")
    project.git("lfs", "install", "--local", "--skip-repo")
    project.commit("lfs", {".gitattributes": "README.md filter=lfs -text\n", "README.md": "large\n" * 400_000})
    return project


AWKWARD = {
    "linked work tree": linked,
    "partial and sparse": cloned("--filter=blob:none", "--sparse"),
    "shallow": cloned("--depth=1"),
    "reftable": cloned("--ref-format=reftable"),
    "lfs": lfs,
    "sparse index": shell("git sparse-checkout set --sparse-index other"),
    "split index": shell("git update-index --split-index"),
    "unborn": shell("rm -rf .git; git init -q; git add calc.py"),
    "detached, with no user": shell("git checkout -q --detach; git config --global --remove-section user"),
    "unwatched": shell("git update-index --assume-unchanged README.md; git update-index --skip-worktree calc.py"),
    "nested": shell(
        "git init -q empty; git init -q ../sub; git -C ../sub commit -q --allow-empty -m s; git submodule -q add ../sub"
    ),
    "conflict": shell(
        "git switch -qc side; echo a > README.md; git commit -qam a; git switch -q main; echo b > README.md;"
        "git commit -qam b; ! git merge -q side"
    ),
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_repositories(project, kind):
    project = AWKWARD[kind](project)
    project.write({"notes.txt": "mine"})
    before = project.everything()
    result = project.loop(f"{project.fix}; echo spoilt > README.md; mkdir new; echo x > new/x; git add README.md || :")
    assert (result.stop_reason, result.record.paths) == ("ready_to_finish", ("README.md", "calc.py", "new/x"))
    project.roll_back()
    assert project.everything() == before
    assert "error" not in project.call("git", "fsck", "--no-dangling").stderr


def test_gc_keeps_live_and_recent_snapshots_and_prunes_the_rest(project):
    other = linked(project)
    other.loop(other.fix)
    project.loop(project.fix)
    project.git("worktree", "remove", "--force", "../linked")
    project.write({".git/agentpack/cache-0.sqlite": "of an earlier release"})
    assert setup.gc(days=0, cwd=project.root).snapshots == 2
    assert not (project.root / ".git/agentpack/cache-0.sqlite").exists()
    clear_task(cwd=project.root)
    assert project.json("gc")["snapshots"] == 0
    project.roll_back()
    assert setup.gc(days=0, dry_run=True, cwd=project.root).snapshots == 2

    project.write({".git/agentpack/loop/journals/later.json": '{"v": 99}'})
    assert setup.gc(days=0, cwd=project.root).snapshots == 0
    project.write({".git/agentpack/loop/journals/later.json": None})
    setup.gc(days=0, cwd=project.root)
    assert held_trees(project) == []
    with pytest.raises(RollbackError, match="no loop"):
        project.roll_back()


def reports(*files):
    return f"echo '{json.dumps({'status': 'changed', 'files_changed': files})}'"


def test_what_the_runner_did_not_report_is_left_alone_without_force(project, tmp_path):
    (tmp_path / "link").symlink_to(project.root)
    project.write({".env": "mine"})
    before = project.files()
    meanwhile = "echo mine >> README.md; echo mine > draft.txt; echo edited > .env"
    runner = f"{project.fix}; mv tests checks; {meanwhile}; {reports(f'{tmp_path}/link/calc.py', './checks/')}"
    project.loop(runner)
    assert project.roll_back().spared == (".env", "README.md", "draft.txt")
    assert project.git("status", "--porcelain") == " M README.md\n?? draft.txt"
    project.roll_back(undo=True)
    project.roll_back(force=True)
    assert project.files() == before


def test_a_rollback_says_why_it_takes_nothing_back(project):
    project.loop(f"{project.fix}; {reports()}")
    with pytest.raises(RollbackError, match=r"may be your own work: calc\.py"):
        project.roll_back()


def test_ignored_files_that_the_runner_overwrote_come_back(project):
    project.commit("ignore", {".gitignore": ".env\ndata/\n*.db\ndist/\n"})
    project.write(
        {".env": "mine", "data/a/keys": "mine", "busy.db": "one", "large.db": TOO_LARGE_TO_COPY, "dist/a": ""}
    )
    (project.root / ".env").chmod(0o600)
    before, written = project.files(), (project.root / ".env").stat().st_mtime_ns
    result = project.loop(f"{project.fix}; rm -r data; for file in .env *.db dist/a; do echo other > $file; done")
    assert [".env" in found.message for found in result.record.risk.findings if found.code == "ignored_changed"] == [
        True
    ]
    project.write({"busy.db": "written since"})
    after = project.files()
    rolled = project.roll_back()
    assert (rolled.spared, rolled.not_restored) == (("busy.db",), ("large.db",))
    assert project.files() == before | {path: after[path] for path in ("busy.db", "large.db", "dist/a")}
    assert (project.root / ".env").stat().st_mtime_ns == written
    project.roll_back(undo=True)
    assert project.files() == after


@pytest.mark.parametrize(
    "rename", ["git mv calc.py Calc.py", "mv calc.py Calc.py", "mv notes.txt NOTES.txt; mv tests Tests"]
)
def test_a_rename_that_changes_only_the_case_is_taken_back(project, rename):
    project.write({"notes.txt": "mine", "calc.py": "uncommitted", "tests/new.py": "mine", "tests/.env": ""})
    before = project.everything()
    project.loop(f"{rename}; echo more >> README.md", verify=["true"])
    after = project.everything()
    project.roll_back()
    assert project.everything() == before
    project.roll_back(undo=True)
    assert project.everything() == after


def every_object(project, *folder):
    return project.git(*folder, "cat-file", "--batch-all-objects", "--batch")


def test_no_git_command_publishes_a_snapshot_or_prunes_one(project):
    project.leave_work_in_progress()
    project.write({"keys.txt": "never committed"})
    before = project.everything()
    project.loop(f"git reset -q --hard; rm keys.txt; {project.fix}")
    project.git("clone", "-q", "--mirror", ".", "../mirror")
    assert "never committed" not in every_object(project) + every_object(project, "-C", "../mirror")
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")
    repo = discover(project.root)
    project.write({"passing.txt": "only looked at"})
    looked_at = tree_state.read(repo).tree
    project.write({"passing.txt": None})
    for file in repo.snapshot_objects.rglob("*"):
        os.utime(file, (0, 0))
    project.roll_back()
    assert project.everything() == before
    assert project.git("cat-file", "-e", looked_at, env=repo.with_snapshots(), status=1) == ""
    assert project.call("git", "fsck", "--no-dangling").stdout == ""


@pytest.mark.parametrize("is_first_loop", [True, False])
def test_a_snapshot_outlives_the_commit_that_it_was_made_on(project, is_first_loop):
    if not is_first_loop:
        project.loop(project.fix)
        project.roll_back()
    project.commit("to be rewritten", {"lib/old.txt": "only in this commit"})
    project.write({"staged.txt": "only staged"})
    project.git("add", "staged.txt")
    project.write({"staged.txt": "on disk", "keys.txt": "never committed"})
    before = project.files()
    project.loop(f"git rm -rqf lib staged.txt; rm keys.txt; {project.fix}")
    project.git("commit", "-qa", "--amend", "--allow-empty", "-m", "rewritten")
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")
    assert "only in this commit" not in every_object(project)
    project.roll_back(force=True)
    assert project.files() == before
    assert project.git("show", ":lib/old.txt", ":staged.txt") == "only in this commitonly staged"
    assert project.call("git", "fsck", "--no-dangling").stdout == ""


@pytest.mark.parametrize("first", ["push", "commit"])
def test_the_snapshots_that_refs_held_are_moved_out_of_the_way(project, push, monkeypatch, first):
    monkeypatch.setenv("AGENTPACK_HOOKS", "wait")
    project.run("init")
    project.write({"keys.txt": "never committed"})
    project.loop(f"rm keys.txt; {project.fix}")
    trees = [held.name for held in held_trees(project)]
    project.call("sh", "-c", "cd .git; mv agentpack/objects/?? .; cp -Rf ?? objects; rm -r ?? agentpack/held")
    for tree in trees:
        project.git("update-ref", f"refs/agentpack/main/{tree}", tree)
    if first == "push":
        assert "push again" in project.call("git", "push", "--mirror", "origin", status=1).stderr
    else:
        project.git("commit", "-q", "--allow-empty", "-m", "anything")
    project.git("push", "-q", "--no-verify", "--mirror", "origin")
    assert "never committed" not in every_object(project, "-C", "../remote")
    project.git("gc", "-q", "--prune=now")
    project.roll_back(force=True)
    assert project.read("keys.txt") == "never committed"
