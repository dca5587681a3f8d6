"""Starting a server takes seconds, so each test makes many calls of one."""

import json
import re
import subprocess

from agentpack_git import tokens
from agentpack_git.api import packs

import calls
from sandbox import ODD_NAME

PARAMETERS = {
    "pack_context": "task mode budget since page",
    "find_code": "queries uses regex paths max_tokens page",
    "trace_code": "start to callers depth max_tokens page",
    "retrieve_context": "path block_id targets mode kind allow_stale max_tokens page",
    "change_impact": "since",
    "compress_output": "path content kind max_tokens page",
    "skill_view": "name file page",
    "search_memory": "query about page",
    "remember": "text about replaces",
    "lesson_feedback": "id helpful note",
    "get_stats": "",
}
INVOICE = 'def invoice_total(lines):\n    """Round the invoice total."""\n    return int(sum(lines))\n'
FILES = {
    "shop/invoice.py": INVOICE,
    "shop/login.py": "def login(user, password):\n    return user.check(password)\n",
    ".agents/skills/ship/SKILL.md": "---\nname: ship\ndescription: Cut a release.\n---\nTag it, then push.\n",
    ".agents/skills/ship/steps.md": "First bump the version.\n",
}
LABEL = re.compile(r"\n\[Page (\d+) of (\d+)\. .*\]$")


def without_time(pack):
    return re.sub(r'"time":"[^"]+"', "", pack)


def read_on(server, first, tool, **arguments):
    last = int(LABEL.search(first)[2])
    pages = [first, *(server.call(tool, **arguments, page=number) for number in range(2, last + 1))]
    assert all(tokens.counter().count(page) < 10_000 for page in pages)
    assert f"its last page is {last}" in server.refusal(tool, **arguments, page=last + 1)
    return "".join(LABEL.sub("", page) for page in pages)


def test_each_tool_answers_as_its_command_does_and_refuses_with_a_hint(repo, connect):
    repo.commit("Start", FILES | {".env": "TOKEN=hunter2\n"})
    repo.commit("Round\n\nLesson: invoice totals are in cents", {"shop/invoice.py": INVOICE + "CENTS = 100\n"})
    (lesson,) = calls.learn("HEAD~1", cwd=repo.root).lessons
    with connect(repo.root) as server:
        assert "error: no task to go on" in server.refusal("pack_context")
        pack = server.call("pack_context", task="round the invoice total", mode="lite")
        assert INVOICE in pack and lesson.id in pack
        assert without_time(pack) == without_time(packs.pack(mode="lite", cwd=repo.root).text)
        least = re.search(r"--budget (\d+)", server.refusal("pack_context", budget=5))[1]
        assert tokens.counter().count(server.call("pack_context", budget=int(least) + 20)) <= int(least) + 20

        block = packs.pack(cwd=repo.root).record.files[0].blocks[0]
        assert "def invoice_total" in server.call("retrieve_context", block_id=block.id)
        both = server.call("retrieve_context", path="shop/login.py:1-1", targets=["shop/invoice.py::invoice_total"])
        assert both == packs.retrieve(["shop/login.py:1-1", "shop/invoice.py::invoice_total"], cwd=repo.root).text
        assert "hint: nearest: shop/invoice.py" in server.refusal("retrieve_context", path="shop/invoce.py")
        assert "outside the repository" in server.refusal("retrieve_context", path="../outside.py")
        assert "hunter2" not in server.refusal("retrieve_context", path=".env")
        assert "hint: use one of full" in server.refusal("retrieve_context", path="shop/login.py", mode="all")

        log = "".join(f"ok {n} - adds\n" for n in range(1, 400)) + "not ok 400 - rounds cents\n1..400\n"
        summary = server.call("compress_output", content=log)
        assert "rounds cents" in summary and len(summary) < len(log) / 5
        repo.write({"ci.log": log})
        assert "rounds cents" in server.call("compress_output", path="ci.log")
        assert "outside the repository" in server.refusal("compress_output", path="../ci.log")
        server.call("compress_output", content="$(touch ran); `touch ran`")
        assert not (repo.root / "ran").exists()

        assert re.search(r"Tag it, then push.*steps\.md", server.call("skill_view", name="ship"), re.S)
        assert server.call("skill_view", name="ship", file="steps.md") == "First bump the version.\n"
        assert "installed: ship" in server.refusal("skill_view", name="deploy")
        assert "hint:" in server.refusal("skill_view", name="ship", file="../../../shop/login.py")

        assert lesson.text in server.call("search_memory", query="cents")
        assert server.call("search_memory", query="zeppelin") == "Nothing matches."
        assert "Round" in server.call("search_memory", about="shop/invoice.py")
        noted = server.call("remember", text="Never round twice", about=["shop/invoice.py"])
        assert "about shop/invoice.py" in noted and "Never round twice" in server.call("pack_context")
        assert "is now retired" in server.call("lesson_feedback", id=lesson.id, helpful=False)
        assert lesson.id not in server.call("pack_context")
        assert "is search_memory" in server.refusal("lesson_feedback", id="nonesuch", helpful=True)
        assert "`id` is empty" in server.refusal("lesson_feedback", id="", helpful=True)
        assert "`helpful` is missing" in server.refusal("lesson_feedback", id=lesson.id)

        assert server.call("get_stats") == repo.run("stats").stdout
        assert "use one of pack_context" in server.refusal("run_command", command="true")


