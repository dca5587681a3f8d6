"""What each real agent sends its model once `init --agent` has set it up. `.ci/agents` runs this."""

import json
from pathlib import Path

import pytest
from real_agents.model import Call, Say

ROOT = Path(__file__).parents[2]
TASK = "the invoice total is rounded wrongly"
ROUNDED, CUT = "    return round(sum(lines))", "    return int(sum(lines))"
BROKEN = {"shop/invoice.py": "def invoice_total(lines):\n    return int(sum(lines))\n"}
WITH_HOOKS = ("claude", "codex", "gemini", "opencode")


def agents(*names):
    return pytest.mark.parametrize("agent", names, indirect=True)


def init(agent, *names):
    agent.project.run("init", *(f"--agent={name}" for name in names or [agent.name]), "--yes")


def ran(agent, line, **options):
    """What the model is told of a command."""
    agent.ask("go on", agent.shell(line), Say("Done."), **options)
    return agent.model.news(1)


@agents(*WITH_HOOKS)
def test_from_init_to_uninstall(agent):
    project, model = agent.project, agent.model
    init(agent)
    agent.ask(
        TASK,
        agent.tool("retrieve_context", path="shop/tax.py::TaxRate"),
        agent.shell("make test"),
        agent.shell("sed -i s/round/int/ shop/invoice.py"),
        agent.shell("make test"),
        agent.shell("make test | tail -n 1"),
        Say("Done."),
    )
    assert "git agentpack pack" in model.sent(0), "the instructions"
    assert model.sent(0).count("return round(sum(lines))") == 1, "the prompt's pack"
    assert "return 19" in model.news(1)
    passed, failed = model.news(2), model.news(4)
    assert ".agentpack/logs/" in passed and len(passed) < 3000
    assert f"not rounded in {project.root}" in failed and len(failed) < 3000
    assert any(said in failed for said in ("Exit code 2", '"exit_code":2', "Exit Code: 2", "exit 2"))
    assert "cleaned module 4000" in model.news(5) and ".agentpack/logs/" not in model.news(5)
    hooks = {one["hook"]: one for one in project.json("stats")["totals"]["hooks"]}
    assert hooks["commands"]["times"] == 2 and hooks["prompt"]["added"] > 0
    # Against what the agent shows of these logs by itself, which is a small part of them.
    assert (1000 if agent.name == "claude" else 10_000) < hooks["commands"]["saved"] < 30_000
    assert agent.name != "claude" or hooks["commands"]["saved"] < 4000
    assert not (project.root / ".agentpack/logs/hooks.log").exists()
    project.run("uninstall")
    assert project.git("status", "--porcelain") == " M shop/invoice.py"


@agents(*WITH_HOOKS)
def test_a_resumed_conversation_gets_its_pointers_back(agent):
    init(agent)
    agent.ask(TASK, Say("Done."))
    agent.ask("go on", Say("Done."), flags=agent.resume)
    assert "shop/invoice.py: 1-2 invoice_total" in agent.model.sent(0)


@agents(*WITH_HOOKS)
def test_an_edit_brings_its_facts_once(agent):
    init(agent)
    agent.project.run("remember", "Totals are whole cents.", "--about", "shop/invoice.py::invoice_total")
    first, second = agent.edit("shop/invoice.py", ROUNDED, CUT), agent.edit("shop/invoice.py", CUT, ROUNDED)
    agent.ask("go on", *first, *second, Say("Done."))
    assert "whole cents" in agent.model.news(len(first)) and agent.model.sent().count("whole cents") == 1


@agents(*WITH_HOOKS)
def test_a_stop_that_newly_fails_the_checks_is_refused_once(agent):
    init(agent)
    agent.project.commit("Set up")
    agent.project.git("config", "agentpack.verify", "make test")
    steps = [*agent.edit("shop/invoice.py", ROUNDED, CUT), Say("Done."), Say("It stays.")]
    agent.converse("go on", *steps)
    assert len(agent.model.requests) == len(steps)
    assert "newly fail" in agent.model.news(-1) and "not rounded" in agent.model.news(-1)
    assert "@dataclass.txt" in agent.model.news(-1) and "a mention would attach" not in agent.model.sent()


