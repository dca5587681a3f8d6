"""The time of every command, MCP tool and hook, as a multiple of `python -c 'import pygit2, click, sqlite3'`.

    all_speed.py REPOSITORY... [--times 10] [--rounds 3]

Each round is a piece of work in a scratch clone of a Python project, with a new task and new names, and the floor is
timed between its steps. A figure is a ratio of median CPU times. The edits go to the file that changed most often of
late. The usual size is a transcript of 5 MB, a log of 1 MB and 10 skills. With --times, the last repository is timed
again with so many times its files, and so many times those. Needs Linux, for the server's CPU time. Set
TIKTOKEN_CACHE_DIR for exact counts.
"""

import argparse
import ast
import ctypes
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from itertools import cycle
from pathlib import Path
from statistics import median

from handoff_speed import converse, seconds
from mcp_speed import server_cpu
from output_speed import LOGS
from pack_speed import IMPORT, TOOL, clone_of, git, multiply, new_names, new_tasks

from agentpack_git.agents.inserts.hooks import command
from agentpack_git.agents.table import AGENTS
from agentpack_git.cli.main_group import GROUPS
from agentpack_git.mcp_server.tools import TOOLS

PR_SET_CHILD_SUBREAPER = 36


class Work:
    def __init__(self, clone, times):
        self.clone, self.costs, self.floor = clone, defaultdict(list), []
        self.tasks, self.names = new_tasks(clone), new_names(clone)
        lately = git(clone, "log", "-300", "--format=", "--name-only", "--", "*.py", ":!*test*").split()
        self.source = Counter(filter(os.path.isfile, lately)).most_common(1)[0][0]
        nodes = ast.walk(ast.parse((clone / self.source).read_text()))
        defined = [node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
        self.functions = cycle(name for name in defined if defined.count(name) == 1 and len(name) > 8)
        if times > 1:
            multiply(clone, times * len(git(clone, "ls-files").splitlines()))
        for number in range(10 * times):
            skill = clone / f".claude/skills/skill{number}/SKILL.md"
            skill.parent.mkdir(parents=True)
            skill.write_text(f"---\nname: skill{number}\ndescription: {json.dumps(next(self.tasks))}\n---\nDo it.\n")
        self.talk = converse(clone, 5_000_000 * times)
        self.log = clone / ".git/test.log"
        self.log.write_text("".join(f"{LOGS['pytest'](number)}\n" for number in range(16_000 * times)))
        git(clone, "add", "-A")
        git(clone, "commit", "-qm", "Add skills")
        git(clone, "clone", "-q", "--bare", "--shared", ".", "../remote")
        git(clone, "remote", "set-url", "origin", "../remote")
        git(clone, "fetch", "-q", "--prune")
        git(clone, "config", "agentpack.verify", "true")

    def note(self, label, cpu):
        self.costs[label].append(cpu)
        if sum(map(len, self.costs.values())) % 4 == 0:
            self.floor.append(seconds(IMPORT)[0])

    def run(self, label, line, given=""):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        done = subprocess.run(line, input=given, capture_output=True, text=True)
        self.note(label, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
        # A function without calls gives status 1 too, but no error.
        assert not done.returncode or (label.startswith("trace") and not done.stderr.startswith("error:")), done
        return done.stdout

    def command(self, words, *more):
        return self.run(words, [TOOL, *words.partition(",")[0].split(), *more])

    def hook(self, label, arguments="hook claude", **fields):
        event = {"session_id": self.talk.id, "transcript_path": str(self.talk.path), **fields}
        event["hook_event_name"] = label.partition(",")[0]
        self.run(label, ["sh", "-c", command(arguments)], json.dumps(event))

    def git(self, label, *arguments):
        """With Git's own time. A worker that the hook has detached gets a row of its own."""
        self.run(label, ["git", *arguments])
        children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
        if workers := set(map(int, children)) - {self.server.pid}:
            self.note(f"{label}, its worker", sum(sum(os.wait4(pid, 0)[2][:2]) for pid in workers))

    def ask(self, method, **params):
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=self.server.stdin)
        return json.loads(self.server.stdout.readline())["result"]

    def tool(self, tool, **arguments):
        before = server_cpu()
        result = self.ask("tools/call", name=tool, arguments=arguments)
        self.note(f"{tool}, over MCP", server_cpu() - before)
        assert not result.get("isError"), result
        return result["content"][0]["text"]

    def target(self):
        return f"{self.source}::{next(self.functions)}"

    def edit(self):
        file, line = Path(self.source), f"    edit_{time.time_ns()} = 1\n"
        file.write_text(re.sub(r"(?m)^( *)    return ", rf"\1{line}\g<0>", file.read_text(), count=1))

    def start(self):
        self.command("pack, the first", next(self.tasks))
        self.command("init", "--agent", "claude", "--fresh-starts", "--yes")
        self.command("learn --since", "HEAD~30")
        self.command("benchmark --commits 3")
        self.server = subprocess.Popen([TOOL, "mcp"], stdin=-1, stdout=-1, text=True, bufsize=1)
        client = {"name": "benchmark", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=self.server.stdin)
        self.ask("tools/list")
        self.note("mcp, to its list of tools", server_cpu())

    def commands(self):
        self.command("task set", next(self.tasks))
        self.command("pack", next(self.tasks))
        for words in ("find", "find --uses"):
            self.command(words, next(self.names))
        for words in ("retrieve", "trace", "trace --callers", "why"):
            self.command(words, self.target())
        self.command("retrieve .")
        self.edit()
        self.command("pack, after an edit", next(self.tasks))
        fact = json.loads(self.command("remember", next(self.tasks), "--about", self.target(), "--json"))
        self.command("forget", re.search(r'"id": "(\w+)"', json.dumps(fact))[1])
        self.command("memory", next(self.names))
        self.command("compress-output", self.log)
        self.command("run", "--", "cat", self.log)
        self.command("compile", next(self.tasks))
        self.command("wrap", "--", "true")
        self.command("work --run", next(self.tasks), "--runner", f"echo '# More.' >> {self.source}")
        plain = "loop-rollback,impact,pack --review,handoff,learn,finish,show,sync --yes,quota,skill list,skill check"
        for words in f"{plain},stats,dashboard,perf,loop-metrics,doctor,gc,trust,completion zsh,help".split(","):
            self.command(words)

    def tools(self):
        self.tool("pack_context", task=next(self.tasks))
        self.tool("find_code", queries=[next(self.names)])
        self.tool("trace_code", start=self.target())
        self.tool("retrieve_context", path=self.target())
        self.tool("change_impact")
        self.tool("compress_output", content=self.log.read_text())
        self.tool("skill_view", name="skill1")
        self.tool("search_memory", query=next(self.names))
        fact = self.tool("remember", text=next(self.tasks), about=[self.target()])
        self.tool("lesson_feedback", id=re.search(r"\b[0-9a-f]{6,}\b", fact)[0], helpful=True)
        self.tool("get_stats")

    def hooks(self, number):
        self.hook("SessionStart", source="startup", session_id=f"new{number}")
        self.hook("UserPromptSubmit, a first task", prompt=next(self.tasks), session_id=f"new{number}")
        self.hook("UserPromptSubmit, prompt-hook", "prompt-hook", prompt=next(self.tasks), session_id=f"old{number}")
        self.hook("UserPromptSubmit, a reply", prompt="yes, go on")
        self.edit()
        self.hook("PostToolUse, an edit", tool_name="Write", tool_input={"file_path": self.source})
        test = {"tool_name": "Bash", "tool_input": {"command": "pytest"}}
        self.hook("PostToolUse, a long log", **test, tool_response={"stdout": "", "persistedOutputPath": str(self.log)})
        self.hook("PostToolUseFailure", **test)
        self.hook("Stop, after an edit")
        self.hook("Stop, silent")
        self.hook("PreCompact", trigger="auto")
        self.hook("SessionStart, after a compaction", source="compact")
        self.hook("SessionEnd", reason="clear")
        self.git("git checkout", "checkout", "-qb", f"topic{number}")
        self.git("git commit", "commit", "-qam", next(self.tasks))
        self.git("git commit --amend", "commit", "-q", "--amend", "-m", next(self.tasks))
        self.git("git checkout", "checkout", "-q", "-")
        self.git("git merge", "merge", "-q", "--no-ff", "--no-edit", f"topic{number}")
        self.git("git push", "push", "-q", "origin", "HEAD")


def column(repository, times, rounds):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        Path(scratch, ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n")
        os.chdir(clone := clone_of(repository, os.path.realpath(scratch)))
        work = Work(clone, times)
        work.start()
        for number in range(rounds):
            work.commands()
            work.tools()
            work.hooks(number)
        work.server.communicate()
        work.command("uninstall --yes")
    timed = {re.split("[ ,]", label)[0] for label in work.costs} | {"hook", "prompt-hook"}
    assert timed >= {*TOOLS, *AGENTS["claude"].hook_events, *(name for names in GROUPS.values() for name in names)}
    print(f"{repository}, {times} times: the floor is {median(work.floor):.3f} s", file=sys.stderr)
    return {label: median(costs) / median(work.floor) for label, costs in work.costs.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repositories", type=lambda path: Path(path).resolve(), nargs="+")
    parser.add_argument("--times", type=int)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)  # Detached workers become our children, so they can be timed.
    sizes = [(path, 1) for path in args.repositories] + [(args.repositories[-1], args.times)] * bool(args.times)
    columns = [column(path, times, args.rounds) for path, times in sizes]
    for label in columns[0]:
        print(f"{label:36}", *(f"{ratios.get(label, 0):7.1f}" for ratios in columns))
