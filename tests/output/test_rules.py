"""What holds for every input."""

import re
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentpack_git.errors import BudgetTooSmallError, UsageError
from agentpack_git.output import severity
from agentpack_git.output.detection import KINDS
from agentpack_git.output.log_digest import WHOLE_BYTES
from agentpack_git.output.summariser import LEAST_TOKENS, Summariser
from agentpack_git.tokens import counter

PLANTED = (
    "Segmentation fault (core dumped)",
    "fatal: the ledger is locked",
    "make: *** [Makefile:4: all] Error 2",
    "KeyError: 'planted'",
    "npm ERR! code ELIFECYCLE",
    "sh: 1: frobnicate: not found",
    "deploy: 3 failed",
    "Killed",
    "link: ошибка: нет места",
    "✗ the upload",
    "job exited with code 137",
    "\x1b[31mFATAL\x1b[0m out of cheese",
)
HOSTS = ("pytest", "pytest_xdist", "unittest", "jest", "vitest", "mocha", "node_spec", "node_tap", "go", "go_json")
HOSTS += ("go_verbose", "cargo", "maven", "gradle", "gxx", "ruff", "asan")


def plain(line):
    return re.sub(r"\x1b\[\d+m", "", line)


@settings(max_examples=250)
@given(st.sampled_from(HOSTS), st.sampled_from(PLANTED), st.integers(0, 999))
def test_a_failure_planted_anywhere_in_any_tool_survives(log, summarise, host, planted, place):
    lines = log(host).split("\n")
    lines.insert(place % len(lines), planted)
    assert plain(planted) in summarise("\n".join(lines)).text


@given(st.sampled_from(PLANTED), st.integers(0, 400), st.integers(0, 400), st.sampled_from(list(KINDS)))
def test_a_failure_planted_in_noise_survives_any_kind(noise, summarise, planted, before, after, kind):
    summary = summarise(f"{noise(before)}{planted}\n{noise(after)}", kind)
    assert plain(planted) in summary.text
    assert summary.verdict == "failed"


@given(
    st.lists(st.lists(st.sampled_from(["error", "failed", "FAILED", "Error", "panic", "x"]), min_size=1), min_size=1)
)
def test_a_clean_run_never_gains_a_failure(noise, summarise, names):
    tests = "".join(f"tests/test_a.py::test_{'_'.join(name)}[{' '.join(name)}] PASSED [ 10%]\n" for name in names)
    summary = summarise(f"{noise(30)}{tests}{noise(30)}=== {len(names)} passed in 1.00s ===\n")
    assert (summary.verdict, summary.text.split("\n")[:-2]) == ("passed", [f"pytest: {len(names)} passed"])


@settings(max_examples=150)
@given(st.data(), st.sampled_from(list(KINDS)))
def test_a_summary_is_never_longer_than_its_input_however_garbled(log, summarise, data, kind):
    odd = ["diff --git a/x b/x", "@@ -1,2 +1 @@", "@@@ -1 -1 +1 @@@", "--- a", "+++ b"]
    odd += ["a.py:1:x", "├── a", "a/b", "d:", "1:x", "\r", "\x1b[", "\0"]
    pool = odd + [
        line for name in data.draw(st.lists(st.sampled_from(HOSTS), max_size=2)) for line in log(name).split("\n")
    ]
    raw = "\n".join(data.draw(st.lists(st.sampled_from(pool) | st.text(max_size=5), max_size=60))).encode()
    assert len(summarise(raw, kind).text.encode()) <= len(raw)


@pytest.mark.parametrize("budget", [LEAST_TOKENS, 45, 90, 160, 250, 400])
def test_a_name_comes_with_its_cause_and_the_rest_is_counted(budget, log, summarise):
    summary = summarise(log("pytest_tb_short"), max_tokens=budget)
    assert counter().count(summary.text) == summary.tokens <= budget
    assert summary.text.startswith("FAILED")
    named = len(re.findall(r"(?:FAIL \S*?|ERROR \S*?|, )test_(?!cart)", summary.text))
    left_out = re.search(r"not shown: (\d+) failure|(\d+) failures not shown", summary.text)
    assert named + (int(left_out[1] or left_out[2]) if left_out else 0) == 12
    assert ("test_uses_db" in summary.text) == ("ConnectionError" in summary.text)


def test_bad_options_are_refused():
    with pytest.raises(UsageError, match="unknown kind 'pytset'"):
        Summariser("pytset")
    with pytest.raises(BudgetTooSmallError):
        Summariser(max_tokens=LEAST_TOKENS - 1)


def each_line(template):
    return lambda text: "".join(template.format(line) + "\n" for line in text.splitlines()).encode()


VARIANTS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 unmarked": lambda text: text.encode("utf-16-le"),
    "colour": each_line("\x1b[1;31m{}\x1b[0m\x1b[K"),
    "links": each_line("\x1b]8;;file:///x\x1b\\{}\x1b]8;;\x1b\\"),
    "progress": each_line(" 10%|#  |\r 90%|###|\r\x1b[K{} "),
    "github": each_line("2026-03-09T10:14:02.0167400Z {}"),
    "gh run view": each_line("test (3.12)\tRun tests\t2026-03-09T10:14:02.0167400Z {}"),
    "gitlab": each_line("2026-03-09T10:14:02.016740Z 01O {}"),
    "jenkins": each_line("10:14:02  {}"),
    "brackets": each_line("[2026-03-09T10:14:02.016Z] {}"),
    "buildkit": each_line("#12 3.141 {}"),
    "compose": each_line("web-1  | {}"),
    "turbo": each_line("@shop/web:test: {}"),
}


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "progress"])
def test_a_variant_reads_like_clean_input(variant, log, summarise):
    for name in ("pytest", "jest", "go", "maven"):
        assert summarise(VARIANTS[variant](log(name))).text == summarise(log(name)).text


