"""A summary may be shorter than its log, but never more reassuring, and never false."""

import json
import re

import pytest

PASSING = "".join(f"t.py::test_{n} PASSED [ 50%]\n" for n in range(40)) + "=== 40 passed in 0.12s ===\n"
FILES = [f"src/widget_{n}.js" for n in range(1, 46)]


def each(template, items=FILES):
    return "".join(template.format(item) + "\n" for item in items)


REJECTIONS = {
    "prettier": each("[warn] {}") + "[warn] Code style issues found in 45 files. Run Prettier with --write to fix.\n",
    "black": each("would reformat {}") + "\nOh no! 💥 💔 💥\n45 files would be reformatted.\n",
    "ruff": each("Would reformat: {}"),
    "isort": each("ERROR: {} Imports are incorrectly sorted and/or formatted."),
    "rustfmt": each("Diff in {}:1:\n-fn f( ){{}}\n+fn f() {{}}"),
    "clang-format": each("{}:3:5: warning: code should be clang-formatted [-Wclang-format-violations]"),
    "names alone": each("{}"),
    "an unknown tool": each("warning: {} lacks its header"),
}


@pytest.mark.parametrize("tool", REJECTIONS)
def test_a_failing_check_after_passing_tests_names_every_file(tool, summarise):
    summary = summarise(PASSING + REJECTIONS[tool])
    assert summary.verdict != "passed"
    assert "40 passed, but see below" in summary.text
    assert [name for name in FILES if name not in summary.text] == []


@pytest.mark.parametrize("tool", REJECTIONS)
def test_a_failing_check_shows_its_status_and_every_file(tool, summarise):
    summary = summarise(REJECTIONS[tool], status=1)
    assert (summary.verdict, "exit 1" in summary.text) == ("failed", True)
    assert [name for name in FILES if name not in summary.text] == []


def test_text_outside_a_run_is_shown_and_only_a_complaint_spoils_the_verdict(summarise):
    content = summarise(f"linking the docs\n{PASSING}found 0 vulnerabilities\nDone in 3s.\n")
    assert content.verdict == "passed"
    assert "linking the docs" in content.text and "0 vulnerabilities" in content.text
    complaint = summarise(f"{PASSING}Bundle is 412 kB, over the limit of 300 kB\n")
    assert (complaint.verdict, "412 kB" in complaint.text) == ("unknown", True)


def test_a_diff_after_passing_tests_spoils_the_verdict(summarise):
    assert summarise(f"{PASSING}--- a.py\n+++ a.py\n@@ -1 +1 @@\n-x=1\n+x = 1\n").verdict == "unknown"


def test_a_short_table_of_an_unknown_tool_is_kept_whole(summarise):
    table = each("size {0}: {0}7 requests a second", range(40))
    assert summarise(table).text == table


@pytest.mark.parametrize("budget", [None, 20])
@pytest.mark.parametrize(
    ("kind", "output"),
    [
        ("listing", each("./{}") * 9 + "find: './private': Permission denied\n"),
        ("search", each("{}:3:found") * 9 + "grep: gone: No such file or directory\n"),
        ("diff", "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1,300 +0,0 @@\n" + "-old line\n" * 300),
    ],
)
def test_a_status_always_shows(kind, output, budget, summarise):
    summary = summarise(output, max_tokens=budget, status=1)
    assert (summary.kind, summary.verdict, summary.text[:15]) == (kind, "failed", "FAILED (exit 1)")


@pytest.mark.parametrize("entry", ["d{0}/f.py:3:found", "diff --git a/f{0} b/f{0}\nnew file mode 100644"])
def test_many_files_do_not_crowd_out_a_failure_after_them(entry, summarise):
    text = summarise(each(entry, range(900)) + "fatal: out of disk\n", max_tokens=300).text
    assert "fatal: out of disk" in text and "files" in text.rpartition("not shown")[2]


@pytest.mark.parametrize("name", ["turbo", "nx", "nx_stream", "pnpm", "concurrently", "npm_workspaces"])
def test_each_package_keeps_its_totals_and_its_failures(name, log, summarise):
    summary = summarise(log(name))
    packages = re.findall(r"\[\S*?(\w+)\] (\d+ \w+)", summary.text.split("\n")[0])
    assert sorted(packages) == [("api", "1 failed"), ("util", "12 passed"), ("web", "1 failed")]
    assert sorted(re.findall(r"\nFAIL \[\S*?(\w+)\] .*formats price", summary.text)) == ["api", "web"]
    assert len(summary.failures) == 2


