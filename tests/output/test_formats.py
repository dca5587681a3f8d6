"""Each tool's own output: what has to survive, and how many failures it holds."""

import json
import subprocess
import sys

import pytest

CITY = "TypeError: Cannot read properties of undefined (reading 'city')"
PYTEST = ("test_cart.py::test_total", "test_rate[a - b]", "test_rate[x::y z]", "TestLoad::test_chain", "test_uses_db")
CAUSES = ("KeyError: 'CHF'", "RuntimeError: bad cart file", "DID NOT RAISE", "database is down", "TypeError: second")
PLACES = ("tests/test_cart.py:13", "shop/__init__.py:4", "shop/__init__.py:9", "tests/test_cart.py:16")

# sample: kind, number of named failures, facts
SAMPLES = {
    "pytest": ("pytest", 13, (*PYTEST, *CAUSES, *PLACES, "11 failed, 13 passed", "JSONDecodeError", "shop.double")),
    "pytest_tb_short": ("pytest", 12, (*PYTEST, *CAUSES, *PLACES, "{'b': [1, 2]} != {'b': [1, 3]}")),
    "pytest_tb_line": ("pytest", 12, (*PYTEST, *CAUSES, "test_group tests/test_cart.py:28")),
    "pytest_xdist": ("pytest", 12, (*PYTEST, *CAUSES, *PLACES)),
    "pytest_no_traceback": ("pytest", 12, ("test_total", "test_rate[x::y z]", "test_no_fixture")),
    "pytest_timeout": ("pytest", 1, ("test_hangs tests/slow.py, line 4", "Timeout", "no totals")),
    "pytest_worker_crash": ("pytest", 1, ("FAIL tests/slow.py::test_dies", "crashed")),
    "pytest_interrupted": ("pytest", 0, ("KeyboardInterrupt", "tests/slow.py:4")),
    "pytest_coverage": ("pytest", 1, ("coverage of 99% not reached", "12 passed")),
    "unittest": (
        "unittest",
        5,
        ("test_sub (i=2)", "2 not less than 1", "unit.py, line 7", "test_surprise", "errors=1"),
    ),
    "jest": ("jest", 5, (CITY, "src/lib.js:2", "cart.test.js:7", "Received: 3", "broken.test.js", "token (1:10)")),
    "vitest": ("vitest", 7, (CITY, "at src/lib.js:2", "same 1", "same 2", "Error: shared", "'./missing.js'")),
    "mocha": ("mocha", 4, (CITY, "cart guest has a town mt/cart.js:7", "3 !== 4", "8 passing, 4 failing")),
    "node_spec": ("node", 5, (CITY, "src/lib.js:2", "cart.test.js:9", "3 !== 4", "module './gone'", "fail 5")),
    "node_tap": ("tap", 5, (CITY, "cart > guest > has a town", "3 !== 4", "module './gone'", "pass 8")),
    "tape": ("tap", 1, ("total", "tape.js:1", "expected: 4", "actual: 3")),
    "go": ("go test", 5, ("TestTable/two_words", 'want "x"', "range [3]", "cart/cart.go:4", "undefined: nope")),
    "go_verbose": ("go test", 3, ("TestTable/one", 'cart_test.go:6: got "two words"', "Example", "want:\n  b")),
    "go_json": ("go test", 5, ("TestTable/one", 'got "two words"', "bad.go:3:23")),
    "go_race": ("go test", 1, ("TestRace", "DATA RACE", "tax_test.go:5", "tax_test.go:6")),
    "go_timeout": ("go test", 1, ("FAIL TestSlow", "timed out after 1s", "tax_test.go:9")),
    "cargo": (
        "cargo test",
        5,
        ("tests::sums src/lib.rs:8", "right: 3", "did not panic", "no stock", "1 passed, 4 failed"),
    ),
    "cargo_nocapture": ("cargo test", 4, ("tests::index", "the len is 0", "no stock")),
    "maven": ("maven", 2, ("CartTest.java:21", "<4> but was: <3>", "Cart.java:40", "Price.java:12", "Tests run: 12")),
    "maven_compile": ("maven", 1, ("Cart.java:[14,16]: cannot find symbol", "method nope()", "BUILD FAILURE")),
    "gradle": ("gradle", 3, ("sums()", "CartTest.java:21", "bad cart file", "NumberFormat", "12 tests completed")),
    "gxx": ("diagnostics", 4, ("t.cc:4:60: error: ‘foo’", "no match for ‘operator<’", "at t.cc:4:39")),
    "ld": ("diagnostics", 0, ("undefined reference to `g'", "in function `main'", "ld returned 1")),
    "javac": ("diagnostics", 1, ("int cannot be converted to String", "method nope()")),
    "ruff": ("diagnostics", 4, ("lintme.py:4:16: F821 Undefined name `z`",)),
    "mypy_pretty": ("diagnostics", 2, ('incompatible type "str"; expected "int"',)),
    "tsc_pretty": ("diagnostics", 2, ("t.ts:4:3: error TS2345", "types of 'a.b' are incompatible")),
    "eslint": ("diagnostics", 1, ("e.js:2:1: error: 'foo' is not defined no-undef",)),
    "maven_quiet": ("maven", 4, ("weighs(mill.MillTest) MillTest.java:4", "sack is unreadable", "Failures: 2")),
    "pytest_sugar": ("pytest", 4, ("test_bay tests/test_basic.py:3", "at depot/__init__.py:8", "60 passed, 4 failed")),
    "pytest_subtests": ("pytest", 3, ("test_crates [crate] (n=3) tests/test_sub.py:5", "test_rows (code='B2')")),
    "pytest_junit": ("junit", 4, ("test_weight tests/test_basic.py:5", "100 == 104", "tests 64, pass 60, fail 4")),
    "doctest": ("doctest", 2, ("__init__.py, line 5", "KeyError: 'Z9'", "Expected:\n  76\n  Got:\n  75")),
    "node_dot": ("node", 3, ("keeps the route", "310 !== 325", "src/fare.js:2")),
    "vitest_json": ("jest", 3, ("fares keeps the route", "fare.test.mjs:12", "3 failed, 40 passed")),
    "jasmine": ("jasmine", 3, ("fares keeps the route", "fareSpec.js:12", "'Leeds' to equal 'Derby'", "43 specs")),
    "rspec": ("rspec", 2, ("Oven finds the tray ./spec/oven_spec.rb:7", "at ./lib/oven.rb:5", "got: 42")),
    "phpunit": ("phpunit", 2, ("OvenTest.php:4", "42 is identical to 45", "no rye tray")),
    "prove_v": ("tap", 3, ("monday cover t/rota.t line 3", "calendar file is locked", "Result: FAIL")),
    "ctest": ("ctest", 3, ("FAIL flow_rate\n  flow was 17 l/min", "SegFault", "3 tests failed out of 24")),
    "ruff_grouped": ("diagnostics", 7, ("lint/stock.py:9:24: F821",)),
    "ruff_json": ("diagnostics", 4, ("stock.py:9:24: F821 Undefined name `missing_suffix`",)),
    "java": ("log", 0, ("IllegalStateException: bad config", 'For input string: "x"', "B.java:1")),
    "asan": ("log", 0, ("heap-use-after-free", "freed by thread T0 here: /srv/shop/a.c:2")),
    "node_crash": ("log", 0, (CITY, "src/lib.js:2")),
    "biome": ("diagnostics", 6, ("src/c.js: format", "src/bad.js:1:7: parse: Expected an identifier")),
    "terraform_error": ("diagnostics", 1, ("main.tf line 13: Error: Reference to undeclared input variable",)),
    "ava": ("ava", 1, ("FAIL sums a.mjs:1", "- a: 1,", "+ a: 2,", "1 test failed")),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_keeps_its_facts_among_noise(name, log, noise, summarise):
    kind, count, facts = SAMPLES[name]
    summary = summarise(noise(100) + log(name) + noise(100))
    assert [fact for fact in facts if fact not in summary.text] == [], summary.text
    assert (summary.kind, summary.verdict, len(summary.failures)) == (kind, "failed", count), summary.text
    assert not any("error" in failure.lower() for failure in summary.failures)
    assert summary.text.count("Downloading") <= 2


@pytest.mark.parametrize("order", [1, -1])
def test_all_tools_in_one_log(order, log, summarise):
    summary = summarise("".join(map(log, list(SAMPLES)[::order])), max_tokens=0)
    lost = {name: [fact for fact in facts if fact not in summary.text] for name, (_, _, facts) in SAMPLES.items()}
    assert {name: facts for name, facts in lost.items() if facts} == {}


def test_failures_with_one_cause_share_it(log, summarise):
    text = summarise(log("jest")).text
    assert f"has a city test/cart.test.js:6\nFAIL cart › guest › has a town test/cart.test.js:7\n  {CITY}\n" in text
    assert text.count(CITY) == 1


def test_a_run_that_stops_short_does_not_read_as_passing(log, summarise):
    summary = summarise(log("pytest_exits"))
    assert summary.verdict == "incomplete"
    assert summary.text.startswith("INCOMPLETE pytest: no totals")
    assert "tests/slow.py ." in summary.text


CLEAN = {
    "pytest": ("tests/test_errors.py::test_failed_error[FAILED-{}] PASSED [ 50%]", "===== 40 passed in 0.12s ====="),
    "unittest": (
        "test_error_{} (tests.Errors.test_error) ... ok",
        "\nRan 40 tests in 0.1s\n\nOK (expected failures=1)",
    ),
    "jest": (
        "PASS src/error{}.test.js\n  Error\n    ✓ throws TypeError: FAIL (1 ms)",
        "Tests:       40 passed, 40 total",
    ),
    "vitest": (" ✓ src/failure{}.test.ts (1 test) 1ms", " Test Files  40 passed (40)\n      Tests  40 passed (40)"),
    "mocha": ("  TypeError\n    ✔ Error: is thrown {}\n    - throws a RangeError", "  40 passing (9ms)"),
    "tap": ("ok {0} - not ok is an error", "not ok 41 - later # TODO\n# tests 41\n# pass 40\n# fail 0"),
    "go test": (
        "=== RUN   TestError{0}\n    a_test.go:3: error: wanted\n--- PASS: TestError{0} (0.00s)",
        "ok  \tx/y\t0.1s",
    ),
    "cargo test": ("test error::fails_{} ... ok", "test result: ok. 40 passed; 0 failed; 0 ignored"),
    "maven": ("[INFO] Running ErrorTest{}", "[INFO] Tests run: 40, Failures: 0, Errors: 0\n[INFO] BUILD SUCCESS"),
    "rspec": ("  raises KeyError for {}", "\n40 examples, 0 failures"),
    "ctest": ("{0}/40 Test #{0}: error_{0} ....   Passed    0.01 sec", "100% tests passed, 0 tests failed out of 40"),
    "gradle": ("ErrorTest > failsWithError{}() PASSED", "BUILD SUCCESSFUL in 1s"),
}


@pytest.mark.parametrize("kind", CLEAN)
def test_a_clean_run_passes_and_its_first_half_does_not(kind, summarise):
    line, totals = CLEAN[kind]
    body = "".join(line.format(n + 1) + "\n" for n in range(40))
    summary = summarise(body + totals)
    assert (summary.kind, summary.verdict, summary.failures, summary.signature) == (kind, "passed", (), "")
    assert summary.text.count("\n") == 2, summary.text
    assert summarise(body).verdict != "passed"


def test_a_report_with_a_part_missing_is_not_taken_for_whole(summarise):
    cases = '<testcase name="fine"/>' * 30_000
    summary = summarise(
        f'<testsuite>{cases}<testcase name="sums"><failure message="no"/></testcase>{cases}</testsuite>'
    )
    assert summary.verdict != "passed"


def test_a_json_report_after_the_usual_one_adds_nothing(log, summarise):
    assert len(summarise("Tests:       3 failed, 40 passed, 43 total\n" + log("vitest_json")).text) < 100


def test_the_headline_is_a_named_failure_and_not_a_trace_before_it(log, summarise):
    assert summarise(log("maven_quiet")).headline.startswith("labels(mill.MillTest): ")


def test_text_inside_a_report_is_cleaned_like_the_log(summarise):
    said = {"severity": 2, "line": 1, "message": "\x1b[31mbad\x1b[0m \ud800 " + "x" * 50_000}
    text = summarise(json.dumps([{"filePath": "a.js", "messages": [said]}], separators=(",", ":"))).text
    assert "a.js:1:0: error: bad ? xxx" in text and len(text) < 1000


def test_no_tests_is_no_pass(summarise):
    assert summarise("collected 0 items\n\n===== no tests ran in 0.01s =====\n").verdict == "unknown"


def test_an_error_after_passing_totals_is_shown_and_spoils_the_verdict(noise, summarise):
    summary = summarise(noise(50) + "5 passed in 0.1s\nSegmentation fault (core dumped)\n")
    assert summary.verdict == "unknown"
    assert summary.text.startswith("pytest: 5 passed, but see below")
    assert "Segmentation fault" in summary.text


def run_pytest(folder, *flags):
    command, environment = [sys.executable, "-m", "pytest", *flags], {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True).stdout


@pytest.mark.parametrize("flags", ["", "-qq", "-vv -l --tb=native", "-s -rA --color=yes"])
def test_the_installed_pytest(flags, tmp_path, summarise):
    (tmp_path / "test_live.py").write_text(
        "import traceback\n"
        "def test_logs_an_error():\n"
        "    try: int('x')\n"
        "    except ValueError: traceback.print_exc()\n"
        "def test_recurses():\n"
        "    test_recurses()\n"
        "def test_prints_a_run():\n"
        "    print('==== test session starts ====\\nFAILED inner.py::test_inner\\n==== 1 failed in 0.01s ====')\n"
        "    assert 6 * 7 == 41\n"
    )
    skipped = ["-k", "not prints"] if "-s" in flags else []  # Uncaptured, nothing tells it from a second run.
    summary = summarise(run_pytest(tmp_path, *flags.split(), *skipped))
    assert summary.failures == ("test_live.py::test_recurses", "test_live.py::test_prints_a_run")[: 1 if skipped else 2]
    assert "RecursionError" in summary.text
    assert skipped or "assert (6 * 7) == 41" in summary.text


def test_pytest_that_breaks_after_passing_tests_has_failed(tmp_path, summarise):
    (tmp_path / "test_live.py").write_text("def test_first(): pass\ndef test_second(): pass\n")
    (tmp_path / "conftest.py").write_text(
        "def pytest_runtest_logstart(nodeid):\n    if 'second' in nodeid: raise LookupError('no table')\n"
    )
    summary = summarise(run_pytest(tmp_path))
    assert (summary.verdict, summary.headline) == ("failed", "LookupError: no table")
    assert summary.text.startswith("FAILED pytest: 1 passed (INTERNALERROR)") and "conftest.py, line 2" in summary.text


def test_a_failure_on_one_line_is_told_once(tmp_path, summarise):
    (tmp_path / "test_live.py").write_text("async def test_waits(): pass\n")
    summary = summarise(run_pytest(tmp_path, "--tb=line"))
    assert summary.failures == ("test_live.py::test_waits",) and summary.headline.startswith("test_live.py::")
    assert summary.text.count("async def functions") == 1


UNKNOWN = {
    "Failures:\n\n  1) Cart sums\n     Failure/Error: expect(total).to eq(4)\n\n       expected: 4\n"
    "            got: 3\n     # ./spec/cart_spec.rb:5:in `block'": ("Cart sums", "got: 3", "cart_spec.rb:5"),
    "1) CartTest::testSums\nFailed asserting that 3 is 4.\n\n/app/CartTest.php:14": ("testSums", "3 is 4", "php:14"),
    "  Failed Shop.Sums [12 ms]\n  Error Message:\n   Assert.Equal() Failure\nExpected: 4\nActual:   3\n"
    "  Stack Trace:\n     at Shop.Sums() in /src/Cart.cs:line 14": ("Shop.Sums", "Actual:   3", "Cart.cs:line 14"),
    "cart.cc:12: Failure\nExpected equality:\n  total()\n    Which is: 3\n[  FAILED  ] Cart.Sums": (
        "is: 3",
        "Cart.Sums",
    ),
    "a.c:3:5: Fehler: »x« nicht deklariert\nmake: *** [a.o] Fehler 1": ("a.c:3:5: Fehler: »x«", "Fehler 1"),
    "src\\a.cpp(12,5): error C2065: 'x': undeclared identifier": ("src\\a.cpp(12,5): error C2065",),
    "--- a.py\n+++ a.py\n@@ -1,2 +1,2 @@\n ctx\n-x=1\n+x = 1": ("a.py", "-x=1", "+x = 1"),
    "Failure:\n  test_sums\n  4 is not 3\n\nFailure:\n  test_ships\n  Leeds is not York": ("4 is not 3", "not York"),
    'CMake Error at CMakeLists.txt:3 (find_package):\n  No package\n\n  named "Pump"': ("txt:3", 'named "Pump"'),
    "::error file=a.py,line=9::Undefined name `z`": ("Undefined name",),
    "  process didn't exit successfully: `kiln` (signal: 6, SIGABRT: process abort signal)": ("SIGABRT",),
    "the reactor went quiet": ("the reactor went quiet",),
}


@pytest.mark.parametrize("report", UNKNOWN)
def test_other_tools(report, noise, summarise):
    text = summarise(f"first line\n{noise(300)}{report}\n{noise(300)}last line\n").text
    assert [fact for fact in UNKNOWN[report] if fact not in text] == []
    assert text.count("\n") < 25


def test_an_unknown_runner_keeps_many_failures_under_like_titles(summarise):
    reports = (f"{n}) Failure:\nT#test_{n} [t.rb:{n}]:\nExpected: {7000 + n}\n\n" for n in range(1, 120))
    text = summarise("passed one\n" * 900 + "".join(reports), max_tokens=0).text
    assert [n for n in range(1, 120) if f"[t.rb:{n}]:\n  Expected: {7000 + n}" not in text] == []


def test_unknown_output_keeps_both_edges_and_folds_repeats(summarise):
    text = summarise("first\n" + "".join(f"tick {n}\n" for n in range(900)) + "last\n", log="x.log").text
    assert text == "L1: first\n  tick 0 [+899 similar]\nL902: last\n[899 of 902 lines cut; raw log: x.log]\n"


@pytest.mark.parametrize("package", ["org.springframework.shop", "org.hibernate.search"])
def test_a_project_whose_package_has_a_librarys_name_keeps_its_frames(summarise, package):
    log = f"""[INFO] Running {package}.CartTests
[ERROR] Tests run: 1, Failures: 0, Errors: 1, Skipped: 0, Time elapsed: 0.1 s <<< FAILURE! -- in {package}.CartTests
[ERROR] {package}.CartTests.adds -- Time elapsed: 0.01 s <<< ERROR!
java.lang.IllegalArgumentException: no price
\tat org.springframework.util.Assert.notNull(Assert.java:181)
\tat {package}.model.Cart.add(Cart.java:31)
\tat {package}.CartTests.adds(CartTests.java:12)
\tat org.junit.platform.commons.util.ReflectionUtils.invokeMethod(ReflectionUtils.java:725)

[ERROR] Tests run: 1, Failures: 0, Errors: 1, Skipped: 0
"""
    text = summarise(log).text
    assert "Cart.java:31" in text and "CartTests.java:12" in text
    assert "Assert.java" not in text and "ReflectionUtils" not in text
