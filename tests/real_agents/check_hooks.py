"""What each real agent sends its model once `init --agent` has set it up. `.ci/agents` runs this."""

import json
from pathlib import Path

import pytest
from real_agents.model import Call, Say

ROOT = Path(__file__).parents[2]
TASK = "the invoice total is rounded wrongly"
ROUNDED, CUT = "    return round(sum(lines))", "    return int(sum(lines))"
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
    assert "use its tools or commands" in model.sent(0), "the instructions"
    assert model.sent(0).count("return round(sum(lines))") == 1, "the prompt's pack"
    assert "return 19" in model.news(1)
    # Codex lets a hook replace no result, and Claude Code only a success.
    summarised = {"claude": [2], "codex": []}.get(agent.name, [2, 4])
    assert [step for step in (2, 4, 5) if ".agentpack/logs/" in model.news(step)] == summarised
    assert all(len(model.news(step)) < 3000 for step in summarised)
    assert 4 not in summarised or f"not rounded in {project.root}" in model.news(4)
    assert any(said in model.news(4) for said in ("Exit code 2", '"exit_code":2', "Exit Code: 2", "exit 2"))
    assert "cleaned module 4000" in model.news(5)
    hooks = {one["hook"]: one for one in project.json("stats")["totals"]["hooks"]}
    assert hooks.get("commands", {"times": 0})["times"] == len(summarised) and hooks["prompt"]["added"] > 0
    assert not (project.root / ".agentpack/logs/hooks.log").exists()
    project.run("uninstall")
    assert project.git("status", "--porcelain") == " M shop/invoice.py"


@agents(*WITH_HOOKS)
def test_an_edit_brings_its_facts_once(agent):
    init(agent)
    agent.project.run("remember", "Totals are whole cents.", "--about", "shop/invoice.py::invoice_total")
    first, second = agent.edit("shop/invoice.py", ROUNDED, CUT), agent.edit("shop/invoice.py", CUT, ROUNDED)
    agent.ask("go on", *first, *second, Say("Done."))
    assert "whole cents" in agent.model.news(len(first)) and agent.model.sent().count("whole cents") == 1


@agents(*WITH_HOOKS)
def test_a_stop_that_fails_the_checks_is_refused_once(agent):
    init(agent)
    agent.project.commit("Set up")
    agent.project.git("config", "agentpack.verify", "make test")
    steps = [*agent.edit("shop/invoice.py", ROUNDED, CUT), Say("Done."), Say("It stays.")]
    agent.converse("go on", *steps)
    assert len(agent.model.requests) == len(steps)
    assert "do not pass" in agent.model.news(-1) and "not rounded" in agent.model.news(-1)
    assert "@dataclass.txt" in agent.model.news(-1) and "a mention would attach" not in agent.model.sent()


@agents("claude")
def test_a_subagent_takes_neither_the_code_nor_the_facts_of_its_parent(agent):
    init(agent)
    agent.project.run("remember", "Totals are whole cents.", "--about", "shop/tax.py")
    work = [agent.tool("pack_context", task=TASK), *agent.edit("shop/tax.py", "19", "20")]
    helper = Call("Agent", {"description": "help", "prompt": "go on", "run_in_background": False})
    again = [agent.tool("pack_context", task=TASK), *agent.edit("shop/tax.py", "20", "21")]
    agent.project.git("config", "agentpack.agents.skipHooks", "prompt")
    agent.ask("go on", helper, *work, Say("Helped."), *again, Say("Done."))
    for first in (2, 6):
        assert "return round(sum(lines))" in agent.model.news(first) and "whole cents" in agent.model.news(first + 2)


@agents("claude")
def test_the_checks_wait_for_a_command_in_the_background(agent):
    init(agent)
    agent.permit(allow=["Bash"])
    agent.project.git("config", "agentpack.verify", "make test")
    agent.project.write({".mcp.json": None})  # At a terminal it would ask about the server first.
    late = Call("Bash", {"command": "sleep 8; sed -i s/round/int/ shop/invoice.py", "run_in_background": True})
    steps = [agent.shell("touch early.py"), late, Say("Waiting."), Say("Done."), Say("It stays.")]
    agent.watch(["claude", *agent.at_terminal(), "go on"], *steps, until=lambda _: not agent.model.steps)
    assert "<task-notification>" in agent.model.news(3) and "do not pass" in agent.model.news(4)


@agents("claude")
def test_an_allowed_command_stays_allowed(agent):
    init(agent)
    agent.permit(allow=["Bash(make test:*)"], blockReadsOutsideWorkingDirectories=True)
    assert ".agentpack/logs/" in ran(agent, "make test")


@agents("claude")
def test_a_summary_of_many_failures_arrives_whole(agent):
    init(agent)
    names = (f"{a}{b}{c}" for a in "abcdefgh" for b in "aeiou" for c in "klmnprst")
    log = "".join(f"shop/{name}.c:1:1: error: the declaration of {name} is incompatible with it\n" for name in names)
    agent.project.write({"log": log, "Makefile": "test:\n\t@cat log; exit 1\n"})
    agent.permit(allow=["Bash"])
    shown = ran(agent, "git agentpack run -- make test")
    assert len(shown) > 8000 and "truncated" not in shown and ".agentpack/logs/" in shown


@agents("claude")
def test_claudes_shell_keeps_its_folder(agent):
    init(agent)
    agent.project.write({"shop/Makefile": "test:\n\t@seq -f 'compiled module %g' 1000\n"})
    assert f"{agent.project.root}/.agentpack/logs/" in ran(agent, "cd shop && make test")


@agents("codex")
def test_a_pack_that_is_not_ascii_arrives_whole(agent):
    remark = "    # Итог счёта округляется до целых копеек, иначе сумма не сойдётся\n"
    agent.project.commit(
        "Add", {"shop/invoice.py": f"def invoice_total(lines):\n{remark * 4}    return round(lines)\n"}
    )
    init(agent)
    agent.ask(TASK, Say("Done."))
    assert "Итог счёта" in agent.model.sent(0) and "tokens truncated" not in agent.model.sent(0)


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
    assert "use its tools or commands" in agent.model.sent(0)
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
    assert len(agent.model.requests) == len(steps) and "do not pass" in agent.model.news(-1)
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
    agent.ask(TASK, agent.tool("retrieve_context", path="shop/tax.py"), agent.shell("make test"), Say("Done."))
    assert "return round(sum(lines))" in agent.model.sent(0) and "return 19" in agent.model.news(1)
    assert ".agentpack/logs/" in agent.model.news(2) and len(agent.model.news(2)) < 3000
    init(agent)
    agent.ask(TASK, Say("Done."))
    assert agent.model.sent(0).count("git agentpack guessed this") == 1
