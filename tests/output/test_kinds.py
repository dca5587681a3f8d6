"""Diffs, searches and listings, as the real tools print them."""

import re

import pytest

BODY = "".join(f"line {n} of a file that is long enough to have separate hunks\n" for n in range(60))


@pytest.fixture
def changed(repo):
    """A staged change of every sort."""
    names = ("a/kept.py", "old name.py", "gone.py", "run.sh", "naïve b/x.py")
    repo.commit("Start", {name: f"{name}\n{BODY.replace('file', name)}" for name in names} | {"q.sql": "-- note\nx\n"})
    repo.git("mv", "old name.py", "new name.py")
    (repo.root / "run.sh").chmod(0o755)
    repo.write(
        {
            "a/kept.py": repo.read("a/kept.py").replace("line 5 ", "raise Error: 5 ").replace("line 50 ", "fifty "),
            "naïve b/x.py": repo.read("naïve b/x.py") + "no newline",
            "gone.py": None,
            "q.sql": "++ more\nx\n",
            "é b/logo.png": b"\x89PNG\0" * 99,
            "empty": "",
            ".env": "PLAIN=hunter2\n",
            "deps.lock": "".join(f"package-{n} 1.0.{n}\n" for n in range(900)),
        }
    )
    repo.git("add", "-A")
    return repo


HEADINGS = (
    "diff: 10 files, +905 -64",
    "a/kept.py +2 -2",
    "new name.py (renamed from old name.py)",
    "gone.py +0 -61 (deleted)",
    "run.sh (mode 100644 -> 100755)",
    "naïve b/x.py +1 -0",
    "q.sql +1 -1",
    "é b/logo.png (new, binary)",
    "empty (new)",
    "deps.lock +900 -0 (new)",
)


@pytest.mark.parametrize(
    "command",
    [
        "diff --cached",
        "diff --cached --color=always --binary",
        "diff --cached --no-prefix -U0",
        "-c diff.mnemonicPrefix=true -c core.quotePath=false diff --cached --stat -p",
    ],
)
def test_every_file_of_a_diff_has_its_heading(command, changed, summarise):
    summary = summarise(changed.git(*command.split()))
    assert [line for line in HEADINGS if line not in summary.text.split("\n")] == [], summary.text
    assert "\n+raise Error: 5 of" in summary.text
    assert "\n--- note\n+++ more\n" in summary.text
    assert not re.search("hunter2|package-500|Other output", summary.text)
    assert (summary.kind, summary.verdict) == ("diff", "unknown")


def test_hunks_go_before_files_and_are_counted(changed, summarise):
    summary = summarise(changed.git("diff", "--cached"), "git-diff", 220)
    assert summary.tokens <= 220
    assert all(line in summary.text for line in HEADINGS)
    assert summary.text.count("\n@@ ") + int(re.search(r"not shown: (\d+) hunks", summary.text)[1]) == 7


@pytest.mark.parametrize("command", ["log -p", "log -p --oneline", "format-patch --stdout --root"])
def test_commits_keep_their_subjects(command, changed, summarise):
    commit = changed.commit("Fix: error handling\n\nIt FAILED before.")
    summary = summarise(changed.git(*command.split()))
    assert re.search(rf"commit {commit[:7]}\w* (\[PATCH.*\] )?Fix: error handling\n", summary.text)
    assert "\na/kept.py +2 -2\n" in summary.text
    assert "Other output" not in summary.text


def test_the_total_of_a_stat_outlasts_its_files(changed, summarise):
    text = summarise(changed.git("diff", "--cached", "--stat"), max_tokens=60).text
    assert text.startswith("diff: 10 files changed, 905 insertions(+), 64 deletions(-)\n")


def test_a_conflict_diff(repo, summarise):
    lock = "".join(f"package-{n}\n" for n in range(400))
    repo.commit("Start", {"f.txt": BODY, "z.lock": "x\n"})
    repo.git("switch", "-qc", "side")
    repo.commit("Theirs", {"f.txt": BODY.replace("line 9 ", "theirs "), "z.lock": lock})
    repo.git("switch", "-q", "main")
    repo.commit("Ours", {"f.txt": BODY.replace("line 9 ", "ours "), "z.lock": lock.upper()})
    repo.git("merge", "side", status=1)
    text = summarise(repo.git("diff")).text
    assert "\nf.txt +5 -0 (conflict)\n@@@ " in text
    assert "++<<<<<<< HEAD\n +ours of" in text
    assert "z.lock +803 -0 (conflict)" in text


