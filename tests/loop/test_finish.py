"""Finishing, trusting and pushing."""

import json

import pytest

from agentpack_git.errors import AgentpackError
from agentpack_git.git.repo import discover
from agentpack_git.loop import prepush
from agentpack_git.store.state import State

import calls

FIXED = {"calc.py": "def total(x):\n    return round(x)\n"}
GUT = "printf 'def test_total():\\n    pass\\n' > tests/test_calc.py"
NONE = "0" * 40


@pytest.fixture
def counted(project, tmp_path):
    """The project's check as a setting, and how often it has run."""
    tally = tmp_path / "tally"
    tally.touch()
    project.check = f"echo >> {tally}; {project.check}"
    project.git("config", "agentpack.verify", project.check)
    return lambda: len(tally.read_text())


def test_from_a_task_to_a_push_through_the_real_hooks(project, push, monkeypatch):
    monkeypatch.setenv("AGENTPACK_HOOKS", "wait")
    project.run("init", "--yes")
    result = project.loop(f"if grep -q found; then {project.fix}; echo > new.py; else {project.attempt}; fi")
    assert "git add`: new.py" in project.run("finish", "--summary", "rounds now").stdout
    assert "rounds now" in project.document("loop_handoff.md")
    project.git("commit", "-qam", "round")
    assert result.record.id in project.git("notes", "--ref=agentpack/loops", "show", "HEAD")
    assert "not all committed: new.py" in project.call("git", "push", "origin", "main").stderr
    project.commit("the forgotten file")
    project.git("tag", "-am", "one", "v1")
    project.git("push", "-q", "origin", "main", "main:other", "v1", "refs/notes/*")
    project.git("push", "-q", "origin", ":other")


def test_finish_reuses_evidence_for_the_same_tree_only(project, counted):
    project.write({"notes.txt": "from before the task"})
    project.loop(f"{project.fix}; echo > new.py", verify=[f"echo $$ > report.xml; {project.check}", project.check])
    runs, result = counted(), project.finish()
    assert (result.ok, result.new_files, counted()) == (True, ("new.py",), runs)
    project.write({"calc.py": "broken again\n"})
    assert set(project.blockers()) == {"verification_failed"}


def test_finish_without_a_loop(project):
    project.write(FIXED)
    refused = project.json("finish", status=1)
    assert (refused["ok"], refused["blockers"][0]["code"]) == (False, "verification_missing")
    assert project.blockers(verify=["false"]) == ["verification_failed"]
    assert project.finish(verify=[project.check]).ok
    assert project.finish(skip_checks=True).ok
    assert State(project.root).read_log("loop_events.jsonl")[-1]["overrides"] == ["--skip-checks"]


def test_a_bad_stop_blocks_until_it_is_verified_or_rolled_back(project):
    project.loop(project.attempt, max_iterations=1)
    assert project.blockers() == ["verification_failed", "loop_stopped"]
    assert project.blockers(skip_checks=True) == ["loop_stopped"]
    project.roll_back()
    assert project.blockers() == ["verification_failed"]
    project.roll_back(undo=True)
    calls.work("other words for the same work", cwd=project.root)
    assert "loop_stopped" in project.blockers()
    project.write(FIXED)
    assert project.finish().ok


def test_a_gutted_test_blocks_finish_and_push_until_it_is_allowed(project, push):
    project.leave_work_in_progress()
    result = project.loop(GUT, verify=["! grep -q assert tests/test_calc.py"])
    assert (result.ok, result.record.risk.level) == (True, "high")
    assert project.blockers() == project.blockers(skip_checks=True) == ["high_risk"]
    project.commit("gut")
    assert push() == project.blockers() == ["high_risk"]
    assert project.finish(allow_high_risk=True).ok
    assert "--allow-high-risk" in project.git("notes", "--ref=agentpack/loops", "show", "HEAD")
    assert push() == []
    project.commit("and more", {"tests/test_calc.py": None})
    assert push() == ["high_risk"]


def test_a_test_that_failed_and_now_passes_is_evidence(project):
    failure = "printf 'FAILED tests/test_calc.py::test_total - assert 1 == 2\\n1 failed in 0.01s\\n'; exit 1"
    runner = f'if [ "$AGENTPACK_ITERATION" = 2 ]; then {project.fix}; else {project.attempt}; fi'
    criteria = ["test_total passes", "test_total passes on Windows", "test_other passes"]
    result = project.loop(runner, verify=[f"grep -q round calc.py || {{ {failure}; }}"], acceptance=criteria)
    assert [criterion.proven for criterion in result.criteria] == [True, False, False]


def test_a_push_with_no_loop_and_no_check_passes_at_once(project, push):
    project.commit("delete", {"tests/test_calc.py": None})
    assert push() == []
    assert not (project.root / ".git/agentpack").exists()


