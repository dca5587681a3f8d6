"""What the real agents give our hooks and the loop, against the recordings that the ordinary tests replay.

Delete a file in `recorded/` to have it recorded again.
"""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from real_agents.model import Say

from agentpack_git.agents import replies

RECORDED = Path(__file__).with_name("recorded")
CLAIM = {"status": "changed", "summary": "rounds now", "files_changed": ["calc.py"]}
CHECK = """
    seq -f 'compiled module %g' 80
    grep -q 'round(' shop/invoice.py || { echo "shop/invoice.py:2: error: not rounded"; exit 1; }
"""


def agents(*names):
    return pytest.mark.parametrize("agent", names, indirect=True)


def overhear(agent, program, script):
    """Put a script before `program` on the agent's PATH. It has the real one in $real."""
    path = agent.home.root / "overheard" / program
    agent.home.write({path: f"#!/bin/sh\nreal='{shutil.which(program)}'\n{script}\n"})
    path.chmod(0o755)
    agent.env["PATH"] = f"{path.parent}{os.pathsep}{agent.env['PATH']}"


def recorded(agent, name, text):
    """`text` without this machine's paths, and its recording."""
    text = text.replace(str(agent.project.root), "ROOT").replace(str(agent.home.root), "HOME")
    text = text.replace(re.sub(r"[\W_]", "-", str(agent.project.root)), "project")
    path = RECORDED / f"{agent.name}-{name}"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    return text, path.read_text()


def keys(value):
    """The layout of some JSON, without its values."""
    if isinstance(value, dict):
        return {name: keys(item) for name, item in value.items()}
    return [keys(item) for item in value] if isinstance(value, list) else None


@agents("claude", "codex", "gemini", "opencode")
def test_the_hooks_events_are_as_recorded(agent):
    project, heard = agent.project, agent.home.root / "events"
    project.run("init", "--agent", agent.name)
    project.commit("Set up", {"check.sh": CHECK})
    project.git("config", "agentpack.verify", "make test")
    script = f"""case $1 in *hook) ;; *) exec "$real" "$@";; esac
        event=$(cat); printf '%s\\n' "$event" >> '{heard}'; printf %s "$event" | "$real" "$@" """
    overhear(agent, "git-agentpack", script)
    edit = agent.edit("shop/invoice.py", "    return round(sum(lines))", "    return int(sum(lines))")
    steps = [*edit, agent.shell("make test"), Say("Done."), Say("It stays.")]
    agent.converse("the invoice total is rounded wrongly", *steps)
    now, then = recorded(agent, "hooks.jsonl", heard.read_text())
    assert [keys(json.loads(line)) for line in now.splitlines()] == [
        keys(json.loads(line)) for line in then.splitlines()
    ]


@agents("claude", "codex", "gemini", "opencode", "aider")
def test_what_the_loop_reads_is_as_recorded(agent):
    heard = agent.home.root / "output"
    overhear(agent, agent.name, f""""$real" "$@" | tee '{heard}'""")
    command = ["git", "agentpack", "work", "fix the total", "--run", "--runner-adapter", agent.name]
    agent.start(command, Say(f"Fixed it.\n{json.dumps(CLAIM)}", without_tools=agent.name == "aider"))
    now, then = (replies.read(agent.name, text) for text in recorded(agent, "output.txt", heard.read_text()))
    assert (replies.claim_in(now.text), now.tokens, now.error) == (replies.claim_in(then.text), then.tokens, "")
    assert replies.claim_in(now.text).summary == CLAIM["summary"]
