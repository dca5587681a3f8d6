import time

import pytest

from agentpack_git.api import setup

import talks


@pytest.fixture
def shop(repo, monkeypatch):
    monkeypatch.setenv("AGENTPACK_HOOKS", "wait")
    repo.commit("Start", {"a.py": "A = 1\n", "b.py": "B = 1\n"})
    setup.init(cwd=repo.root)
    return repo


def steps(repo):
    return [cost["steps"] for cost in repo.json("show")["conversations"]]


@pytest.mark.parametrize("agent", talks.AGENTS)
def test_a_commit_costs_the_steps_of_its_conversation_since_the_last_one(shop, agent):
    talk = talks.AGENTS[agent](shop.root).user("Raise the walrus").read("b.py").edit("a.py").agent("Done.")
    talks.Claude(shop.root, "other").user("What is B?").read("b.py").agent("One.")
    shop.commit("Raise A", {"a.py": "A = 2\n"})
    assert "Cost: 7,095 weighted tokens, in 3 steps of 1 conversation" in shop.run("show").stdout
    assert "walrus" not in shop.git("notes", "--ref=agentpack/conversations", "show")
    time.sleep(0.02)
    talk.user("And B").run("sed -i s/1/2/ b.py && git commit -am B")
    shop.commit("Raise B", {"b.py": "B = 2\n"})
    assert steps(shop) == [1]


def test_a_commit_is_charged_to_whoever_ran_git_commit_in_this_work_tree(shop, tmp_path):
    shop.git("worktree", "add", "-q", str(second := tmp_path / "second"))
    elsewhere = second.as_posix()
    bystander = talks.Claude(shop.root, "bystander").user("Go").run('grep -rn "git commit" .').run("git commit-tree x")
    bystander.run(f"git -C {elsewhere} commit -m x").run(f"cd {elsewhere} && git commit -m x")
    message = "-m \"$(cat <<'EOF'\nIt's raised\nEOF\n)\""
    talks.Claude(second, "maker").user("Go").run(f"git --no-pager -C {shop.root.as_posix()} commit {message}")
    shop.commit("Raise A", {"a.py": "A = 2\n"})
    assert steps(shop) == [1]


def test_another_commit_in_between_takes_no_steps_away(shop):
    talks.Claude(shop.root).user("Raise A").read("a.py").edit("a.py").agent("Done.")
    talks.Codex(shop.root, "two").user("Raise B").edit("b.py")
    shop.commit("Raise B", {"b.py": "B = 2\n"})
    assert steps(shop) == [1]
    shop.commit("By hand", {"c.py": "C = 1\n"})
    shop.commit("Raise A", {"a.py": "A = 2\n"})
    assert steps(shop) == [3]
    shop.commit("Both by hand", {"a.py": "A = 3\n", "b.py": "B = 3\n"})
    assert steps(shop) == []


def test_a_conversation_that_commits_in_two_work_trees_pays_for_each_step_once(shop, tmp_path):
    shop.git("worktree", "add", "-q", str(second := tmp_path / "second"))
    talk = talks.Claude(second).user("Raise A").read("a.py").edit("a.py")
    (second / "a.py").write_text("A = 2\n")
    shop.git("-C", str(second), "commit", "-qam", "Raise A")
    time.sleep(0.02)
    talk.folder = str(shop.root)
    talk.user("And B").edit("b.py")
    shop.commit("Raise B", {"b.py": "B = 2\n"})
    assert steps(shop) == [1]


def test_a_fork_does_not_pay_again_for_the_steps_that_it_repeats(shop):
    talk = talks.Claude(shop.root).user("Raise A").edit("a.py")
    shop.commit("Raise A", {"a.py": "A = 2\n"})
    time.sleep(0.02)
    talks.Claude(shop.root, "fork").write(talk.path.read_text()).user("Again").edit("a.py")
    talk.user("Thanks")
    shop.commit("Raise A again", {"a.py": "A = 3\n"})
    assert steps(shop) == [1]