def test_progress_bars_vanish_but_not_an_error_that_they_overwrote(noise, summarise):
    bar = "".join(f"\rcopy {n}%|{'#' * (n // 10):10}|" for n in range(100))
    text = summarise(f"{noise(50)}{bar}\rERROR: row 7 is bad\r{bar}\n{noise(50)}").text
    assert "ERROR: row 7 is bad copy 99%" in text
    assert "copy 50%" not in text


def test_stray_bytes_spoil_only_their_own_line(noise, summarise):
    text = summarise(noise(99).encode() + b"error: caf\xe9 is shut\n" + "error: 名前 is unknown\n".encode()).text
    assert re.search("caf. is shut", text)
    assert "名前 is unknown" in text


def test_windows_paths(log, summarise):
    summary = summarise(log("pytest").replace("shop/__init__.py:", "C:\\src\\shop\\__init__.py:"))
    assert "at C:\\src\\shop\\__init__.py:4" in summary.text
    assert ("C:/src/shop/__init__.py", 4) in summary.frames


@pytest.mark.parametrize("size", [1, 7, 4096])
def test_how_the_bytes_arrive_makes_no_difference(size, log, summarise):
    raw, summariser = log("vitest").encode("utf-16"), Summariser()
    for start in range(0, len(raw), size):
        summariser.feed(raw[start : start + size])
    assert summariser.finish() == summarise(raw)


def test_the_middle_of_a_huge_log_is_searched_with_true_line_numbers(log, noise, summarise):
    filler = noise(1000) * (WHOLE_BYTES // len(noise(1000)))
    planted = "".join(f"{line}\n{noise(100)}" for line in PLANTED) + "step 3 finished with 2 errors\n"
    raw = filler + planted + log("pytest") + filler[:500_000] + log("jest") + log("go_json") + filler
    summary = summarise(raw)
    assert [line for line in PLANTED if plain(line) not in summary.text] == []
    assert f"L{filler.count(chr(10)) + 1}: Segmentation fault" in summary.text
    assert "with 2 errors" in summary.text
    assert summary.failures == summarise(log("pytest") + log("jest") + log("go_json")).failures
    assert "at shop/__init__.py:4" in summary.text
    assert summary.raw_lines == raw.count("\n")


def test_repeated_errors_in_a_huge_log_are_counted_truly(summarise):
    raw = "".join(f"2025-03-09 10:00:00 ERROR job {n} was refused\n{'.' * 100}\n" for n in range(30_000))
    assert "job 0 was refused [+29999 similar]" in summarise(raw).text


def test_a_flood_of_errors_is_counted_and_hides_no_other_failure(summarise):
    letters = str.maketrans("0123456789", "abcdefghij")
    flood = "".join(f"a.c:{n}:5: error: {str(n).translate(letters)} {'x' * 150}\n" for n in range(20_000))
    text = summarise(f"{flood}Segmentation fault\n{flood.replace('a.c', 'b.c')}").text
    assert "L20001: Segmentation fault" in text
    text = text.replace(",", "")
    errors, unread = int(text.split()[0]), int(text.partition(" error lines")[0].split()[-1])
    assert 40_000 <= errors + unread < 40_200  # A few that are kept as neighbours are counted as well.


def test_every_word_that_states_a_failure_is_one_that_the_sieve_looks_for(log):
    lines = [line for name in HOSTS for line in log(name).split("\n")] + list(PLANTED)
    stated = [line for line in lines if severity.level_of(plain(line)) >= severity.LOGGED]
    assert len(stated) > 100
    assert [line for line in stated if not any(list(found) for found in severity.suspects(line.encode()))] == []


@pytest.mark.parametrize("piece", [b"x" * 65536, b"some words, " * 5000, b"line of no interest\n" * 3000], ids=len)
def test_memory_is_bounded_also_on_one_enormous_line(piece):
    summariser = Summariser()
    tracemalloc.start()
    for turn in range(200):
        summariser.feed(piece + b" Error: in the middle " * (turn == 100))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 5 << 20
    assert "Error: in the middle" in summariser.finish().text


def test_secrets_are_masked_also_where_a_line_is_clipped(noise, summarise):
    token = "ghp_" + "aB3dE6gH9" * 4
    summary = summarise(f"{noise(99)}error: {token} is bad\nerror: {'x ' * 85}{token} {'y ' * 200}\n")
    assert "aB3dE6gH9" not in repr(summary)
    assert "error: [REDACTED] is bad" in summary.text


def test_a_signature_ignores_what_changes_between_runs(summarise):
    def signature(*messages):
        return summarise("".join(f"FAILED t.py::test_{name} - {message}\n" for name, message in messages)).signature

    form = "<Db at {}> on localhost:{} lacks /tmp/{}/x after {}s at {}"
    first = form.format("0x7f12ab34", 40123, "pytest-of-kim/pytest-3", 1.25, "2025-03-09T10:00:01Z")
    second = form.format("0x55aa0010", 51999, "tmpab12cd_9", 0.3, "2025-03-10T23:59:59Z")
    assert signature(("a", first), ("b", "assert 3 == 4")) == signature(("b", "assert 3 == 4"), ("a", second))
    assert (
        len({signature(("a", "assert 3 == 4")), signature(("a", "assert 2 == 4")), signature(("b", "assert 3 == 4"))})
        == 3
    )
