"""`wrap` and the loop with each real agent. `.ci/agents` runs this."""

import json

import pytest
from real_agents.model import FRESH, WRITTEN, Say

TASK = "invoice_total must round, as @dataclass.txt and TaxRate.percent do"
BEFORE, AFTER = "    return int(sum(lines))", "    return round(sum(lines))"
CLAIM = {"status": "changed", "summary": "it rounds now, " * 8 + "as asked", "files_changed": ["shop/invoice.py"]}


def agents(*names):
    return pytest.mark.parametrize("agent", names, indirect=True)


@pytest.fixture(autouse=True)
def broken(project):
    project.commit("Break", {"shop/invoice.py": f"def invoice_total(lines):\n{BEFORE}\n"})


def loop(agent, task, *steps):
    command = ["git", "agentpack", "work", task, "--run", "--runner-adapter", agent.name, "--verify", "make test"]
    done = agent.start([*command, "--json"], *steps)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


@agents("claude", "codex", "gemini", "opencode")
def test_the_loop_allows_our_tools_and_counts_no_cached_input(agent):
    agent.project.run("init", "--agent", agent.name)
    agent.project.commit("Set up")
    if agent.name == "claude":
        agent.permit()
    steps = [
        agent.tool("retrieve_context", path="shop/tax.py"),
        agent.shell("git agentpack run -- make test"),
        *agent.edit("shop/invoice.py", BEFORE, AFTER),
        Say(json.dumps(CLAIM)),
    ]
    result = loop(agent, TASK, *steps)
    assert result["stop_reason"] == "ready_to_finish", result
    assert "return 19" in agent.model.news(1) and "not rounded" in agent.model.news(2)
    assert "@dataclass.txt" in agent.model.sent(0) and "a mention would attach" not in agent.model.sent(0)
    assert result["risk"]["findings"] == []
    # An agent may count one more request of its own, as for a title.
    assert result["tokens"] / (FRESH + WRITTEN) in (agent.model.replies, agent.model.replies + 1)


@agents("aider")
def test_aider_keeps_its_conventions_fetches_nothing_and_leaves_nothing(agent):
    project = agent.project
    project.commit("Rules", {".aider.conf.yml": "read: [RULES.md]\n", "RULES.md": "Prices are in cents.\n"})
    edit = f"shop/invoice.py\n```python\n<<<<<<< SEARCH\n{BEFORE}\n=======\n{AFTER}\n>>>>>>> REPLACE\n```\n"
    answer = Say(edit + json.dumps(CLAIM), without_tools=True)
    result = loop(agent, f"invoice_total must round; see {agent.model.url}/ticket", answer, answer, answer)
    assert result["stop_reason"] == "ready_to_finish", result
    assert "Prices are in cents." in agent.model.sent(0) and agent.model.fetched == []
    assert CLAIM["summary"] in project.read(".agentpack/loop_handoff.md")
    assert project.git("status", "--porcelain") == " M shop/invoice.py"


@agents("gemini")
def test_an_untrusted_folder_is_named_as_the_cause(agent):
    agent.home.write({".gemini/trustedFolders.json": "{}"})
    assert "trust the folder" in str(loop(agent, TASK))


@agents("claude", "codex", "gemini", "opencode", "aider")
def test_wrap_hands_the_pack_over_at_a_terminal(agent):
    command = ["git", "agentpack", "wrap", agent.name, "--task", TASK, "--", *agent.at_terminal()]
    agent.watch(command, Say("Done.", without_tools=agent.name == "aider"), until=lambda _: agent.model.requests)
    sent = agent.model.sent(0)
    assert "invoice_total must round" in sent and "a mention would attach" not in sent
    assert (
        f"Read {agent.project.root}/.agentpack/context.md" if agent.name in ("codex", "opencode") else BEFORE
    ) in sent
