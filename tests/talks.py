"""Made-up conversations, written where and as each agent writes its transcript."""

import json
import os
import re
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path


class Talk:
    """Each method adds to the transcript on disk, and returns the talk."""

    tools = ("read", "edit", "bash")
    """The agent's names for its tools."""

    def __init__(self, folder, id="one", branch="main", context=20_000):
        self.folder, self.id, self.branch, self.context = str(folder), id, branch, context
        self.number = 0
        self.begin()

    def stamp(self):
        return datetime.now(UTC).isoformat().replace("+00:00", "Z")

    def write(self, entry):
        self.number += 1
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a") as file:
            print(entry if isinstance(entry, str) else json.dumps(entry), file=file)
        # The clock of a file's time is coarser than the gaps between two talks of a test.
        os.utime(self.path, (time.time(), time.time()))
        return self

    def read(self, path):
        return self.call(self.tools[0], {"file_path": f"{self.folder}/{path}"}, "text")

    def edit(self, path):
        return self.call(self.tools[1], {"file_path": f"{self.folder}/{path}"}, "done")

    def run(self, command, output="", status=0):
        return self.call(self.tools[2], {"command": command}, output, status)


class Claude(Talk):
    name, tools = "claude", ("Read", "Edit", "Bash")

    def begin(self):
        self.path = Path.home() / ".claude/projects" / re.sub("[^a-zA-Z0-9]", "-", self.folder) / f"{self.id}.jsonl"

    def entry(self, kind, content, usage=None, **more):
        message = {"role": kind, "id": f"m{self.number}", "content": content, "usage": usage}
        place = {"cwd": self.folder, "gitBranch": self.branch, "uuid": f"{self.id}{self.number}"}
        return self.write({"type": kind, "message": message, "timestamp": self.stamp(), **place, **more})

    def user(self, text, **more):
        return self.entry("user", text, **more)

    def step(self, part):
        usage = {"input_tokens": 100, "cache_read_input_tokens": self.context - 100, "output_tokens": 50}
        return self.entry("assistant", [part], usage)

    def agent(self, text):
        return self.step({"type": "text", "text": text})

    def call(self, tool, arguments, output, status=0, details=None):
        id = f"t{self.number}"
        self.step({"type": "tool_use", "id": id, "name": tool, "input": arguments})
        result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": bool(status)}
        return self.entry("user", [result], toolUseResult=details)


class Codex(Talk):
    name = "codex"

    def begin(self, source="cli"):
        self.path = Path.home() / f".codex/sessions/2027/01/01/rollout-{self.id}.jsonl"
        self.entry("session_meta", id=self.id, cwd=self.folder, source=source, git={"branch": self.branch})
        self.user("# AGENTS.md instructions for the project")

    def entry(self, kind, **payload):
        return self.write({"timestamp": self.stamp(), "type": kind, "payload": payload})

    def user(self, text):
        return self.entry("response_item", type="message", role="user", content=[{"type": "input_text", "text": text}])

    def step(self):
        usage = {"input_tokens": self.context, "cached_input_tokens": self.context - 100, "output_tokens": 50}
        info = {"total_token_usage": {"total_tokens": self.number}, "last_token_usage": usage}
        return self.entry("event_msg", type="token_count", info=info)

    def agent(self, text):
        return self.entry("response_item", type="message", role="assistant", content=[{"text": text}]).step()

    def read(self, path):
        return self.run(f"sed -n '1,3p' {path}")

    def edit(self, path):
        item = {"type": "FileChange", "id": "e", "changes": {f"{self.folder}/{path}": {}}, "status": "completed"}
        return self.step().entry("event_msg", type="item_completed", item=item)

    def run(self, command, output="", status=0):
        arguments = json.dumps({"cmd": command})
        self.entry("response_item", type="function_call", name="exec_command", call_id="c", arguments=arguments).step()
        output = f"Process exited with code {status}\nOutput:\n{output}"
        return self.entry("response_item", type="function_call_output", call_id="c", output=output)