def test_a_commit_by_hand_is_not_charged_to_a_git_commit_that_has_returned(shop):
    talks.Claude(shop.root).user("Reword it").run("git commit --amend -m Begin").agent("Done.")
    shop.commit("By hand", {"a.py": "A = 2\n"})
    assert steps(shop) == []


def test_a_work_tree_that_has_committed_is_still_counted_once_it_is_removed(shop, tmp_path):
    shop.git("worktree", "add", "-q", str(second := tmp_path / "second"))
    talks.Claude(second).user("Raise A").edit("a.py")
    (second / "a.py").write_text("A = 2\n")
    shop.git("-C", str(second), "commit", "-qam", "Raise A")
    assert "in 1 step" in shop.call("git", "-C", str(second), "agentpack", "show").stdout
    shop.git("worktree", "remove", "--force", str(second))
    assert shop.json("stats")["conversations"]["steps"] == 1


def test_an_amend_adds_its_own_steps_and_a_commit_by_hand_costs_nothing(shop):
    talk = talks.Claude(shop.root).user("Raise A").edit("a.py")
    shop.commit("Raise A", {"a.py": "A = 2\n"})
    time.sleep(0.02)
    talk.user("More").edit("a.py").agent("Done.")
    shop.write({"a.py": "A = 3\n"})
    shop.git("commit", "-qa", "--amend", "-m", "Raise A twice")
    assert sorted(steps(shop)) == [1, 2]
    shop.commit("By hand", {"a.py": "A = 4\n"})
    assert steps(shop) == []


def test_the_note_names_only_files_that_the_commit_holds_and_shows(shop):
    shop.commit("More", {"hidden.py": "C = 1\n", ".agentignore": "hidden.py\n"})
    time.sleep(0.02)
    shop.write({"diary.txt": "Dear diary\n"})
    talk = talks.Claude(shop.root).user("Raise A").read("a.py").read("hidden.py").read("diary.txt").read("../away.py")
    talk.run("cat b.py").edit("a.py").edit("diary.txt")
    shop.write({"a.py": "A = 2\n"})
    shop.git("commit", "-qam", "Raise A")
    (noted,) = shop.json("show")["conversations"]
    assert (noted["edited"], noted["read"]) == (["a.py"], ["b.py"])


def test_a_file_that_an_amend_took_out_is_not_published(shop, tmp_path):
    shop.git("init", "-q", "--bare", tmp_path / "origin.git")
    shop.git("remote", "add", "origin", tmp_path / "origin.git")
    talks.Claude(shop.root).user("Raise A").read("b.py").edit("a.py").edit("layoffs.txt")
    shop.commit("Raise A", {"a.py": "A = 2\n", "layoffs.txt": "All\n"})
    shop.git("rm", "-q", "layoffs.txt")
    shop.git("commit", "-q", "--amend", "--no-edit")
    shop.git("push", "-q", "origin", "main")
    shop.run("sync", "--yes")
    published = shop.git("-C", tmp_path / "origin.git", "notes", "--ref=agentpack/conversations", "show", "main")
    assert '"edited": ["a.py"], "read": ["b.py"]' in published and "layoffs" not in published
    assert "a.py" not in shop.run("sync", "--dry-run").stdout


def test_the_first_commit_on_a_branch_from_an_old_one_is_not_charged_for_other_branches(repo, monkeypatch):
    for name, year in {"Start": 2020, "Other work": 2022}.items():
        repo.write({"a.py": name})
        repo.git("add", "a.py")
        repo.git("commit", "-qm", name, f"--date={year}-01-01T00:00Z")
    earlier = talks.Claude(repo.root, "earlier")
    earlier.stamp = lambda: "2021-01-01T00:00:00Z"
    earlier.user("Other work").edit("a.py").agent("Done.")
    repo.git("switch", "-qc", "fix", "HEAD~")
    monkeypatch.setenv("AGENTPACK_HOOKS", "wait")
    setup.init(cwd=repo.root)
    talks.Claude(repo.root).user("Fix").edit("a.py")
    repo.commit("Fix", {"a.py": "fixed"})
    assert steps(repo) == [1]
