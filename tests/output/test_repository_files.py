"""What a summary shows of the repository's files: not the hidden ones, and notebooks as cells."""

import json
from pathlib import Path

import pytest

from agentpack_git.api.output import compress_file, compress_output, run_command
from agentpack_git.errors import TargetError

PRIVATE = ("private/plan b.txt", "src/prices.csv", "src/né.key")


def body(word, version):
    return "".join(f"  {word} needle {n} {version if n % 9 == 0 else ''}\n" for n in range(30))


@pytest.fixture
def private(repo):
    """Hidden and visible files, each changed in the last commit and again in the work tree."""

    def files(version):
        return dict.fromkeys(PRIVATE, body("classified", version)) | {"src/z.py": body("public", version)}

    repo.commit("Start", files("one") | {".agentignore": "/private/\n*.key\n", "src/.agentignore": "prices.csv\n"})
    repo.commit("Change", files("two"))
    repo.write(files("three"))
    return repo


SHOWING_BOTH = (
    "git diff",
    "git diff --color=always --no-prefix -U0",
    "git diff --word-diff",
    "git show --stat -p",
    "git log -p --graph --oneline",
    "git grep -n -C1 needle",
    "git grep needle HEAD",
    "git grep --heading -n needle",
    "git -C src grep -n needle",
    "cd src && grep -rn needle .",
    "seq 50; git diff",
)


def test_hidden_files_are_in_neither_the_summary_nor_the_raw_log(private):
    for command in SHOWING_BOTH:
        output = run_command(command, cwd=private.root, max_tokens=9000).output
        raw = Path(output.log).read_text()
        assert "public" in raw and "hidden by .agentignore" in output.text, command
        assert "classified" not in raw + output.text and "plan b" not in raw, command


def test_a_hidden_file_that_is_printed_without_its_name(private):
    for command in (["git", "show", "HEAD:src/prices.csv"], "grep needle src/prices.csv", "git blame src/prices.csv"):
        assert run_command(command, cwd=private.root).output.text == "[1 file hidden by .agentignore]\n"
    assert "public" in run_command("git show HEAD:src/z.py", cwd=private.root).output.text


@pytest.fixture
def credentials(private):
    """A committed `.env`, changed since, whose lines no rule of masking would catch."""
    private.commit("Add", {".env": "DEBUG=true\nHOST=classified-one\n", ".env.example": "DEBUG=true\nHOST=public\n"})
    private.write({".env": "DEBUG=true\nHOST=classified-two\nSEED=classified7x9q2k\n", "show.sh": "cat .e''nv\n"})
    (private.root / "alias").symlink_to(".env")
    (private.root / "linked").symlink_to("private")
    return private


READING_HIDDEN = (
    *("cat .env", "head -c 28 ./src/../.env", "sed s/=/:/ .e*", "cut -d= -f2 <.env", "cat alias | base64"),
    *("grep -o 'class.*' .env", "grep -e class .env", "grep -rn class .", "grep -h class .env src/z.py"),
    *("git show HEAD:.env", "git diff", "git log -p --graph", "git blame .env", "git grep class HEAD", "sh show.sh"),
    *("bash -lc 'cd src && tail ../.env'", "echo $(cat .env)", "set -a; . ./.env; echo $SEED", "cat -n .env && tox"),
    *("perl -ne 'print qq(<$_>)' src/prices.csv", "cat linked/*", "cat src/z.py src/prices.csv"),
    *("find . -name .env | xargs grep -Hn HOST", "grep -rh -e needle -e HOST .", "git grep -h needle"),
    *(". ./.env; echo $HOST", "find private -type f -exec cat {} +", "git ls-files | xargs head"),
    *("diff -rN private src", "diff -cN src private"),
)


def test_no_reader_shows_a_hidden_file_or_leaves_it_in_the_raw_log(credentials):
    for command in READING_HIDDEN:
        result = run_command(command, cwd=credentials.root, max_tokens=0)
        shown = result.output.text + Path(result.output.log).read_text() + result.check.summary
        assert "classified" not in shown and "Y2xhc3NpZmllZ" not in shown, command
        assert "hidden" in shown or "***" in shown or "[REDACTED]" in shown, command


def test_what_only_mentions_a_credential_file_is_shown(credentials):
    credentials.write({"notes": "see .env\n", "test.sh": "echo FAILED with DEBUG=true; exit 1\n"})
    for command, expected in {
        "cat .env.example": "DEBUG=true\nHOST=public\n",
        "grep .env notes": "see .env\n",
        "git diff --name-status -- .env": "M\t.env\n",
        "export $(grep DEBUG .env) && sh test.sh": "FAILED with DEBUG=true\n[exit 1]\n",
    }.items():
        assert run_command(command, cwd=credentials.root).output.text == expected
    diff = run_command("git diff -- .env", cwd=credentials.root).output.text
    assert "+++ b/.env" in diff and diff.endswith("[1 credential file hidden]\n")


