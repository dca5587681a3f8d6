"""Each real agent: the home that points it at the scripted model, how it is started, and how its tools are called."""

import json
import os
import pty
import select
import shutil
import signal
import socket
import subprocess
import termios
import time
from pathlib import Path

from real_agents.model import Call

from sandbox import Sandbox


class Driver:
    name = ""

    def __init__(self, project, home, model):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this through .ci/agents, which seals it"
        self.project, self.home, self.model = project, Sandbox(home), model
        # Nothing is inherited but the programs and the tokenizer's vocabulary.
        self.env = {name: os.environ[name] for name in ("PATH", "TMPDIR", "TIKTOKEN_CACHE_DIR") if name in os.environ}
        self.env |= {"HOME": str(home), "LANG": "C.UTF-8", "SHELL": "/bin/bash", "TERM": "xterm-256color"}
        self.env |= {"AGENTPACK_OFFLINE": "1", "DO_NOT_TRACK": "1", "DISABLE_TELEMETRY": "1"}
        # Their cloud libraries would look for credentials at a metadata address.
        self.env |= {"AWS_EC2_METADATA_DISABLED": "true", "METADATA_SERVER_DETECTION": "none"}
        self.prepare()

    def start(self, command, *steps):
        """Run any command in this agent's environment, while the model plays `steps`."""
        self.model.play(*steps)
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 300}
        return subprocess.run(command, cwd=self.project.root, env=self.env, **options)

    def ask(self, prompt, *steps, flags=()):
        done = self.start(self.command(prompt, flags), *steps)
        assert done.returncode == 0 and self.model.requests, done.stdout + done.stderr
        return done

    def converse(self, prompt, *steps):
        """As `ask`, where the agent goes on after its first stop."""
        self.ask(prompt, *steps)

    def watch(self, command, *steps, until):
        """Run a command at a terminal `until` its screen satisfies that test, and return the screen."""
        self.model.play(*steps)
        terminal, inside = pty.openpty()
        termios.tcsetwinsize(inside, (50, 400))
        streams = {"stdin": inside, "stdout": inside, "stderr": inside}
        screen, deadline = "", time.monotonic() + 120
        with subprocess.Popen(["setsid", "-c", *command], cwd=self.project.root, env=self.env, **streams) as child:
            while not until(screen) and time.monotonic() < deadline and child.poll() is None:
                if select.select([terminal], [], [], 0.2)[0]:
                    screen += (shown := os.read(terminal, 1 << 16).decode(errors="replace"))
                    if "\x1b[6n" in shown:  # It asks where the cursor is.
                        os.write(terminal, b"\x1b[1;1R")
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
        assert until(screen), screen[:3000] + screen[-3000:]
        return screen

    def at_terminal(self):
        """Answer what a first start would ask. Gives the arguments for an interactive one."""
        return []


class Claude(Driver):
    name = "claude"
    resume = ("--continue",)

    def prepare(self):
        self.env |= {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": "none", "DISABLE_AUTOUPDATER": "1"}
        self.env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_MAX_RETRIES": "1"}
        self.permit(allow=["Bash(make test:*)", "Bash(sed:*)", "mcp__agentpack"])

    def at_terminal(self):
        known = {str(self.project.root): {"hasTrustDialogAccepted": True}}
        answers = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["none"]}, "projects": known}
        self.home.write({".claude.json": json.dumps(answers)})
        return []

    def permit(self, **rules):
        self.home.write({".claude/settings.json": json.dumps({"permissions": rules})})

    def command(self, prompt, flags=()):
        return ["claude", "-p", prompt, "--permission-mode", "acceptEdits", *flags]

    def shell(self, line):
        return Call("Bash", {"command": line})

    def edit(self, path, old, new):
        path = str(self.project.root / path)
        return [
            Call("Read", {"file_path": path}),
            Call("Edit", {"file_path": path, "old_string": old, "new_string": new}),
        ]

    def tool(self, name, **arguments):
        return Call(f"mcp__.*agentpack__{name}", arguments, meanwhile=self.shell("sleep 1"))


