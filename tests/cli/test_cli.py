"""Help, completion and errors: what all commands share."""

import shutil
from pathlib import Path

import pytest

from agentpack_git.cli import reference
from agentpack_git.cli.main_group import GROUPS


def test_help_leads_with_a_few_commands_and_then_names_them_all(repo):
    listing = repo.run("-h").stdout
    first, _, rest = listing.partition("All commands:")
    assert "  init " in first and "  pack " in first and "quota" not in first
    assert [name for members in GROUPS.values() for name in members if name not in rest] == []
    assert repo.run("help").stdout == repo.run().stdout == listing
    assert "Prune old snapshots" in repo.run("help", "--all").stdout
    assert "--budget" in repo.run("help", "pack").stdout


def test_a_guessed_command_leads_to_the_one_that_was_meant(repo):
    for guess, meant in {"install": "init", "instal": "init", "search": "find", "uninstal": "uninstall"}.items():
        assert f"Did you mean '{meant}'?" in repo.run(guess, status=2).stderr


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


@pytest.mark.skipif(not shutil.which("zsh"), reason="needs zsh")
def test_zsh_completes_without_compinit_and_keeps_other_commands_of_git(repo):
    script = """zstyle ':completion:*:*:git:*' user-commands lfs:large
        eval "$(git agentpack completion zsh)"
        compadd() { print -l -- $found }; words=(agentpack pack --mo); CURRENT=3; $_comps[git-agentpack]
        zstyle -a ':completion:*:*:git:*' user-commands known; print ${known%%:*}"""
    done = repo.call("zsh", "-fc", script)
    assert (done.stdout, done.stderr) == ("--mode\nlfs agentpack\n", "")


@pytest.mark.skipif(not shutil.which("man"), reason="needs man")
def test_git_finds_the_man_page(repo, tmp_path):
    page = Path(tmp_path, "man1/git-agentpack.1")
    page.parent.mkdir()
    page.write_text(reference.man_page())
    done = repo.run("--help", env={"MANPATH": str(tmp_path), "MANPAGER": "cat", "MANWIDTH": "200"})
    assert "--allow-stale" in done.stdout
    assert done.stderr == ""


def test_the_help_has_one_word_for_a_fact():
    assert "lesson" not in reference.markdown().lower()


def test_forget_takes_a_fact_back(repo):
    repo.commit("Start", {"pay.py": "def refund():\n    pass\n"})
    fact = repo.json("remember", "Refunds are final", "--about", "pay.py::refund")["id"]
    assert "Refunds are final" in repo.run("find", "refund").stdout
    assert repo.json("forget", fact[:4]) == {"forgotten": [fact]}
    assert "Refunds are final" not in repo.run("find", "refund").stdout
