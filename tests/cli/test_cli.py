"""Help, completion and errors: what all commands share."""

import shutil
from pathlib import Path

import pytest

from agentpack_git.cli import reference


def test_help_lists_the_commands_by_job(repo):
    listing = repo.run("-h").stdout
    assert listing.index("Context:") < listing.index("  pack ") < listing.index("Set-up:")
    assert repo.run("help").stdout == repo.run().stdout == listing
    assert "--budget" in repo.run("help", "pack").stdout


def test_an_unknown_command_names_the_nearest(repo):
    assert repo.run("pakc", status=2).stderr.splitlines() == [
        "error: No such command 'pakc'. Did you mean 'pack'?",
        "hint: see `git agentpack -h`",
    ]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("git agentpack retr", "retrieve"),
        ("git -C . agentpack pack --mode d", "deep"),
        ("git-agentpack task cl", "clear"),
    ],
)
def test_bash_completes(repo, typed, offered):
    script = f"""eval "$(git agentpack completion bash)"
        COMP_WORDS=({typed}); COMP_CWORD={typed.count(" ")}; _git_agentpack; echo "${{COMPREPLY[@]}}" """
    assert repo.call("bash", "-c", script).stdout == f"{offered}\n"


@pytest.mark.skipif(not shutil.which("man"), reason="needs man")
def test_git_finds_the_man_page(repo, tmp_path):
    page = Path(tmp_path, "man1/git-agentpack.1")
    page.parent.mkdir()
    page.write_text(reference.man_page())
    done = repo.run("--help", env={"MANPATH": str(tmp_path), "MANPAGER": "cat", "MANWIDTH": "200"})
    assert "--allow-stale" in done.stdout
    assert done.stderr == ""