def test_a_push_reuses_evidence_for_the_same_files_with_or_without_a_checks_report(project, push, counted):
    project.git("config", "--add", "agentpack.verify", "echo $$ > report.xml")
    project.loop(project.fix, verify=[])
    runs = counted()
    project.git("commit", "-qam", "fix")
    assert push() == []
    project.commit("the report too")
    project.write({"README.md": "uncommitted"})
    assert (push(), counted()) == ([], runs)


def test_a_push_runs_the_checks_once(project, push, counted):
    project.commit("still broken", {"README.md": "more"})
    assert push() == ["verification_failed"]
    project.commit("fix", FIXED)
    project.write({"scratch.py": "unused", "notes.txt": "unused"})
    assert (push(), push(), counted()) == ([], [], 2)


def test_an_uncommitted_fix_never_makes_a_push_pass(project, push):
    project.commit("still broken", {"README.md": "more"})
    project.loop(project.fix)
    assert project.finish().ok
    assert push() == ["verification_failed"]
    project.git("update-index", "--assume-unchanged", "calc.py")
    assert push() == ["verification_failed"]


def test_nor_does_an_untracked_file_that_the_commit_uses(project, push):
    project.git("config", "agentpack.verify", "python -B calc.py")
    project.commit("forgets a file", {"calc.py": "import helper\n"})
    project.write({"helper.py": ""})
    assert project.finish().new_files == ("helper.py",)
    assert push() == ["verification_failed"]
    project.commit("adds it")
    assert push() == []


@pytest.mark.parametrize("rules", [".gitignore", ".git/info/exclude"])
def test_nor_does_a_file_that_the_runner_hid_or_settings_that_it_broke(project, push, rules):
    project.loop(f"{project.attempt}; echo > helper.py; echo helper.py >> {rules}", verify=["test -e helper.py"])
    assert project.finish().ok
    project.commit("all that Git sees")
    assert push() == ["verification_failed"]
    head = project.commit("broken settings", {"agentpack.yml": "verify: ["})
    assert not prepush.check(discover(project.root), f"HEAD {head} refs/heads/main {NONE}\n").ok


def test_other_tips_tags_and_the_setting(project, push, counted):
    project.git("tag", "published")
    project.git("branch", "same")
    project.git("switch", "-qc", "side")
    project.commit("fix", FIXED)
    project.git("switch", "-q", "main")
    assert push("refs/tags/published") == push("refs/heads/same") == []
    assert (counted(), push("refs/heads/side"), counted()) == (0, [], 1)
    project.commit("still broken", {"README.md": "more"})
    for setting in ("warn", "off"):
        project.git("config", "agentpack.finish.prePush", setting)
        assert push() == []
    assert counted() == 2


def test_a_loop_stops_counting_once_its_work_is_published(project, push):
    project.loop(project.fix)
    project.finish()
    project.commit("fix")
    project.run("task", "clear")
    project.commit("break", {"calc.py": "broken\n"})
    assert push() == ["verification_failed"]
    project.git("push", "-q", "origin", "HEAD~:refs/heads/main")
    assert push() == []


def test_checks_run_without_the_hooks_variables(project, push, monkeypatch):
    project.git("config", "agentpack.verify", 'test -z "$GIT_DIR$GIT_INDEX_FILE"')
    project.commit("fix", FIXED)
    monkeypatch.setenv("GIT_DIR", str(project.root / ".git"))
    assert push() == []


def test_committed_commands_run_only_once_trusted(project, push, tmp_path):
    ran = tmp_path / "ran"

    def settings(word):
        command = f"echo {word} >> {ran}"
        return {"agentpack.yml": json.dumps({"verify": [command], "loop": {"runner": f"{command}; {project.fix}"}})}

    project.commit("settings", settings("one"))
    update = f"HEAD {project.git('rev-parse', 'HEAD')} refs/heads/main {NONE}\n"
    verdict = prepush.check(discover(project.root), update)
    assert verdict.ok
    assert "git agentpack trust" in verdict.lines[0]
    with pytest.raises(AgentpackError, match="not trusted"):
        project.loop(verify=[])
    assert project.blockers() == ["verification_missing"]
    assert not ran.exists()

    assert "trusted: verify: echo one" in project.run("trust").stdout
    assert project.loop(verify=[]).ok
    project.commit("other settings", settings("two"))
    assert push() == [
        "verification_missing",
    ]
    assert "two" not in ran.read_text()
    assert [command.trusted for command in calls.trust(dry_run=True, cwd=project.root)] == [False, False]
    calls.trust(revoke=True, cwd=project.root)
    assert "trusted" not in project.read(".git/config")


def test_a_fix_that_the_commit_forgot_is_missed_at_the_push_though_the_task_has_ended(project, push):
    project.loop(project.fix)
    assert project.finish().ok
    project.write({"README.md": "more"})
    project.git("commit", "-qm", "another file", "README.md")
    project.run("task", "clear")
    assert push() == ["verification_failed"]
    project.git("checkout", "calc.py")
    assert push() == []


def test_a_typo_in_another_setting_does_not_skip_the_checks_at_a_push(project, push, counted):
    project.git("config", "agentpack.context.maxTokens", "abc")
    project.commit("still broken", {"README.md": "more"})
    assert push() == ["verification_failed"]


