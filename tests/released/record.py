"""Record what the installed release offers and stores: `python tests/released/record.py FOLDER`.

Run it once for each release, with that release's Python, and never change what it wrote. It uses a made-up repository
in every way that stores something, and keeps all the files, all the objects, and what the release then said of them.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anyio
import interface

TASK, LOOP_TASK = "fix the invoice total rounding", "make the discount a percentage"
FILES = {
    ".agentignore": "private/\n",
    ".gitattributes": "*.bat text eol=crlf\n",
    "CLAUDE.md": "# Shop\n\nAmounts are whole numbers.\n",
    "README.md": "# Shop\n",
    "agentpack.yml": "context: {max_tokens: 5000}\nverify: [sh check.sh]\nloop: {max_iterations: 5}\n",
    "check.sh": "grep -q 'quantum' core/zq.py\n",
    "core/zq.py": "def quantum():\n    return 100\n",
    "private/plan.py": "def invoice_total_plan():\n    return 0\n",
    "run.bat": "echo shop\r\n",
    "shop/discount.py": "def discount(price, amount):\n    return price - amount\n",
    "shop/invoice.py": 'def invoice_total(lines):\n    """Round the invoice total."""\n    return round(sum(lines))\n',
    ".agents/skills/refund/SKILL.md": "---\nname: refund\ndescription: Refund an order\n---\nAsk for the receipt.\n",
}
USERS_HOOKS = {"post-merge": "#!/bin/sh\n: merged\n", "post-checkout": "#!/usr/bin/env python3\nprint(end='')\n"}
READINGS = (
    "task show",
    "show main",
    "show main~1",
    "show main~2",
    "show main~3",
    "show main~4",
    "memory",
    "quota --session chat",
    "skill list --session chat",
    "loop-metrics",
    "perf --history 100",
    "stats",
    "trust --dry-run",
    "loop-rollback --dry-run",
)
"""These read what is stored, so a later release must give the same values."""
DOINGS = (
    "retrieve shop/invoice.py::invoice_total",
    "compress-output README.md",
    "run true",
    "find invoice_total",
    "find --uses invoice_total",
    "impact",
    "why shop/invoice.py",
    "pack",
    "compile refund",
    "skill view refund",
    "skill check",
    "work --dry-run --runner true",
    "wrap claude --dry-run",
    "learn",
    "sync --dry-run",
    "finish",
    "benchmark --commits 2",
    "dashboard",
    "doctor",
    "gc --dry-run",
    "init --dry-run",
    "uninstall --dry-run",
    "task clear",
)
"""These work something out, so a later release must give the same keys."""


def call(*command, stdin=b"", may_fail=False):
    done = subprocess.run(command, input=stdin, capture_output=True)
    assert may_fail or not done.returncode, (command, done.stdout, done.stderr)
    return done.stdout


def agentpack(*arguments, **options):
    return call("git", "agentpack", *arguments, **options)


def call_hook(command, name, **fields):
    event = {"session_id": "talk", "cwd": os.getcwd(), "hook_event_name": name, **fields}
    assert agentpack(*command.split(), stdin=json.dumps(event).encode())


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())


def commit(message, *touched):
    write({name: f"{Path(name).read_text()}print({len(message)})\n" for name in touched})
    call("git", "add", "-A")
    call("git", "commit", "-qm", message)


def use():
    call("git", "init", "-q", "-b", "main", "--template=")
    write(FILES | {f".git/hooks/{hook}": text for hook, text in USERS_HOOKS.items()})
    for hook in USERS_HOOKS:
        os.chmod(f".git/hooks/{hook}", 0o755)
    commit("Start")
    agents = (f"--agent={name}" for name in ("claude", "codex", "gemini", "opencode", "copilot", "cursor", "aider"))
    agentpack("init", "--yes", *agents)
    commit("Set the agents up")
    agentpack("trust")
    call("git", "config", "agentpack.quota.dailyTokens", "900000")

    # A miss, a stated lesson, a fix, a revert, and feedback.
    agentpack("pack", TASK)
    agentpack("retrieve", "shop/invoice.py::invoice_total")
    commit("Round to the quantum\n\nLesson: Totals are in cents.", "shop/invoice.py", "core/zq.py")
    agentpack("learn", "feedback", "helpful", "--note", "It saved a look.")
    check = "grep -q halves shop/invoice.py || { echo 'shop/invoice.py:3: error: halves are rounded down'; exit 1; }"
    agentpack("run", "--", check, may_fail=True)
    write({"shop/invoice.py": Path("shop/invoice.py").read_text() + "halves = 'up'\n"})
    agentpack("run", "--", check)
    commit("Round halves up")
    commit("Cache the total", "shop/invoice.py")
    call("git", "revert", "--no-commit", "HEAD")
    commit('Revert "Cache the total"\n\nThe cache went stale after a refund.')

    # Facts about code, one of them retired, and a conversation that the agent's hooks answered.
    agentpack("remember", "Halves go up, as the tax office demands.", "--about", "shop/invoice.py::invoice_total")
    retired = json.loads(agentpack("remember", "The quantum is a dollar.", "--about", "core/zq.py", "--json"))
    agentpack("learn", "feedback", "not-helpful", "--target", retired["id"])
    edit = {"file_path": os.path.abspath("shop/invoice.py"), "old_string": "x", "new_string": "round(sum(lines))"}
    call_hook("hook claude", "PostToolUse", tool_name="Edit", tool_input=edit)
    call_hook("prompt-hook", "UserPromptSubmit", prompt="Why does invoice_total round the invoice total?")

    # A loop that was finished with an accepted risk and committed, and published notes.
    agentpack("work", "tidy the check", "--run", "--runner", "echo 'true' >> check.sh; echo '<<<<<<< x' >> README.md")
    agentpack("finish", "--allow-high-risk", "--summary", "The check is tidy.")
    commit("Tidy the check")
    call("git", "init", "-q", "--bare", "../origin.git")
    call("git", "remote", "add", "origin", "../origin.git")
    agentpack("sync", "--yes")
    agentpack("sync")

    # Another branch's task, counters, a session, and a loop whose work is not committed yet.
    call("git", "switch", "-qc", "login")
    agentpack("task", "set", "check the login password")
    call("git", "switch", "-q", "main")
    agentpack("skill", "view", "refund", "--session", "chat")
    agentpack("compile", "refund my order", "--session", "chat")
    agentpack("quota", "record", "--tokens", "1234", "--session", "chat")
    agentpack("compress-output", stdin=b"FAILED test_total - assert 9 == 10\n1 failed in 0.1s\n")
    write({"notes.txt": "mine\n"})
    runner = 'echo "rate = $(wc -l < shop/discount.py)" >> shop/discount.py'
    agentpack("work", LOOP_TASK, "--run", "--runner", runner, "--verify", "grep -q 'rate = 3' shop/discount.py")


def leave_waiting():
    """What could not go into the git directory, and a job that no worker has taken."""
    os.rename(".git/agentpack", ".git/aside")
    Path(".git/agentpack").touch()
    agentpack("quota", "record", "--tokens", "66", "--session", "chat")
    os.remove(".git/agentpack")
    os.rename(".git/aside", ".git/agentpack")
    write({".git/refs/notes/agentpack/lessons.lock": ""})
    agentpack("learn", "feedback", "helpful", "--note", "This one had to wait.")
    os.remove(".git/refs/notes/agentpack/lessons.lock")


def leave_job():
    """Of a commit on another branch, so that it changes none of the answers."""
    made = call("git", "commit-tree", "login^{tree}", "-p", "login", "-m", "Note\n\nLesson: Logins expire.").strip()
    call("git", "update-ref", "refs/heads/login", made)
    call("git", "symbolic-ref", "HEAD", "refs/heads/login")
    call("git", "update-ref", "-m", "commit: Note", "HEAD", made)
    write({".git/agentpack-queue/worker": f"{os.getpid()}\n"})  # So that the shim starts none.
    call("env", "-u", "AGENTPACK_HOOKS", ".git/hooks/post-commit")
    os.remove(".git/agentpack-queue/worker")
    call("git", "symbolic-ref", "HEAD", "refs/heads/main")


def portable(data, scratch):
    # The installed command may name the same Python as `python3`.
    text = re.sub(rf"{re.escape(sys.executable)}[\d.]*", "@PYTHON@", data.decode()).replace(str(scratch), "@SCRATCH@")
    assert sys.prefix not in text
    return text


def stored_files(scratch):
    found = {}
    for path in sorted(Path().rglob("*")):
        # Objects go into a pack. The rest of these is binary, and is made again when it is missing.
        if path.is_file() and "objects" not in path.parts and not re.fullmatch(r"index|hashes|.*\.sqlite", path.name):
            found[str(path)] = {"mode": path.stat().st_mode & 0o777, "text": portable(path.read_bytes(), scratch)}
    return found


def answer(command):
    name, *rest = command.split()
    return agentpack(name, *(("--json", *rest) if name == "run" else (*rest, "--json")), may_fail=True)


def main(folder, scratch):
    def save(name, value):
        # A line for each item, to keep the files short and their differences readable.
        parts = []
        for key, part in value.items():
            items = (f"{json.dumps(k)}: {json.dumps(v)}" for k, v in part.items())
            parts.append(f'"{key}": {{\n' + ",\n".join(items) + "\n}")
        (folder / name).write_text("{" + ", ".join(parts) + "}\n")

    (scratch / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    os.environ.clear()
    os.environ.update(HOME=str(scratch), PATH=path, TZ="UTC", AGENTPACK_OFFLINE="1", AGENTPACK_HOOKS="wait")
    (scratch / "shop").mkdir()
    os.chdir(scratch / "shop")
    began = time.time()
    use()
    leave_waiting()
    shutil.copytree(scratch / "shop", scratch / "copy", symlinks=True)
    leave_job()
    save("stored.json", {"time": {"began": began, "ended": time.time()}, "files": stored_files(scratch)})
    objects = call("git", "cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
    assert os.fsencode(scratch) not in call("git", "cat-file", "--batch", stdin=objects)
    (folder / "objects.pack").write_bytes(call("git", "pack-objects", "--stdout", stdin=objects))

    shutil.rmtree(scratch / "shop")
    os.rename(scratch / "copy", scratch / "shop")
    os.chdir(scratch / "shop")
    values = {command: json.loads(portable(answer(command), scratch)) for command in READINGS}
    keys = {command: sorted(interface.keys(json.loads(answer(command)))) for command in DOINGS}
    save("answers.json", {"values": values, "keys": keys})
    tools = interface.tools(anyio.run(interface.listed_tools))
    save("interface.json", {"commands": interface.commands(), "tools": tools, "names": interface.names()})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]).resolve(), Path(temporary).resolve())
