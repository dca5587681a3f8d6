"""Checks that change the code themselves, as a formatter or `ruff check --fix` does."""

import pytest

BROKEN = {"calc.py": "def total(x):\n    return  int(x)\n"}
RESTLESS = "echo '# checked' >> calc.py"


def test_a_fix_that_a_check_makes_does_not_pass_the_push(project, push):
    project.run("init")
    project.git("config", "agentpack.verify", f"{project.fix}; {project.check}")
    project.commit("still broken", BROKEN)
    refused = project.call("git", "push", "origin", "main", status=1).stderr
    assert "unverified" in refused
    assert "the checks changed calc.py" in refused
    assert push() == ["unverified"]
    project.git("checkout", "calc.py")
    assert push() == ["unverified"]
    project.commit("the check's fix")
    assert push() == []


def test_nor_does_one_inside_a_submodule(project, push, tmp_path):
    type(project).init(tmp_path / "lib").commit("start", {"value": "wrong"})
    project.git("submodule", "-q", "add", tmp_path / "lib", "lib")
    project.commit("use it")
    project.git("config", "agentpack.verify", "echo right > lib/value")
    assert push() == ["unverified"]


def test_what_no_commit_holds_may_be_rewritten(project, push):
    project.git("config", "agentpack.verify", "echo $$ | tee *.xml; for file in s*.py; do echo > $file; done")
    project.commit("docs", {"README.md": "more"})
    project.write({"report.xml": "old", "scratch.py": "unused"})
    assert push() == []
    assert project.finish().ok


def test_finish_vouches_for_the_tree_that_the_checks_left(project, push):
    project.git("config", "agentpack.verify", project.fix)
    project.write(BROKEN)
    project.git("add", "calc.py")
    result = project.finish()
    project.git("commit", "-qm", "as it was staged")
    assert push() == ["unverified"]
    project.commit("as it passed")
    tree = project.git("rev-parse", "HEAD^{tree}")
    assert (result.ok, result.tree, [check.tree for check in result.checks]) == (True, tree, [tree])


def test_a_check_that_passed_before_another_ones_edit_runs_again(project):
    assert project.finish(verify=["grep -q int calc.py"]).ok
    assert project.blockers(verify=["grep -q int calc.py", project.fix]) == ["verification_failed"]


def test_finish_reviews_what_the_checks_changed(project):
    assert project.blockers(verify=["rm -f tests/test_calc.py"]) == ["high_risk"]


@pytest.mark.parametrize("path", ["calc.py", "new.py"])
def test_the_loop_does_not_succeed_on_code_that_a_later_check_broke(project, path):
    checks = [f"grep -q good {path}", f"echo bad > {path}"]
    assert project.loop(f"echo good > {path}", verify=checks, max_iterations=1).stop_reason == "max_iterations_reached"


def test_a_check_that_fails_because_it_made_a_fix_costs_no_iteration(project, push):
    result = project.loop(project.attempt, verify=[f"grep -q round calc.py || {{ {project.fix}; exit 1; }}"])
    project.commit("fix")
    assert (result.ok, result.record.iterations) == (True, 1)
    assert [check.tree for check in result.record.checks] == [project.git("rev-parse", "HEAD^{tree}")]
    project.write({"README.md": "dirty, so no check could run in place"})
    assert push() == []


def test_a_check_that_never_stops_editing_proves_nothing(project):
    result = project.loop(project.fix, verify=[RESTLESS], acceptance=["the checks pass"])
    assert (result.stop_reason, result.criteria[0].proven) == ("missing_verification", False)
    assert "calc.py" in result.why
    assert project.blockers() == ["unverified", "loop_stopped"]
    assert project.finish(skip_checks=True).ok