def test_one_server_follows_edits_commits_and_branches_and_takes_parallel_calls(repo, connect):
    repo.commit("Start", FILES)
    repo.git("branch", "old")
    repo.commit("Add a folder", {"web/app.py": "def app():\n    return 1\n"})
    with connect(repo.root / "web") as server:
        server.call("pack_context", task="round the invoice total")
        repo.write({"shop/invoice.py": INVOICE.replace("int(", "round(")})
        stale = server.refusal("retrieve_context", path="shop/invoice.py")
        assert "changed since the pack" in stale and "is the argument allow_stale" in stale
        assert "round(sum" in server.call("retrieve_context", path="shop/invoice.py", allow_stale=True)
        assert "round(sum" in server.call("pack_context")
        assert repo.commit("Round") in server.call("pack_context")

        repo.git("checkout", "-q", "old")
        assert not (repo.root / "web").exists()
        old = server.call("pack_context", task="round the invoice total")
        assert "On branch old" in old and "round(sum" not in old

        repo.write({f"shop/{ODD_NAME}.py": "def espresso():\n    return 1\n"})
        assert "def espresso" in server.call("pack_context", task="fix espresso")

        calls = {}
        for number in range(6):
            calls[f"case{number}"] = server.start("pack_context", task=f"fix the login for case{number}")
            calls[f"fault{number}"] = server.start("compress_output", content=f"error: fault{number}\n")
        reads = [server.start("retrieve_context", path="shop/login.py") for _ in range(6)]
        assert all(word in server.text(call) for word, call in calls.items())
        assert all("def login" in server.text(call) for call in reads)
        assert re.search(r"compress +6 ", server.call("get_stats"))


def test_later_pages_come_from_the_answer_that_page_one_did(repo, connect):
    table = "".join(f"def ledger_{n}(amount):\n    return amount * {n}  # ledger row\n\n\n" for n in range(160))
    repo.commit("Start", {f"ledger_{n}.py": table + f"PART = {n}\n" for n in range(8)})
    with connect(repo.root) as server:
        asked = {"task": "rewrite every ledger row", "mode": "deep"}
        first = server.call("pack_context", **asked)
        whole = repo.read(".agentpack/context.md")
        repo.write({"ledger_0.py": "changed = True\n"})
        other = server.call("pack_context", task="ledger amount", mode="deep")
        assert read_on(server, first, "pack_context", **asked) == whole
        assert "def ledger_" in read_on(server, other, "pack_context")
        assert "call it without `page`" in server.refusal("pack_context", task="never asked", page=2)
        assert not LABEL.search(server.call("pack_context", task="rewrite every ledger row"))

        targets = [f"ledger_{n}.py" for n in range(1, 8)]
        first = server.call("retrieve_context", targets=targets)
        assert read_on(server, first, "retrieve_context") == packs.retrieve(targets, cwd=repo.root).text
        assert re.search(r"pack +3 ", server.call("get_stats"))


def test_outside_a_repository_it_serves_explains_and_prints_only_the_protocol(tmp_path):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(["git", "agentpack", "mcp"], cwd=tmp_path, text=True, **pipes) as server:

        def ask(method, **params):
            print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=server.stdin)
            server.stdin.flush()
            return json.loads(server.stdout.readline())["result"]

        assert len(ask("initialize", **hello)["instructions"]) < 2000
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=server.stdin)
        tools = ask("tools/list")["tools"]
        assert {tool["name"]: " ".join(tool["inputSchema"]["properties"]) for tool in tools} == PARAMETERS
        assert tokens.counter().count(json.dumps(tools)) <= 1760  # The estimate is 3% above the exact 1,700.

        refused = ask("tools/call", name="pack_context", arguments={"task": "anything"})
        assert refused["isError"] and re.search("not in a git repository.*\nhint: ", refused["content"][0]["text"])
        assert not ask("tools/call", name="compress_output", arguments={"content": "error: x"})["isError"]
        subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
        assert not ask("tools/call", name="get_stats")["isError"]
        assert server.communicate(timeout=60) == ("", "") and server.returncode == 0
