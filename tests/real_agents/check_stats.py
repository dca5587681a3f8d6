"""`stats` against what each real agent was billed by the model, and against its own count. `.ci/agents` runs this."""

import json
import re

import pytest
from real_agents.check_hooks import WITH_HOOKS, agents
from real_agents.model import Call, Say


def spent(agent):
    return agent.project.json("stats")["conversations"]


def as_billed(steps):
    """The scripted model reports the same usage for each request."""
    return {"input": 1000 * steps, "cached": 9000 * steps, "written": 0, "output": 50 * steps}


def own_count(agent, done):
    """The tokens that the agent says it has read, cached or not, and generated."""
    if agent.name == "claude":
        (used,) = json.loads(done.stdout)["modelUsage"].values()
        return used["inputTokens"] + used["cacheReadInputTokens"], used["outputTokens"]
    if agent.name == "codex":
        used = json.loads(done.stdout.splitlines()[-1])["usage"]
        return used["input_tokens"], used["output_tokens"]
    if agent.name == "gemini":
        # It also asks a small model which one should answer, and keeps that request out of its transcript.
        roles = [model["roles"] for model in json.loads(done.stdout)["stats"]["models"].values()]
        models = [role["main"]["tokens"] for role in roles if "main" in role]
        return sum(used["prompt"] for used in models), sum(used["candidates"] for used in models)
    if agent.name == "opencode":
        events = map(json.loads, done.stdout.splitlines())
        steps = [event["part"]["tokens"] for event in events if event["type"] == "step_finish"]
        return sum(used["input"] + used["cache"]["read"] for used in steps), sum(used["output"] for used in steps)
    read, generated = re.search(r"↑ ([\d.]+)k.*↓ (\d+)", done.stdout + done.stderr).groups()
    return float(read) * 1000, int(generated)


@agents(*WITH_HOOKS, "copilot")
def test_the_totals_are_the_agents_own(agent):
    as_json = {"codex": ["--json"], "opencode": ["--format=json"], "copilot": []}
    flags = as_json.get(agent.name, ["--output-format=json"])
    done = agent.ask("Run the tests.", agent.shell("make test"), agent.shell("make test"), Say("Done."), flags=flags)
    found = spent(agent)
    assert (found["count"], found["steps"], found["tokens"]) == (1, 3, as_billed(3))
    assert own_count(agent, done) == (30_000, 150)


@agents("claude")
def test_a_subagent_and_a_fork_of_claude_code(agent):
    task = {"description": "Look", "prompt": "Look.", "subagent_type": "Explore", "run_in_background": False}
    done = agent.ask("Look.", Call("Agent", task), Say("Seen."), Say("Done."), flags=["--output-format=json"])
    found, dollars = spent(agent), json.loads(done.stdout)["total_cost_usd"]
    assert (found["count"], found["tokens"]) == (1, as_billed(3)) and own_count(agent, done) == (30_000, 150)
    assert found["causes"]["subagents"] and found["dollars"] == pytest.approx(dollars, abs=0.0001)
    agent.ask("Again.", Say("Done."), flags=[*agent.resume, "--fork-session"])
    found = spent(agent)
    assert (found["count"], found["tokens"]) == (2, as_billed(4))
    assert found["dollars"] == pytest.approx(dollars * 4 / 3, rel=0.2)
