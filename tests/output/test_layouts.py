"""Searches, listings and diffs under flags that change their layout."""

import pytest

FILES = [f"src/part_{n}.py" for n in range(4)]
NAMES = [f"file_number_{n}.py" for n in range(60)]


@pytest.mark.parametrize(
    "layout",
    [
        "{path}\0{n}:def work(): pass\n",
        "{path}:  {n}:\tdef work(): pass\n",
        "{path}:def work():\n{path}-    if x.y: pass\n{path}-else:\n--\n",
    ],
    ids=["grep -Z", "grep -T", "grep -A without -n"],
)
def test_matches_are_counted_truly(summarise, layout):
    log = "".join(layout.format(path=path, n=n) for path in FILES for n in range(1, 61))
    assert summarise(log).text.startswith("240 matches in 4 files\n")


def test_function_lines_under_headings(summarise):
    log = "".join(f"{path}\n" + "".join(f"{n}=def f():\n{n}1:  work()\n" for n in range(1, 61)) for path in FILES)
    assert summarise(log).text.startswith("240 matches in 4 files\n")


def recursive(entries):
    return f".:\n{entries(['lib', *NAMES])}\n\n./lib:\n{entries(NAMES)}\n"


def rows(joint, end=""):
    return lambda names: f"{end}\n".join(joint.join(names[at : at + 3]) for at in range(0, len(names), 3))


PATHS = ["./lib", *(f"./{folder}{name}" for folder in ("", "lib/") for name in NAMES)]
LISTINGS = {
    "ls -RC": recursive(rows("\t ")),
    "ls -Rm": recursive(rows(", ", ",")),
    "ls -RQ": recursive(lambda names: "\n".join(f'"{name}"' for name in names)),
    "ls -Rsi": recursive(lambda names: "\n".join(["total 8", *(f"2736155 4 {name}" for name in names)])),
    "find -print0": "\0".join(PATHS) + "\0",
    "find -printf": "".join(f"4096\t{path}\n" for path in PATHS),
    "find -ls": "".join(f"1 4 -rw-r--r-- 1 a a 9 Dec 25 12:25 {path}\n" for path in PATHS).replace("r_", "r\\ "),
}


@pytest.mark.parametrize("command", LISTINGS)
def test_entries_are_counted_truly(summarise, command):
    header, folder = summarise(LISTINGS[command]).text.split("\n")[:2]
    assert header.startswith("121 entries")
    assert folder == "lib/ 60"


PATCH = "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -1,300 +1 @@\n" + "-old line\n" * 300 + "+new line\n"


def test_a_diff_after_raw_lines(summarise):
    summary = summarise(":100644 100644 cd460b8 7c431d5 M\ta.py\n" * 9 + "\n" + PATCH)
    assert summary.text.startswith("diff: 1 file, +1 -300\n")
    assert "Other output" not in summary.text


def test_a_log_with_a_graph(summarise):
    def commit(mark, margin):
        return f"{mark}commit {'a' * 40}\n" + "".join(f"{margin}{line}\n" for line in f"\n    fix\n{PATCH}".split("\n"))

    log = commit("* ", "| ") + commit("| * ", "| | ") + commit("* ", "  ")
    assert summarise(log).text.startswith("diff: 3 files, +3 -900\n")