def test_a_frame_starts_from_its_packages_folder(log, summarise):
    assert set(summarise(log("pnpm")).frames) == {("packages/api/index.test.js", 2), ("packages/web/index.test.js", 2)}


@pytest.mark.parametrize("label", ["{}-1  | ", "{:8}| ", "[{}] ", "@shop/{}: ", "{}:test: ", "apps/{} test: "])
def test_streams_that_alternate_line_by_line_read_as_they_do_alone(label, log, summarise):
    streams = {"api": log("pytest_tb_short").split("\n"), "web": log("jest").split("\n")}
    turns = sorted((at, name) for name, lines in streams.items() for at in range(len(lines)))
    summary = summarise("\n".join(label.format(name) + streams[name][at] for at, name in turns))
    alone = [(name, failure) for name, lines in streams.items() for failure in summarise("\n".join(lines)).failures]
    assert sorted(re.match(r"\[\S*(api|web)\S*\] (.*)", each).groups() for each in summary.failures) == sorted(alone)


def test_another_services_line_is_not_the_exception(summarise):
    trace = ("Traceback (most recent call last):", '  File "/app/jobs.py", line 9, in go', "    f()", "KeyError: 'to'")
    log = each("web-1 | GET /{}") + each("worker-1 | {}\ndb-1     | LOG:  vacuum", trace)
    assert summarise(log).text.startswith("[worker-1] KeyError: 'to'\n  at /app/jobs.py, line 9\n")


def test_times_after_the_labels_are_dropped(log, summarise):
    stamped = each("api-1  | 2025-03-09T10:00:00.123456789Z {}", log("pytest").splitlines())
    assert summarise(stamped).text == summarise(log("pytest")).text


def test_a_package_that_was_stopped_is_not_covered_by_another_that_passed(summarise):
    log = each("@a/x:test: {}", PASSING.splitlines()) + each("@a/y:test: {}", PASSING.splitlines()[:-1])
    assert summarise(log).text.startswith("INCOMPLETE pytest: [@a/x] 40 passed; [@a/y] no totals")


def test_equal_totals_are_counted(summarise):
    assert summarise(PASSING * 3).text.startswith("pytest: 40 passed (3 runs)\n")


RESULTS = {
    "go_bench": (r"pkg: example.test/shop/tax\nBenchmarkF/1-2 100 [\d.]+ ns/op",),
    "go_cover": ("shop/cart coverage: 66.7%", "shop/tax coverage: 66.7%"),
    "pytest_measured": ("shop/ship.py 6 3 50% 4-6", "TOTAL 18 7 61%", r"0.30s call tests/test_a.py::test_slow"),
    "pytest_benchmark": (r"Name \(time in", r"test_sort [\d.]+"),
    "jest_coverage": (r"All files \| 75 \| 50", r"l2.js \| 75"),
}


@pytest.mark.parametrize("name", RESULTS)
def test_what_a_passing_run_measured_is_kept(name, log, summarise):
    summary = summarise(log(name))
    assert (summary.verdict, summary.tokens < summary.raw_tokens / 2) == ("passed", True)
    assert [fact for fact in RESULTS[name] if not re.search(fact, summary.text)] == []


def test_a_plugins_report_is_kept(summarise):
    report = f"{' Hypothesis Statistics ':=^80}\n  - 100 passing examples\n"
    assert "100 passing examples" in summarise(PASSING.replace("=== 40", f"{report}=== 40")).text


def test_what_a_plan_destroys_is_the_last_thing_to_go(log, summarise):
    text = summarise(log("terraform")).text
    assert "ash will be updated in-place\n  ~ input.size = 1 -> 2\nterraform_data.birch" in text
    short = summarise(log("terraform"), max_tokens=85).text
    assert all(fact in short for fact in ("2 to destroy", "orders_db will be destroyed", "cache must be replaced"))
    assert "changed resources" in short


@pytest.mark.parametrize("name", ["playwright", "playwright_line"])
def test_a_flaky_test_is_no_failure_and_comes_after_them(name, log, summarise):
    summary = summarise(log(name))
    assert summary.text.startswith("FAILED playwright: 4 failed, 1 flaky, 1 skipped, 8 passed\nFAIL ")
    assert (len(summary.failures), "drawer" in "".join(summary.failures)) == (4, False)
    assert summary.text.count('Received: "12.00 EUR"') == 1
    assert re.search(r"\nflaky, passed on retry: .*opens the drawer.*Received: 0\n\[", summary.text)


