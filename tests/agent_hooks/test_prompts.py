"""The pack that comes in with a prompt."""

import json
import shutil

import pytest
from agent_hooks.sending import added, send

from agentpack_git.agent_hooks import dispatch
from agentpack_git.agent_hooks.events import HookEvent
from agentpack_git.agents.inserts.hooks import command
from agentpack_git.api import setup

import talks

COMMAND = command("prompt-hook")
TASK = "the invoice total is rounded wrongly"


def event(prompt=TASK, name="UserPromptSubmit", **more):
    return json.dumps({"hook_event_name": name, "prompt": prompt, **more})


def prompt_hook(given, cwd):
    return dispatch.answer(HookEvent("", json.loads(given), str(cwd)))


@pytest.mark.parametrize("name", ["UserPromptSubmit", "BeforeAgent"])
def test_a_task_gets_its_code_and_leaves_only_its_cost(project, home, name):
    before = project.picture()
    given = event(f"{TASK} for xylophones", name, cwd=str(project.root / "shop"))
    output = json.loads(project.call("sh", "-c", COMMAND, stdin=given, cwd=home).stdout)["hookSpecificOutput"]
    assert output["hookEventName"] == name
    assert "return round(sum(lines))" in output["additionalContext"]
    assert {path: file for path, file in project.picture().items() if not path.startswith(".agentpack")} == before
    stats = json.loads(project.run("stats", "--json").stdout)
    assert (stats["latest_pack"], stats["totals"]["prompt_packs"]) == (None, 1)
    assert stats["totals"]["prompt_tokens"] > 0
    assert "prompt hook" in project.run("stats").stdout
    files = (path for folder in (project.root, home) for path in folder.rglob("*") if path.is_file())
    assert [path for path in files if b"xylophon" in path.read_bytes()] == []


def test_other_prompts_get_nothing_even_with_work_in_progress(project, monkeypatch):
    project.write({"shop/login.py": "def login():\n    return 'yes, thanks: commit it'\n"})
    prompts = ["", "yes", "Thanks!", "/clear", "/review login", "commit it", "ok, go ahead and push", "👍", "LGTM"]
    prompts += ["run the tests again", "how tall is the Eiffel tower?"]
    assert [prompt for prompt in prompts if prompt_hook(event(prompt), cwd=project.root)] == []
    assert prompt_hook(event("fix login"), cwd=project.root)
    for name, value in {"AGENTPACK_HOOKS": "0", "AGENTPACK_ITERATION": "1", "AGENTPACK_TASK": TASK}.items():
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            assert prompt_hook(event(), cwd=project.root) == ""


def test_a_request_for_an_overview_gets_the_map(project):
    for prompt in ("give me an overview", "what does this project do?"):
        assert "Map of ./" in prompt_hook(event(prompt), cwd=project.root), prompt


def test_a_question_about_a_flow_gets_the_chain(project):
    project.write(
        {"jobs.py": "def upload():\n    relay()\n\ndef relay():\n    persist()\n\ndef persist():\n    pass\n"}
    )
    assert "5: persist()" in prompt_hook(event("How does upload reach persist?"), cwd=project.root)


def test_a_task_of_everyday_words_is_a_task(project):
    project.commit("Add", {"calc.py": "def add(a, b):\n    return a - b\n\n\ndef run():\n    return add(1, 2)\n"})
    for prompt in ("fix the add function, it subtracts", "run() is wrong", "corrige le calcul dans invoice_total"):
        assert prompt_hook(event(prompt), cwd=project.root), prompt


def test_the_answer_stays_within_the_agents_limit(project, vocabulary):
    # Few tokens for their length.
    body = "".join(f"def invoice_total_{n}():\n    return '{'-─' * 80}'\n\n\n" for n in range(40))
    project.commit("Pad", {f"shop/invoice_{n}.py": body for n in range(4)})
    for prompt in (TASK, f"{TASK} 😀\ud800\n" * 50_000):
        assert 300 < len(added(prompt_hook(event(prompt), cwd=project.root)).encode()) <= 9000


@pytest.mark.parametrize("given", ["", "{", "[]", b"\xff\0", event(7), event(name=[]), event("zzz", cwd="\0")])
def test_bad_input_and_bad_flags_exit_0(project, given):
    assert project.run("prompt-hook", "--nope", "--help=x", "more", stdin=given).stdout == ""