@agents("claude")
def test_a_compacted_conversation_gets_its_task_back(agent):
    init(agent)
    agent.ask(TASK, Say("Done."))
    agent.start(agent.command("/compact", agent.resume), Say("A summary.", without_tools=True))
    agent.ask("go on", Say("Done."), flags=agent.resume)
    sent = agent.model.sent(0)
    assert "A summary." in sent and f"The latest task in this conversation: {TASK}" in sent


@agents("claude")
def test_claude_permits_just_what_it_would_have(agent):
    project, rule = agent.project, "Bash(make test:*)"
    init(agent)
    project.write(BROKEN)
    agent.permit()
    assert "requires approval" in ran(agent, "make test")
    assert "not rounded" in ran(agent, "make test", flags=["--allowedTools", rule])
    # Rules that come with a repository count only once its folder is trusted.
    project.write({".claude/settings.local.json": json.dumps({"permissions": {"allow": [rule]}})})
    assert "not rounded" in ran(agent, "make test")
    assert "requires approval" in ran(agent, "make test", flags=["--setting-sources", "project"])
    assert "denied" in ran(agent, "make test", flags=["--disallowedTools", rule])
    assert "requires approval" in ran(agent, "WHO=me make test")
    # The original is allowed, and a part of the rewrite would not be.
    assert "compiled module 100" in ran(agent, "make test", flags=["--disallowedTools", "Bash(printf:*)"])
    project.git("add", "-f", ".claude/settings.local.json")
    assert ".agentpack/logs/" not in ran(agent, "make test")


@agents("claude")
@pytest.mark.parametrize("kind", ["deny", "ask"])
def test_claudes_own_rules_see_the_command_inside_a_rewrite(agent, kind):
    """It takes `timeout` off before it looks for a rule, and we do not."""
    init(agent)
    agent.permit(allow=["Bash"])
    assert ".agentpack/logs/" in ran(agent, "timeout 60 make test")
    agent.permit(allow=["Bash"], **{kind: ["Bash(make test:*)"]})
    assert "module" not in ran(agent, "timeout 60 make test")


@agents("claude")
def test_a_summary_of_many_failures_arrives_whole(agent):
    init(agent)
    names = (f"{a}{b}{c}" for a in "abcdefgh" for b in "aeiou" for c in "klmnprst")
    log = "".join(f"shop/{name}.c:1:1: error: the declaration of {name} is incompatible with it\n" for name in names)
    agent.project.write({"log": log, "Makefile": "test:\n\t@cat log; exit 1\n"})
    agent.permit(allow=["Bash"])
    agent.ask("go on", agent.shell("make test"), agent.shell("git agentpack run -- make test"), Say("Done."))
    for shown in (agent.model.news(1), agent.model.news(2)):
        assert len(shown) > 8000 and "truncated" not in shown and ".agentpack/logs/" in shown


@agents("codex")
def test_codex_still_asks_before_a_rewritten_command_and_keeps_its_sandbox(agent):
    init(agent)
    agent.project.write({"Makefile": "test:\n\t@seq 3000; touch ran\n"})
    outside = agent.shell("make test", sandbox_permissions="require_escalated", justification="May I?")
    command = ["codex", "-a", "on-request", "--dangerously-bypass-hook-trust", "go on"]
    agent.watch(command, outside, until=lambda screen: "Action Required" in screen and "summarise" in screen)
    command = [word.replace("workspace-write", "read-only") for word in agent.command("go on")]
    agent.start(command, agent.shell("make test"), Say("Done."))
    assert "Read-only file system" in agent.model.news(1) and '"exit_code":2' in agent.model.news(1)
    assert not (agent.project.root / "ran").exists()


