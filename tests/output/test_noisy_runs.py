"""Failures among what passing tests print, and the flags that change how a runner lays them out."""

import json

import pytest

BUSY = "handled request\n" * 40  # Short output is passed on whole.


def go(*lines):
    return BUSY + "\n".join(lines) + "\nFAIL\tx/ship\t0.1s\n"


def test_go_logging_in_a_loop_does_not_crowd_out_the_error(summarise):
    closing = (f"    a_test.go:9: closing connection {n}" for n in range(12))
    text = summarise(go("--- FAIL: TestA (0.00s)", "    a_test.go:8: ledger is out of balance", *closing)).text
    assert "a_test.go:8: ledger is out of balance" in text
    assert text.count("closing") == 2


@pytest.mark.parametrize(("before", "name"), [("=== RUN   TestBoot", "TestBoot (x/ship)"), ("", "x/ship")])
def test_go_last_words_before_an_exit_are_kept(summarise, before, name):
    summary = summarise(go("--- PASS: TestA (0.00s)", before, "2025/03/09 10:00:00 DSN is unset"))
    assert summary.failures == (name,)
    assert "DSN is unset" in summary.text


def test_testify_loses_its_table(summarise):
    entry = (
        "    a_test.go:5: \n        \tError Trace:\t/src/a_test.go:5\n        \tError:      \telements differ\n"
        "        \t            \t (int) 77\n        \t            \tlistA:\n        \t            \t (int) 1\n"
        "        \tTest:       \tTestA\n        \tMessages:   \tdock 4"
    )
    text = summarise(go("--- FAIL: TestA (0.00s)", entry)).text
    assert "  a_test.go:5: elements differ\n  (int) 77\n  Messages: dock 4\n" in text


def test_a_data_race_stands_under_its_test(summarise):
    race = "WARNING: DATA RACE\nRead at 0x00c0 by goroutine 8:\n  x.f()\n      /src/a_test.go:5 +0x2e\n" + "=" * 18
    failed = "    testing.go:1712: race detected during execution of test\n--- FAIL: TestA (0.00s)"
    text = summarise(go("=== RUN   TestA", race, failed)).text
    assert "FAIL TestA (x/ship)\n  WARNING: DATA RACE\n  Read at /src/a_test.go:5\n" in text


def printed(line):
    return (
        f"java.lang.IllegalStateException: recovered\n\tat x.Lib.work(Lib.java:3)\n\tat x.ATest.a(ATest.java:{line})\n"
        "\tat org.apache.maven.surefire.booter.ForkedBooter.main(ForkedBooter.java:418)\n"
    )


def test_a_trace_that_a_test_prints_under_quiet_maven_is_no_failure(summarise):
    summary = summarise(BUSY + printed(1) + printed(2))
    assert summary.verdict == "unknown"
    assert summary.text.count("recovered") == 1
    assert "recovered [+1 similar]" in summary.text


NODE_END = "✔ a (1.1ms)\nℹ tests 1\nℹ pass 1\nℹ fail 0\n"


def test_a_trace_before_nodes_first_result_is_no_failure(summarise):
    trace = "Error: recovered\n    at f (/src/a.js:1:1)\n    at Test.run (node:internal/test_runner/test:796:25)\n"
    assert summarise(BUSY + trace + NODE_END).verdict == "passed"
    assert summarise(BUSY + trace).verdict == "failed"


def test_what_tests_print_after_npms_heading_is_chatter(summarise):
    summary = summarise("> node --test\n" + "".join(f"Error: retrying {n}\n" for n in range(40)) + NODE_END)
    assert summary.verdict == "passed"
    assert summary.text.count("retrying") == 1


def test_a_node_test_that_never_began_is_named(summarise):
    log = BUSY + "▶ customs\n  ✖ declares\n    'was cancelled'\n✖ customs (0.6ms)\nℹ tests 1\nℹ cancelled 1\n"
    assert summarise(log).failures == ("declares",)


def test_dots_in_a_diff_do_not_end_a_tap_block(summarise):
    block = "not ok 1 - a\n  ---\n  error: |-\n    differ\n    ...\n    + 'small'\n    - 'large'\n  ...\n1..1\n"
    assert "- 'large'" in summarise(BUSY + block).text


def test_a_syntax_error_in_tap_comments_keeps_its_place(summarise):
    said = "/src/b.js:2\nconst = 3\n      ^\nSyntaxError: Unexpected token\n    at wrap (node:internal/loader:1:1)\n"
    log = "TAP version 13\n" + "".join(f"# {line}\n" for line in said.splitlines()) + "not ok 1 - b.js\n1..1\n"
    assert "SyntaxError: Unexpected token\n  at /src/b.js:2" in summarise(BUSY + log).text


def test_cargo_with_one_thread_and_no_capture(summarise):
    log = (
        'running 2 tests\ntest a ... hello\nok\ntest b ... Error: "closed"\nFAILED\n\nfailures:\n    b\n\n'
        "test result: FAILED. 1 passed; 1 failed\n"
    )
    text = summarise(BUSY + log).text
    assert 'FAIL b\n  Error: "closed"\n[' in text