def test_no_repository_no_install_and_no_reader_exit_0(project, home):
    assert project.run("prompt-hook", stdin=event(), cwd=home).stdout == ""
    (home / "git").symlink_to(shutil.which("git"))
    assert project.call("/bin/sh", "-c", COMMAND, stdin=event(), env={"PATH": str(home)}).stdout == ""
    # Only Gemini CLI shows the stderr of a hook that has succeeded.
    done = project.call("/bin/sh", "-c", command("hook gemini"), stdin=event(), env={"PATH": str(home)})
    assert done.stdout + done.stderr == ""
    project.call("bash", "-o", "pipefail", "-c", "git agentpack prompt-hook | true", stdin=event())


def test_a_failure_is_logged_without_the_prompt(project):
    project.write({"agentpack.yml": "context: ["})
    assert project.run("prompt-hook", stdin=event()).stdout == ""
    log = project.read(".agentpack/logs/hooks.log")
    assert "UserPromptSubmit hook: agentpack.yml" in log and "invoice" not in log


def test_after_the_first_task_only_new_ground_gets_an_answer(project):
    refund = "def refund_payment(payment):\n    if payment.settled:\n        return gateway.reverse(payment)\n"
    request = "def open_request(pull):\n    if pull.added:\n        return pull.test\n"
    project.commit("Add", {"shop/refunds.py": refund, "shop/request.py": request})

    def answer(prompt, session="one"):
        return prompt_hook(event(prompt, session_id=session), cwd=project.root)

    assert "return round(sum(lines))" in answer(TASK)
    later = [TASK, "now add a test for that", "open a pull request", "the total of the invoice is still wrong"]
    assert [prompt for prompt in later if answer(prompt)] == []
    assert "gateway.reverse" in answer("a settled payment is refunded twice")
    assert not answer("fix refund_payment")
    assert "return round(sum(lines))" in answer(TASK, session="other")


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_what_a_conversation_has_read_is_never_sent(project, agent):
    talk = talks.AGENTS[agent](project.root).user("Look around").read("shop/invoice.py").agent("Seen.")

    def pack(prompt):
        name = "BeforeAgent" if agent == "gemini" else "UserPromptSubmit"
        return added(send(project, name, agent, prompt=prompt, transcript_path=str(talk.path)))

    assert [pack(prompt) for prompt in (TASK, "fix invoice_total", "should the login be in its own file?")] == [""] * 3
    answer = pack("fix the password check in login(), as the invoice does it")
    assert "user.check(password)" in answer and "invoice" not in answer


@pytest.mark.parametrize(
    "form",
    [
        "<system_instruction>You work in a host. Mind the login and the password.</system_instruction>\n{}",
        "<ide_opened_file>The user opened shop/login.py.</ide_opened_file>{}",
        "/fix-bug {}",
        "# Context from my IDE setup:\n## Active file: shop/login.py\n## My request for Codex:\n{}",
        "[Image: source: /shots/login password check.png] {}",
    ],
)
def test_a_wrapper_is_seen_through_and_the_prompt_is_not_echoed(project, form):
    answer = added(send(project, "UserPromptSubmit", prompt=form.format(TASK)))
    assert "return round" in answer and "user.check" not in answer and "wrongly" not in answer


@pytest.mark.parametrize(
    ("name", "form"),
    [("plan.md", "Implement {}"), ("pasted text.txt", "See these:\n- {}"), ("my plan.rst", 'Implement "{}"')],
)
def test_a_named_plan_or_attachment_is_followed_and_not_quoted(project, home, name, form):
    (home / name).write_text("# Zebra\nThe invoice total is rounded wrongly. Mend `invoice_total`.\n")
    answer = added(send(project, "UserPromptSubmit", prompt=form.format(home / name)))
    assert "shop/invoice.py" in answer and "Zebra" not in answer


@pytest.mark.parametrize(
    "prompt", ["Implement docs/our\\ plan.md", "Write a.md, b.md and c.md, as `docs/our plan.md` says"]
)
def test_a_plan_in_the_work_tree_brings_its_code_and_not_itself(project, prompt):
    project.write({"docs/our plan.md": "# Zebra\nThe invoice total is rounded wrongly. Mend `invoice_total`.\n"})
    answer = added(send(project, "UserPromptSubmit", prompt=prompt))
    assert "shop/invoice.py" in answer and "Zebra" not in answer


