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
