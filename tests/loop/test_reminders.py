"""`finish` and the retry prompt mention what a change may have missed."""

REPORT = {"report.py": "from calc import total\n\nprint(total(1))\n"}
RENAMED = "def grand_total(x):\n    return round(x)\n"
LIKELY = "not touched, and likely to need a change: report.py: uses total, which is gone"


def test_finish_mentions_companions_and_tests_that_no_check_ran_without_blocking(project):
    project.commit("Report", {**REPORT, "tests/test_other.py": "def test_other(): ...\n"})
    project.write({"calc.py": RENAMED})
    said = project.run("finish", "--verify", "true").stdout
    assert LIKELY in said and said.endswith("Ready to commit.\n")
    assert "affected tests that no check ran: tests/test_calc.py" in said

    project.write({"report.py": "", "check.sh": ""})
    assert project.finish(verify=["sh check.sh"]).reminders == ()


def test_a_test_that_passed_under_run_needs_no_reminder(project):
    project.write({"calc.py": "def total(x):\n    return round(x)\n", "bin/pytest": ""})
    assert "pytest tests/test_calc.py" in project.finish(verify=["true"]).reminders[0]
    project.run("run", "--", "sh", "bin/pytest", "tests/test_calc.py")
    assert project.finish(verify=["true"]).reminders == ()


def test_the_retry_prompt_mentions_likely_companions(project):
    project.commit("Report", REPORT)
    project.loop("printf 'def grand_total(x):\\n    return x\\n' > calc.py", max_iterations=2)
    assert LIKELY in project.document("loop_runner_prompt.md")
