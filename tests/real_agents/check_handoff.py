"""Handing over between the real agents, from the transcripts that they really write. `.ci/agents` runs this."""

import pytest
from real_agents import drivers
from real_agents.check_hooks import CUT, ROUNDED, WITH_HOOKS, agents, init
from real_agents.model import Say

RULE, ANSWER = "Stop rounding the invoice total, and never touch the tax.", "It is cut now. The docs remain."


def work(agent):
    steps = agent.edit("shop/invoice.py", ROUNDED, CUT) if agent.name != "copilot" else []
    agent.ask(RULE, *steps, agent.shell("make test"), Say(ANSWER))


@agents(*WITH_HOOKS, "copilot")
def test_its_transcript_is_read(agent):
    work(agent)
    found = agent.project.json("handoff")
    assert [prompt.strip('"') for prompt in found["prompts"]] == [RULE] and f"> {ANSWER}" in found["text"]
    if agent.name == "copilot":
        assert "`make test` passed" in found["text"]
    else:
        assert found["edited"] == ["shop/invoice.py"] and "`make test` FAILED" in found["text"]


@agents(*WITH_HOOKS)
def test_a_first_prompt_that_refers_back_gets_it(agent):
    init(agent)
    work(agent)
    agent.ask("continue", Say("Done."))
    assert RULE in agent.model.sent(0) and ANSWER in agent.model.sent(0)
    agent.ask("What is the capital of France?", Say("Paris."))
    assert "git agentpack handoff" in agent.model.sent(0) and ANSWER not in agent.model.sent(0)


@agents("claude")
def test_from_claude_code_to_codex(agent, home):
    init(agent, "claude", "codex")
    work(agent)
    codex = drivers.Codex(agent.project, home, agent.model)
    codex.ask("continue where we left off", Say("Done."))
    assert f"> {RULE}" in codex.model.sent(0) and "shop/invoice.py: 1-2 invoice_total" in codex.model.sent(0)


@agents("claude")
def test_a_manual_compaction_brings_it(agent):
    init(agent)
    work(agent)
    agent.start(agent.command("/compact", agent.resume), Say("A summary.", without_tools=True))
    agent.ask("go on", Say("Done."), flags=agent.resume)
    assert "A summary." in agent.model.sent(0) and f"> {RULE}" in agent.model.sent(0)


@agents("claude")
@pytest.mark.parametrize("fresh_starts", [True, False])
def test_a_large_conversation_starts_afresh_only_between_turns(agent, fresh_starts):
    agent.project.run("init", "--agent=claude", "--yes", *["--fresh-starts"][:fresh_starts])
    agent.model.cached = 95_000
    work(agent)
    assert "# Handoff" not in agent.model.sent() and len(agent.model.requests) == 4
    agent.model.cached = 9000
    agent.ask("Now the docs.", Say("A summary.", without_tools=True), Say("Done."), flags=agent.resume)
    sent = agent.model.sent()
    assert "Now the docs." in sent and "good moment for /clear" not in sent
    assert (f"> {RULE}" in sent and "A summary." in sent) == fresh_starts