class Gemini(Talk):
    name, tools = "gemini", ("read_file", "replace", "run_shell_command")

    def begin(self):
        project = Path.home() / ".gemini/tmp" / Path(self.folder).name
        self.path = project / f"chats/session-{self.id}.jsonl"
        self.write({"sessionId": self.id, "startTime": self.stamp(), "kind": "main"})
        (project / ".project_root").write_text(self.folder)

    def entry(self, kind, content, **more):
        return self.write({"id": self.number, "timestamp": self.stamp(), "type": kind, "content": content, **more})

    def user(self, text):
        return self.entry("user", [{"text": text}, {"text": "<hook_context>A pack.</hook_context>"}])

    def agent(self, text, **more):
        return self.entry(
            "gemini", text, tokens={"input": self.context, "cached": self.context - 100, "output": 50}, **more
        )

    def call(self, tool, arguments, output, status=0):
        self.agent("", toolCalls=[{"id": "c", "name": tool, "args": arguments}])
        response = {"output": f"Output: {output}\nExit Code: {status}"}
        return self.entry("user", [{"functionResponse": {"id": "c", "name": tool, "response": response}}])


class Copilot(Talk):
    name, tools = "copilot", ("view", "edit", "bash")

    def begin(self):
        self.path = Path.home() / f".copilot/session-state/{self.id}/events.jsonl"
        self.entry("session.start", sessionId=self.id, context={"cwd": self.folder, "branch": self.branch})

    def entry(self, kind, **data):
        return self.write({"type": kind, "data": data, "timestamp": self.stamp()})

    def user(self, text):
        return self.entry("user.message", content=text)

    def agent(self, text):
        usage = {"inputTokens": self.context, "cacheReadTokens": self.context - 100, "outputTokens": 50}
        return self.entry("session.usage_record", usage=usage).entry("assistant.message", content=text)

    def call(self, tool, arguments, output, status=0):
        self.agent("").entry("tool.execution_start", toolCallId="c", toolName=tool, arguments=arguments)
        result = {"content": f"{output}\n<completed with exit code {status}>"}
        return self.entry("tool.execution_complete", toolCallId="c", success=True, result=result)


class Opencode(Talk):
    name = "opencode"

    def begin(self):
        self.path = Path.home() / ".local/share/opencode/opencode.db"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.execute("CREATE TABLE IF NOT EXISTS session (id, directory, parent_id, time_updated)")
        self.execute("CREATE TABLE IF NOT EXISTS message (id, session_id, time_created, data)")
        self.execute("CREATE TABLE IF NOT EXISTS part (id, message_id, data)")
        self.execute("INSERT INTO session VALUES (?, ?, NULL, 0)", self.id, self.folder)

    def execute(self, statement, *values):
        with closing(sqlite3.connect(self.path)) as database, database:
            database.execute(statement, values)

    def entry(self, role, part, **more):
        self.number += 1
        id, now = f"{self.id}{self.number:05}", time.time() * 1000
        message = json.dumps({"role": role, "time": {"created": now}, **more})
        self.execute("INSERT INTO message VALUES (?, ?, ?, ?)", id, self.id, now, message)
        self.execute("INSERT INTO part VALUES (?, ?, ?)", id, id, json.dumps(part))
        self.execute("UPDATE session SET time_updated = ? WHERE id = ?", now, self.id)
        return self

    def user(self, text):
        return self.entry("user", {"type": "text", "text": text})

    def step(self, part):
        used = {"input": 100, "output": 50, "cache": {"read": self.context - 100, "write": 0}}
        return self.entry("assistant", part, tokens=used)

    def agent(self, text):
        return self.step({"type": "text", "text": text})

    def call(self, tool, arguments, output, status=0):
        state = {"status": "completed", "input": arguments, "output": output, "metadata": {"exit": status}}
        return self.step({"type": "tool", "tool": tool, "callID": "c", "state": state})


AGENTS = {talk.name: talk for talk in Talk.__subclasses__()}