@pytest.mark.parametrize("prompt", ["review {}", "fix the explanation in {}", "fix the specific zebra in {}"])
@pytest.mark.parametrize("edit", ["", "More.\n"])
def test_a_named_page_is_no_plan_and_is_only_pointed_at(project, prompt, edit):
    page = "# Zebra\nThe invoice total is rounded by `invoice_total`.\n"
    project.commit("Add", {"docs/zebra.md": page})
    project.write({"docs/zebra.md": page + edit})
    answer = added(send(project, "UserPromptSubmit", prompt=prompt.format("docs/zebra.md")))
    assert "## Likely files\n- docs/zebra.md" in answer and "round" not in answer


def test_a_search_that_ends_in_silence_is_counted_as_waiting(project):
    assert send(project, "UserPromptSubmit", prompt="how tall is the Eiffel tower?") == ""
    (waited,) = project.json("stats")["added"]
    assert (waited["hook"], waited["times"], waited["added"]) == ("prompt", 0, 0) and waited["seconds"] > 0
    assert project.json("perf")["history"] == []


def test_a_small_file_comes_without_its_licence(project):
    licence = "".join(f" * {line}\n" for line in ["Copyright 2012 Shop. Licensed under the Apache License."] * 12)
    code = "package shop;\n\nclass Quagga {\n    int countStripes() {\n        return 1 + 2;\n    }\n}\n"
    project.commit("Add", {"Quagga.java": f"/*\n{licence} */\n{code}"})
    answer = added(send(project, "UserPromptSubmit", prompt="fix Quagga.countStripes"))
    assert "return 1 + 2" in answer and "Copyright" not in answer


def test_a_file_that_the_agent_attaches_is_not_shown_again(project):
    answer = added(send(project, "UserPromptSubmit", prompt="fix the rounding in @shop/invoice.py"))
    assert "shop/invoice.py" in answer and "return round" not in answer
    assert send(project, "UserPromptSubmit", prompt="now fix login() in @shop/login.py") == ""


@pytest.mark.parametrize("source", ["note", "conversation", "branch"])
def test_what_was_needed_lately_is_named_too(project, source):
    others = {f"parts/part{n}.py": f"def part{n}():\n    return {n}\n" for n in range(40)}
    project.commit("Add parts", others | {"core/zq.py": "QUANTUM = 100\n"})
    project.commit("Grow parts", {path: f"{text}# More.\n" for path, text in others.items()})
    setup.init(cwd=project.root)

    def is_named(session):
        return "core/zq.py" in added(send(project, "UserPromptSubmit", prompt=TASK, session=session))

    assert not is_named("before")
    if source == "branch":
        project.git("switch", "-qc", "topic")
        project.commit("Work", {"core/zq.py": "QUANTUM = 10\n"})
    else:
        talk = talks.Claude(project.root).user("Work").read("core/zq.py").edit("shop/invoice.py").agent("Done.")
    if source == "note":
        # History passes over a commit this large, so only its note can tell.
        project.commit("Work", others | {"shop/invoice.py": project.read("shop/invoice.py") + "# More.\n"})
        talk.path.unlink()
    assert is_named("after")


def test_a_subagent_and_a_compacted_conversation_get_the_code_again(project):
    def pack(**more):
        return added(send(project, "UserPromptSubmit", prompt=TASK, **more))

    assert "return round" in pack() and pack() == ""
    assert "return round" in pack(agent_id="helper")
    send(project, "SessionStart", source="compact")
    assert "return round" in pack()


def test_outside_the_agents_folder_only_tracked_files_are_sent(project, monkeypatch):
    skill = "---\nname: totals\ndescription: Mend an invoice total that is rounded wrongly. PRIVATE\n---\nPRIVATE\n"
    outside = {
        "diary/PRIVATE.py": "def invoice_total_rounded():\n    return 'PRIVATE'\n",
        "AGENTS.md": "PRIVATE rules\n",
        ".claude/skills/totals/SKILL.md": skill,
    }
    project.write({**outside, "work/draft.py": "def rounded_invoice_total():\n    return 'draft'\n"})
    project.run("run", "--", "echo 'diary/PRIVATE.py:1: error: PRIVATE'; exit 1", status=1)
    project.run("pack", TASK)
    inside = {"cwd": str(project.root / "work")}
    handoff = send(project, "SessionStart", source="compact", **inside)
    pack = send(project, "UserPromptSubmit", prompt=TASK, **inside)
    assert "work/draft.py" in handoff and "return round" in pack and "'draft'" in pack
    assert "PRIVATE" not in handoff + pack
    # An agent that was started at the top works in all of it, wherever its shell has gone.
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project.root))
    assert "PRIVATE" in send(project, "UserPromptSubmit", prompt=TASK, session="other", **inside)