class Codex(Driver):
    name = "codex"
    resume = ("resume", "--last")

    def prepare(self):
        self.env["MODEL_KEY"] = "none"
        settings = f"""
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            features.daemon_auto_start = false
            tui.screen_reader_detection_done = true
            sandbox_workspace_write.exclude_slash_tmp = true
            projects."{self.project.root}".trust_level = "trusted"

            [model_providers.scripted]
            name = "scripted"
            base_url = "{self.model.url}/v1"
            env_key = "MODEL_KEY"
            wire_api = "responses"
            request_max_retries = 0
            stream_max_retries = 0
        """
        self.home.write({".codex/config.toml": settings})

    def command(self, prompt, flags=()):
        # A person would trust the hooks once, in `/hooks`.
        return ["codex", "exec", "--sandbox", "workspace-write", "--dangerously-bypass-hook-trust", *flags, prompt]

    def shell(self, line, **options):
        arguments = json.dumps({"cmd": line, "yield_time_ms": 30000, **options})
        return Call("exec", f"text(await tools.exec_command({arguments}))")

    def edit(self, path, old, new):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n"
        return [Call("exec", f"text(await tools.apply_patch({json.dumps(patch)}))")]

    def tool(self, name, **arguments):
        return Call(
            "exec",
            f"text(await tools.mcp__agentpack__{name}({json.dumps(arguments)}))",
            meanwhile=self.shell("sleep 1"),
        )


class Gemini(Driver):
    name = "gemini"
    resume = ("--resume", "latest")

    def prepare(self):
        self.env |= {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": "none"}
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        trusted = {str(self.project.root): "TRUST_FOLDER"}
        self.home.write(
            {".gemini/settings.json": json.dumps(settings), ".gemini/trustedFolders.json": json.dumps(trusted)}
        )

    def command(self, prompt, flags=()):
        return ["gemini", "-p", prompt, "--approval-mode", "yolo", *flags]

    def shell(self, line):
        return Call("run_shell_command", {"command": line})

    def edit(self, path, old, new):
        return [Call("replace", {"file_path": path, "old_string": old, "new_string": new, "instruction": "Edit."})]

    def tool(self, name, **arguments):
        return Call(f"mcp_agentpack_{name}", arguments)


class Opencode(Driver):
    name = "opencode"
    resume = ("--continue",)

    def prepare(self):
        for part in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
            self.env[f"OPENCODE_DISABLE_{part}"] = "1"
        self.env["npm_config_offline"] = "true"
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "none"},
            "models": {"m": {"limit": {"context": 200_000, "output": 8000}}},
        }
        settings = {"share": "disabled", "model": "scripted/m", "provider": {"scripted": provider}}
        self.home.write({".config/opencode/opencode.json": json.dumps(settings)})

    def command(self, prompt, flags=()):
        return ["opencode", "run", prompt, *flags]

    def converse(self, prompt, *steps):
        """`opencode run` alone exits before a plugin can answer a stop. At a terminal it stays, as a server does."""
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(["opencode", "serve"], cwd=self.project.root, env=self.env, **options) as server:
            try:
                address = next(line for line in server.stdout if "http://" in line).split()[-1]
                self.ask(prompt, *steps, flags=("--attach", address))
                deadline = time.monotonic() + 120
                while self.model.steps and time.monotonic() < deadline:
                    time.sleep(0.2)
                time.sleep(5)  # Time for a second refusal, which must not come.
            finally:
                server.kill()

    def shell(self, line):
        return Call("bash", {"command": line, "description": "Run."})

    def edit(self, path, old, new):
        path = str(self.project.root / path)
        return [Call("read", {"filePath": path}), Call("edit", {"filePath": path, "oldString": old, "newString": new})]

    def tool(self, name, **arguments):
        return Call(f"agentpack_{name}", arguments)


class Copilot(Driver):
    name = "copilot"

    def prepare(self):
        self.env |= {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false", "COPILOT_MODEL": "gpt-4.1"}
        self.env["COPILOT_PROVIDER_BASE_URL"] = f"{self.model.url}/v1"

    def command(self, prompt, flags=()):
        return ["copilot", "-p", prompt, "--allow-all-tools", "--trust-folder", *flags]

    def shell(self, line):
        return Call("bash", {"command": line, "description": "Run."})

    def tool(self, name, **arguments):
        return Call(f"agentpack-{name}", arguments)


class Aider(Driver):
    name = "aider"

    def prepare(self):
        self.env |= {"OPENAI_API_BASE": f"{self.model.url}/v1", "AIDER_OPENAI_API_KEY": "none", "AIDER_MODEL": "gpt-4o"}
        self.env |= {"AIDER_ANALYTICS": "false", "AIDER_CHECK_UPDATE": "false", "AIDER_SHOW_RELEASE_NOTES": "false"}
        self.env["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
        # It would download this table, of which its own library has a copy.
        install = Path(shutil.which("aider")).resolve().parents[1]
        (prices,) = install.glob("lib/*/site-packages/litellm/model_prices_and_context_window_backup.json")
        self.home.write({".aider/caches/model_prices_and_context_window.json": prices.read_bytes()})

    def at_terminal(self):
        return ["--no-gitignore", "--message", "Go on."]