def test_a_hidden_file_is_no_log_to_compress(credentials):
    for path in (".env", "alias", "src/prices.csv"):
        with pytest.raises(TargetError, match=r"credential|\.agentignore"):
            compress_output(b"", cwd=credentials.root, source=path)
    assert "classified" not in compress_output(credentials.read(".env"), cwd=credentials.root).text


def test_a_file_stays_hidden_in_history_after_its_rule_has_gone_with_it(private):
    private.git("rm", "-rqf", "src")
    private.git("commit", "-qm", "Remove")
    for command in (
        *("git show", "git diff HEAD~1..HEAD", "git show HEAD~1:src/prices.csv", "git show --oneline -- '*.csv'"),
        *("git show --format=", "git log -p --oneline --reverse", "git format-patch -1 --stdout"),
    ):
        output = run_command(command, cwd=private.root, max_tokens=9000).output
        assert "classified" not in Path(output.log).read_text() and "hidden by" in output.text, command


def test_a_moved_file_stays_hidden_far_back_in_a_log(private, monkeypatch):
    monkeypatch.setattr("agentpack_git.output.hidden_files._MOST_COMMITS", 1)
    private.git("checkout", ".")
    private.git("mv", "src/prices.csv", "open.csv")
    private.commit("Move", {"src/.agentignore": None, "gone.txt": "soon"})
    private.commit("Later", {"gone.txt": None})
    for command in ("git log -p", "git log -p --format=%s"):
        output = run_command(command, cwd=private.root, max_tokens=9000).output
        assert "classified" not in Path(output.log).read_text() and "public" in output.text, command


def test_a_piped_diff_is_filtered_and_a_failure_after_it_or_about_it_stays(private):
    diff = private.git("diff", "--", "src/prices.csv")
    text = compress_output(f"{diff}\n FAIL  a.test.js\nsrc/prices.csv:3: error: bad\n", cwd=private.root).text
    assert text == " FAIL  a.test.js\nsrc/prices.csv:3: error: bad\n[1 file hidden by .agentignore]\n"


def test_a_log_is_read_by_its_path_if_an_agent_may_see_it(private, tmp_path, monkeypatch, log):
    token = "ghp_" + "aB3dE6gH9" * 4
    private.write({".gitignore": "*.log\n", "out/ci.log": f"{log('jest')}error: {token}\n", ".env": "A=1\n"})
    (tmp_path / "outside.log").write_text("error: outside\n")
    (private.root / "away.log").symlink_to(tmp_path / "outside.log")
    (private.root / "alias.log").symlink_to("src/prices.csv")
    monkeypatch.chdir(private.root / "src")
    for path in ("out/ci.log", "../out/ci.log", str(private.root / "out/ci.log")):
        summary = compress_file(path)
        assert summary.text.startswith("FAILED jest") and token not in summary.text
    assert compress_file(summary.log).failures == summary.failures
    refusals = {
        "outside the repository": (str(tmp_path / "outside.log"), "../../outside.log", "away.log"),
        "ignored by .agentignore": ("prices.csv", "alias.log", "private/plan b.txt"),
        "not one of": (".git/config",),
        "credential": (".env",),
        "not a file": ("out",),
        "no file": ("gone.log", "a\0b"),
    }
    for reason, paths in refusals.items():
        for path in paths:
            with pytest.raises(TargetError, match=reason):
                compress_file(path)


def notebook(last_line, run):
    outputs = [{"output_type": "stream", "name": "stdout", "text": [f"printed {run} {n}\n" for n in range(300)]}]
    cells = [
        {"cell_type": "code", "execution_count": run, "metadata": {}, "outputs": outputs, "source": source}
        for source in (["import os\n", "load()"], ["total = 0\n", last_line])
    ]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1) + "\n"


def test_a_notebooks_diff_is_its_cells_changes(repo, summarise):
    repo.commit("Start", {"a.ipynb": notebook('plot("old")', 1), "rerun.ipynb": notebook("x", 1)})
    repo.write({"a.ipynb": notebook('plot("new")', 2), "rerun.ipynb": notebook("x", 2)})
    in_repository, elsewhere = run_command("git diff", cwd=repo.root).output.text, summarise(repo.git("diff")).text
    assert "@@ cell 1 (code)" in in_repository
    for text in (in_repository, elsewhere):
        assert text.startswith("diff: 2 files, +1 -1\na.ipynb +1 -1 (cells, without outputs)\n")
        assert '\n-plot("old")\n+plot("new")\n' in text and "\nrerun.ipynb (no change" in text
        assert "printed" not in text and "execution_count" not in text


def test_generated_files_give_way_in_a_diff(repo, summarise):
    repo.commit("Start", {"a": ""})
    repo.write({"api_pb2.py": body("generated", "x"), "b.py": "".join(f"written = {'1' * 60}\n" for _ in range(20))})
    repo.git("add", "-A")
    text = summarise(repo.git("diff", "--cached"), max_tokens=650).text
    assert "+written" in text and "generated needle" not in text