def test_word_diffs_cut_off_diffs_and_what_follows_them(changed, summarise):
    assert "a/kept.py +2 -2" in summarise(changed.git("diff", "--cached", "--word-diff")).text
    cut = changed.git("diff", "--cached").partition("+package-700")[0]
    summary = summarise(cut + "fatal: unable to read 1234\n")
    assert "deps.lock +700 -0 (new, cut off)" in summary.text
    assert "fatal: unable to read 1234" in summary.text


def test_a_diff_that_is_not_gits(repo, summarise):
    repo.write({"old/f.txt": BODY * 9, "new/f.txt": BODY.upper() * 9, "new/extra": ""})
    text = summarise(repo.call("diff", "-ru", "old", "new", status=1).stdout).text
    assert "\nf.txt +540 -540\n" in text
    assert "Only in new: extra" in text


@pytest.fixture
def tree(repo):
    text = "".join(f"{'raise Error(needle)' if n % 4 == 0 else 'pass'}  # at 12:30:{n} a-1-b\n" for n in range(160))
    repo.commit(
        "Start", {f"src/{name}": text for name in ("a-1-b.py", "my file.py", "deep/c.py")} | {"x.bin": b"\0needle"}
    )
    return repo


@pytest.mark.parametrize(
    "command",
    [
        "git grep -n needle",
        "git grep -n -C1 --color=always needle",
        "git grep -n --heading --break -A1 needle",
        "git grep -n --column needle HEAD",
        "grep -rn -B2 needle src x.bin",
        "git grep needle",
    ],
)
def test_matches_are_grouped_with_true_counts(command, tree, summarise):
    done = tree.call(*command.split())
    summary = summarise(done.stdout + done.stderr)
    assert (summary.kind, summary.verdict) == ("search", "unknown")
    assert summary.text.startswith("121 matches in 4 files\n"), summary.text
    assert all(f"{name} (40)\n" in summary.text for name in ("src/a-1-b.py", "src/my file.py", "src/deep/c.py"))
    assert "-n" not in command or ("\n  5: " in summary.text and ", 101" in summary.text)


def test_windows_matches_and_the_tools_own_errors(summarise):
    raw = "".join(f"C:\\src\\a.ts:{n}:const x = {n};\r\n" for n in range(1, 200)) + "rg: b: Permission denied\r\n"
    text = summarise(raw, "rg").text
    assert "C:\\src\\a.ts (199)\n  1: const x = 1;" in text
    assert "rg: b: Permission denied" in text


@pytest.mark.parametrize(
    ("command", "entries"), [("find src -type f", 150), ("find src", 157), ("ls -R src", 156), ("ls -laR src", 156)]
)
def test_a_listing_gives_its_shape(command, entries, repo, summarise):
    repo.write({f"src/{top}/{sub}/error {n}.py": "" for top in ("api", "web") for sub in "ab" for n in range(37)})
    repo.write({"src/top.md": "", "src/FAILED.md": ""})
    summary = summarise(repo.call(*command.split()).stdout, "ls")
    assert summary.text.startswith(f"{entries} entries under src/"), summary.text
    assert re.search(r"\napi/ 7[46]: [ab]/ 37, [ab]/ 37\n", summary.text)
    assert all(part in summary.text for part in ("top.md", "types: .py 148, .md 2", "\nfirst: ", "\nlast: "))
    assert (summary.verdict, summary.notice) == ("unknown", "")


@pytest.mark.parametrize("marks", [("│\xa0\xa0 ", "├── "), ("|   ", "|-- ")])
def test_a_tree(marks, summarise):
    files = "".join(f"{marks[0]}{marks[1]}file_{n}.go\n" for n in range(50))
    text = summarise(f".\n{marks[1]}cmd\n{files}{marks[1]}pkg\n{files}\n3 directories, 100 files\n").text
    assert text.startswith("102 entries (3 directories, 100 files)\ncmd/ 50\npkg/ 50\n")


@pytest.mark.parametrize("kind", ["git-diff", "rg", "ls", "jest"])
@pytest.mark.parametrize("name", ["pytest", "go", "gxx", "mypy_pretty"])
def test_a_wrong_kind_falls_back_and_says_so(kind, name, log, summarise):
    summary = summarise(log(name), kind)
    assert summary.text == summarise(log(name)).text
    assert f"not {kind} output" in summary.notice