@pytest.mark.parametrize(
    ("name", "failing"),
    [
        ("nextest", ["totals", "aborts", "hangs"]),
        ("playwright_json", ["totals"]),
        ("jest_retry", []),
        ("vitest_retry_json", []),
        ("ctest_retry", []),
    ],
)
def test_a_test_that_passes_on_a_retry_is_named_as_flaky(name, failing, log, summarise, noise):
    summary = summarise(noise(40) + log(name))
    assert summary.verdict == ("failed" if failing else "passed")
    assert [re.split(r"\W", name)[-1] for name in summary.failures] == failing
    assert re.search(r"\nflaky, passed on retry: .*connects: \w", summary.text), summary.text
    assert "\\u001b" not in summary.text


def test_surefires_flaky_test_is_no_failure_beside_a_real_one(summarise):
    attempt = "[ERROR] shop.CartTest.{} -- Time elapsed: 0.1 s <<< FAILURE!\njava.lang.AssertionError: no\n\n"
    flakes = "[WARNING] Flakes: \n[WARNING] shop.CartTest.connects\n[ERROR]   Run 1: CartTest.connects:9 no\n"
    totals = "[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0, Flakes: 1\n"
    summary = summarise(attempt.format("connects") + attempt.format("totals") + flakes + totals)
    assert summary.failures == ("shop.CartTest.totals",)


def test_diagnostics_that_a_build_repeats_are_counted_once(summarise):
    errors = "App.csproj : error NU1101: no package\n" + "".join(f"A.cs({n},1): error CS0103: no\n" for n in range(9))
    summary = summarise(f"{errors}\nBuild FAILED.\n\n{errors}    0 Warning(s)\n    10 Error(s)\n")
    assert summary.text.startswith("10 errors\n") and "Error(s)" not in summary.text


@pytest.mark.parametrize(
    ("record", "place"),
    [
        ({"file": "a.py", "line": 2, "column": 4, "message": "bad", "severity": "error"}, "a.py:2:4"),
        (
            [{"source": "a.css", "warnings": [{"line": 1, "column": 9, "severity": "error", "text": "bad"}]}],
            "a.css:1:9",
        ),
        ({"Issues": [{"Text": "bad", "Pos": {"Filename": "a.go", "Line": 3, "Column": 1}}]}, "a.go:3:1"),
        ({"file": "a.py", "line": 2, "message": "started", "level": "info"}, None),
    ],
)
def test_any_linters_json_is_read_but_not_a_loggers(record, place, summarise):
    for indent in (None, 2):
        assert summarise(json.dumps(record, indent=indent)).failures == ((place,) if place else ())


def pytest_failures(causes):
    blocks = (
        f"___ test_{n} ___\ntests/test_{n}.py:4: in test_{n}\n    f()\nshop/m{n}.py:1: in f\n    g()\nE   {cause}\n"
        for n, cause in enumerate(causes)
    )
    return f"=== FAILURES ===\n{''.join(blocks)}=== {len(causes)} failed in 1.00s ===\n"


@pytest.mark.parametrize("budget", [None, 1500, 120])
def test_one_cause_is_told_once_with_its_count_and_hides_no_other(budget, summarise):
    summary = summarise(
        pytest_failures(["NameError: name 'json' is not defined"] * 900 + ["OSError: full"]), "auto", budget
    )
    assert summary.tokens <= (budget or 1500)
    assert summary.text.count("NameError") == 1
    assert "is not defined [900 failures]" in summary.text and "OSError: full" in summary.text


def test_a_missing_module_is_one_cause_whoever_imports_it(summarise):
    suite = "FAIL {0}\n  ● Test suite failed to run\n\n    Cannot find module 'left-pad' from '{0}'\n"
    text = summarise(each(suite) + "Tests: 0 total\n").text
    assert (text.count("left-pad"), "[45 failures]" in text) == (1, True)


def test_the_default_cap_keeps_a_rare_cause_and_zero_lifts_it(summarise):
    log = pytest_failures([f"KeyError: 'sku-{n}'" for n in range(900)] + ["OSError: full"])
    capped = summarise(log)
    assert 2900 < capped.tokens <= 3000
    assert "OSError: full" in capped.text
    assert summarise(log, max_tokens=0).text.count("KeyError") == 900