def test_cargos_json(summarise):
    span = {"is_primary": True, "file_name": "src/lib.rs", "line_start": 3, "column_start": 5, "label": "expected i32"}
    said = {"code": {"code": "E0308"}, "level": "error", "message": "mismatched types", "spans": [span]}
    log = json.dumps({"reason": "compiler-message", "message": said}, separators=(",", ":"))
    assert "src/lib.rs:3:5: error[E0308]: mismatched types\n  expected i32" in summarise(f"{BUSY}{log}\n").text


def test_one_line_tracebacks_take_their_names_from_verbose_output(summarise):
    log = (
        "t.py::test_a FAILED\nt.py::test_b FAILED\n=== FAILURES ===\n/src/t.py:2: KeyError: 1\n"
        "/src/t.py:4: assert 0\n=== 2 failed in 0.10s ===\n"
    )
    assert "FAIL t.py::test_b /src/t.py:4\n  assert 0" in summarise(BUSY + log).text


def test_a_whole_message_in_the_short_summary_stays_with_its_test(summarise):
    log = "FAILED t.py::test_a - assert 1 == 2\n  comparison failed\n  Obtained: 1\n1 failed in 0.10s\n"
    assert "assert 1 == 2\n  comparison failed\n  Obtained: 1\n[" in summarise(BUSY + log).text


def test_source_around_a_console_call_is_no_error(summarise):
    log = 'FAIL a.test.js\n  ● Console\n\n    > 1 | log("Error: x")\n\n  ● a\n\n    no\n\nTests: 1 failed, 1 total\n'
    assert "Other output" not in summarise(BUSY + log).text


def test_an_error_in_a_macro_or_template_keeps_the_line_that_used_it(summarise):
    log = (
        "a.c:1:20: error: no member\na.c:4:9: note: in expansion of macro 'GET'\n"
        "/usr/bin/../lib/gcc/../../include/c++/12/ops.h:45:23: error: invalid operands\n"
        "b.cpp:6:7: note: in instantiation of 'std::sort' requested here\n"
    )
    text = summarise(BUSY + log).text
    assert "no member\n  at a.c:4:9\n/usr/include/c++/12/ops.h:45:23: error: invalid operands\n  at b.cpp:6:7" in text


def test_warnings_beside_errors_are_brief(summarise):
    log = "a.c:1:1: error: bad\n" + "".join(f"b.c:{n}:1: warning: unused\n" for n in range(1, 31))
    assert "b.c:3:1: warning: unused [30 warnings]" in summarise(log).text


def test_go_errors_from_one_line_are_all_kept(summarise):
    cities = ("oslo", "lima", "kyiv", "rome", "bern", "riga")
    text = summarise(go("--- FAIL: TestA (0.00s)", *(f"    a_test.go:6: no rate for {city}" for city in cities))).text
    assert all(city in text for city in cities)


def test_a_go_test_that_fails_without_a_word_keeps_what_it_printed(summarise):
    assert "printed: depth is 913" in summarise(go("depth is 913", "--- FAIL: TestA (0.00s)")).text


def test_a_panic_that_testify_recovers_keeps_only_the_projects_frames(summarise):
    calls = ("goroutine 26 [running]:", "suite.Run()", "\t/go/stretchr/testify/suite.go:77", "a.F()", "\t/src/a.go:9")
    entry = ["    suite.go:77: test panicked: nil", *(f"        {line}" for line in calls)]
    text = summarise(go("--- FAIL: TestA (0.00s)", *entry)).text
    assert "FAIL TestA (x/ship) /src/a.go:9\n  suite.go:77: test panicked: nil\n[" in text


def test_a_numbered_list_in_a_message_is_no_failure_of_mocha(summarise):
    log = (
        "  0 passing (5ms)\n  2 failing\n\n  1) a:\n     Error: steps\n  1) pack\n      at f (t.js:5:3)\n\n"
        "  2) b:\n     Error: no\n      at f (t.js:6:3)\n"
    )
    assert summarise(BUSY + log).failures == ("a", "b")


def test_what_tests_print_among_mochas_dots_changes_no_verdict(summarise):
    assert summarise("  ․․\n․Error: retrying\n" + BUSY + "  3 passing (5ms)\n").verdict == "passed"


def test_a_long_diff_keeps_the_start_of_both_sides(summarise):
    sides = "".join(f"    {sign} {word}{n}\n" for sign, word in ("-a", "+b") for n in range(30))
    text = summarise(f"{BUSY}  ● wide\n\n    differ\n{sides}\nTests: 1 failed, 1 total\n").text
    assert "- a0\n" in text
    assert "+ b0\n" in text


def test_vitests_annotations_are_dropped_only_if_they_repeat_a_failure(summarise):
    notes = "".join(f"::error file=/a.js,title=a.js > {name},line=2::Error: no\n" for name in ("x%2C y", "z"))
    text = summarise(f"{BUSY} FAIL  a.js > x, y\nError: no\n Test Files  1 failed (1)\n{notes}").text
    assert text.count("::error") == 1


def test_a_methods_address_is_dropped(summarise):
    said = "E   assert False\nE    +  where False = <built-in method isdigit of str object at 0x7fc1>()\n"
    assert "False = isdigit()" in summarise(f"{BUSY}=== FAILURES ===\n___ test_a ___\n{said}1 failed in 0.10s\n").text