def test_an_override_after_the_commit_reaches_the_loops_note(project, monkeypatch):
    monkeypatch.setenv("AGENTPACK_HOOKS", "wait")
    project.run("init")
    project.loop(f"{project.fix}; {GUT}")
    project.commit("fix")
    assert project.finish(allow_high_risk=True).ok
    assert [run["overrides"] for run in project.json("show")["loops"]] == [["--allow-high-risk"]]


@pytest.mark.parametrize(
    ("runner", "ending"), [("true", "task clear`"), ("echo x >> calc.py; git commit -qam x", "--force`")]
)
def test_a_stopped_loops_hint_names_only_a_way_out_that_works(project, runner, ending):
    project.loop(runner)
    (hint,) = [blocker.hint for blocker in project.finish().blockers if blocker.code == "loop_stopped"]
    assert hint.endswith(ending)


def test_a_retired_lesson_is_not_reported_as_learned(project):
    project.commit("fix\n\nLesson: totals are rounded", FIXED)
    assert project.finish(verify=["true"]).lessons == ("totals are rounded",)
    project.run("learn", "feedback", "not-helpful")
    assert project.finish(verify=["true"]).lessons == ()
    assert project.run("learn", "feedback", "helpful").stdout.startswith("Marked as helpful")


@pytest.mark.parametrize("sink", ["> loop.log", "| tee loop.log", "| cat | tee -a loop.log"])
def test_the_loops_own_log_is_not_the_runners_work(project, sink):
    runner = "until grep -q run: loop.log; do sleep 0.01; done"
    work = f"until test -e loop.log; do sleep 0.01; done; git agentpack work x --run --runner '{runner}' --verify false"
    project.call("sh", "-c", f"({work} 2>&1) {sink}", status=None)
    assert "no_diff_change after 1 iteration" in project.read("loop.log")


def test_a_file_that_a_check_made_is_checked_again_once_it_is_edited(project, push):
    project.git("config", "agentpack.verify", "test -e golden.txt || echo right > golden.txt; grep right golden.txt")
    assert project.finish().ok
    project.commit("edit what is expected", {"golden.txt": "wrong"})
    assert push() == project.blockers() == ["verification_failed"]


def test_a_fix_inside_a_submodule_has_to_be_committed_too(project, push, tmp_path):
    type(project).init(tmp_path / "lib").commit("start", {"value": "wrong"})
    project.git("submodule", "-q", "add", tmp_path / "lib", "lib")
    project.commit("use it")
    project.git("config", "agentpack.verify", "grep right lib/value")
    project.loop("sleep 0.05; echo right > lib/value", verify=[])  # A file's time may lag the clock by a tick.
    assert project.finish().ok
    assert push() == ["verification_failed"]
    project.git("-C", "lib", "stash", "-q")
    assert push() == ["verification_failed"]


def test_notes_made_during_the_task_do_not_hold_a_push_up(project, push, counted):
    calls.work(project.task, cwd=project.root)
    project.call("sh", "-c", f"sleep 0.05; {project.fix}; echo later > todo.txt")
    assert project.finish().new_files == ("todo.txt",)
    project.git("commit", "-qam", "fix")
    assert push() == []


def test_a_commit_is_held_to_its_own_checks_whatever_the_work_tree_has(project, push):
    project.git("switch", "-qc", "side")
    project.commit("settings", {"agentpack.yml": "verify: ['false']"})
    calls.trust(cwd=project.root)
    project.write({"agentpack.yml": None})
    assert push("refs/heads/side") == ["verification_failed"]
    project.git("switch", "-qf", "main")
    assert push("refs/heads/side") == ["verification_failed"]


def test_broken_settings_stop_only_a_loops_work_and_only_while_pushes_are_checked(project, push):
    project.loop(project.fix)
    project.commit("fix", {"agentpack.yml": "verify: ["})
    assert push() == ["unverified"]
    project.git("config", "agentpack.finish.prePush", "warn")
    assert push() == []
    project.git("config", "--unset", "agentpack.finish.prePush")
    project.git("push", "-q", "origin", "main")
    project.run("task", "clear")
    project.commit("docs", {"README.md": "more"})
    assert push() == []


def test_a_check_that_runs_out_of_time_names_the_setting(project):
    project.git("config", "agentpack.loop.timeout", "1")
    assert "agentpack.loop.timeout" in project.finish(verify=["sleep 300"]).blockers[0].hint


def test_finish_names_what_it_checked_and_a_commit_would_not_take(project):
    project.write({"calc.py": "staged, and still broken\n", "staged.txt": ""})
    project.git("add", "-A")
    project.git("update-index", "--assume-unchanged", "README.md")
    project.write(FIXED | {"README.md": "more"})
    staged, hidden, *_ = project.finish(verify=[project.check]).reminders
    assert (staged.rpartition(": ")[2], hidden.rpartition(": ")[2]) == ("calc.py", "README.md")