@agents("claude")
def test_claudes_shell_keeps_its_folder(agent):
    init(agent)
    agent.project.write({"shop/Makefile": "test:\n\t@seq 3000; exit 1\n"})
    agent.ask("go on", agent.shell("cd shop && make test"), Say("Done."))
    assert f"{agent.project.root}/.agentpack/logs/" in agent.model.news(1)


@agents("codex")
def test_codex_keeps_its_rules_and_its_terminals(agent):
    init(agent)
    agent.project.write({"shop/Makefile": "test:\n\t@test -t 1 && echo on a terminal\n"})
    agent.ask(
        "go on", Call("exec", 'text(await tools.exec_command({cmd: "cd shop && make test", tty: true}))'), Say(".")
    )
    assert "on a terminal" in agent.model.news(1)
    agent.home.write({".codex/rules/default.rules": 'prefix_rule(pattern=["make"], decision="forbidden")\n'})
    assert "module" not in ran(agent, "make test")


@agents("gemini")
def test_gemini_gets_pointers_for_code_that_it_would_garble(agent):
    init(agent)
    agent.ask("the percent of a TaxRate is wrong", Say("Done."))
    assert "shop/tax.py: 1-4" in agent.model.sent(0) and "-&gt;" not in agent.model.sent(0)


@agents("claude", "codex", "gemini", "opencode", "copilot")
def test_a_page_of_a_long_answer_arrives_whole(agent):
    agent.project.commit("Add", {"long.txt": "".join(f'row {n} says "hello"\n' for n in range(1, 9000))})
    init(agent)
    agent.ask("go on", agent.tool("retrieve_context", path="long.txt", max_tokens=50_000), Say("Done."))
    page = agent.model.news(1)
    assert "[Page 1 of" in page and all(f"row {n} " in page for n in range(1, page.count("says")))


@agents("copilot")
def test_copilot_has_the_instructions_and_takes_the_prompt_and_stop_hooks_of_another(agent):
    init(agent)
    agent.ask(TASK, Say("Done."))
    assert "git agentpack pack" in agent.model.sent(0)
    init(agent, "claude")
    agent.ask(TASK, Say("Done."))
    assert "return round(sum(lines))" in agent.model.sent(0)
    agent.project.commit("Set up")
    agent.project.git("config", "agentpack.verify", "make test")
    steps = [
        agent.shell("sed -i s/round/int/ shop/invoice.py"),
        agent.shell("make test"),
        Say("Done."),
        Say("It stays."),
    ]
    agent.ask("go on", *steps)
    assert len(agent.model.requests) == len(steps) and "newly fail" in agent.model.news(-1)
    agent.project.run("uninstall", "--yes")
    assert agent.project.git("diff", "--name-only", "HEAD~") == "shop/invoice.py"


@agents("claude", "gemini")
def test_one_install_serves_a_repository_without_init(agent):
    if agent.name == "claude":
        agent.permit(allow=["Bash(make test:*)", "mcp__plugin_agentpack_agentpack"])
        commands = [
            ["claude", "plugin", "marketplace", "add", ROOT],
            ["claude", "plugin", "install", "agentpack@agentpack"],
        ]
    else:
        agent.home.write(
            {
                ".gemini/trustedFolders.json": json.dumps(
                    {str(agent.project.root): "TRUST_FOLDER", str(ROOT): "TRUST_FOLDER"}
                )
            }
        )
        commands = [["gemini", "extensions", "install", ROOT / "plugins/gemini", "--consent"]]
    for command in commands:
        done = agent.start(command)
        assert done.returncode == 0, done.stdout + done.stderr
    agent.project.write(BROKEN)
    agent.ask(TASK, agent.tool("retrieve_context", path="shop/tax.py"), agent.shell("make test"), Say("Done."))
    assert "return int(sum(lines))" in agent.model.sent(0) and "return 19" in agent.model.news(1)
    assert "not rounded" in agent.model.news(2) and len(agent.model.news(2)) < 3000
    init(agent)
    agent.ask(TASK, Say("Done."))
    assert agent.model.sent(0).count("git agentpack chose this") == 1
