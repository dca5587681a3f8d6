"""Whether an agent would treat a rewritten command as it would have treated the original. In doubt, it would not.

Claude Code checks the new command, and cannot judge ours: a hook has to allow it. So we rewrite only what one of its
allow rules admits. It still applies every deny and ask rule to each part, and our rewrite keeps the original as a part.
Codex runs either form in the same sandbox, but its rules do not look inside ours. So no rule may name the program.
"""

from __future__ import annotations

import os
import re

from agentpack_git.agents.hook_events import HookEvent, parse_object
from agentpack_git.git import glance

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

_MANAGED_FOLDERS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
_MANAGED_PROFILES = "/Library/Managed Preferences"
_CLAUDE_PROFILE = "com.anthropic.claudecode.plist"
_RULE = r"[^\s,(]+(?:\(.*?\)(?=[\s,]|$))?"
_CODEX_SYSTEM = "/etc/codex"


def allows_rewrite(event: HookEvent, root: str, own: Sequence[str], added: Sequence[str]) -> bool:
    """`own` are the simple commands of the original line, and `added` those that the rewrite brings."""
    try:
        if event.agent == "claude":
            return _claude_allows(event, root, own, added)
        return event.agent == "codex" and not _codex_has_rule(event.folder, root, own)
    except (OSError, ValueError, TypeError, AttributeError):  # Settings that we cannot read may say anything.
        return False


def _claude_allows(event: HookEvent, root: str, own: Sequence[str], added: Sequence[str]) -> bool:
    has_profile = any(_CLAUDE_PROFILE in names for _, _, names in os.walk(_MANAGED_PROFILES))
    if event.arguments.get("dangerouslyDisableSandbox") or has_profile:
        return False
    project = os.environ.get("CLAUDE_PROJECT_DIR") or root
    sources = _claude_settings(project, root)
    every = [settings for settings, _ in sources]
    limits = [*_listed(every, "permissions", "deny"), *_listed(every, "permissions", "ask")]
    limits += [f"Bash({pattern.removesuffix(':*')}*)" for pattern in _listed(every, "sandbox", "excludedCommands")]
    parts = [event.command, *own, *added, *(_from_program(part) for part in added)]
    if any(_matches(rule, part) for rule in limits for part in parts):
        return False
    mode = event.given.get("permission_mode")
    if mode == "bypassPermissions":
        return True
    rules = _listed([settings for settings, may_allow in sources if may_allow], "permissions", "allow")
    if mode == "auto":  # It drops rules that it finds broad, or all of them.
        classifies_all = any(settings.get("autoMode", {}).get("classifyAllShell") for settings in every)
        rules = [] if classifies_all else [rule for rule in rules if "*" not in rule and rule != "Bash"]
    elif mode not in ("default", "acceptEdits", "dontAsk"):
        return False
    judged = own[1:] if _stays_inside(own[0], event.folder, project) else own
    return all(not part.startswith("cd ") and any(_matches(rule, part) for rule in rules) for part in judged)


def _claude_settings(project: str, root: str) -> list[tuple[dict[str, Any], bool]]:
    """Each source of settings, and whether Claude Code heeds its allow rules."""
    chosen_home = os.environ.get("CLAUDE_CONFIG_DIR")
    home = chosen_home or os.path.expanduser("~/.claude")
    known = _json(os.path.join(chosen_home or os.path.expanduser("~"), ".claude.json")).get("projects", {})
    trusted = any(known.get(folder, {}).get("hasTrustDialogAccepted") is True for folder in (project, root))
    flags = _claude_flags()
    loaded = "".join(flags.get("settingsources", ["user,project,local"]))
    local = os.path.join(project, ".claude/settings.local.json")
    is_users_own = trusted or (os.path.exists(local) and not glance.is_tracked(root, os.path.realpath(local)))
    options = {"allow": "allowedtools", "deny": "disallowedtools"}
    rules = {kind: re.findall(_RULE, " ".join(flags[option])) for kind, option in options.items() if option in flags}
    sources = [
        (_json(os.path.join(home, "settings.json")), "user" in loaded),
        (_json(os.path.join(project, ".claude/settings.json")), "project" in loaded and trusted),
        (_json(local), "local" in loaded and is_users_own),
        ({"permissions": rules}, True),
    ]
    for given in flags.get("settings", [])[:1]:
        sources.append((_parsed(given) if given.startswith("{") else _json(os.path.join(project, given)), True))
    files = [path for folder in _MANAGED_FOLDERS for path in _files(f"{folder}/managed-settings.d", ".json")]
    files += [f"{folder}/managed-settings.json" for folder in _MANAGED_FOLDERS]
    managed = [_json(path) for path in (*files, os.path.join(home, "remote-settings.json"))]
    if any(settings.get("allowManagedPermissionRulesOnly") for settings in managed):
        sources = [(settings, False) for settings, _ in sources]
    return sources + [(settings, True) for settings in managed]


def _claude_flags() -> dict[str, list[str]]:
    """The values of each option that Claude Code was started with, by its name in lower case and without dashes."""
    pid = os.environ.get("CLAUDE_PID", "")
    if not pid.isdecimal():
        return {}
    if os.path.isdir("/proc/self"):
        with open(f"/proc/{pid}/cmdline", "rb") as file:
            words = os.fsdecode(file.read()).split("\0")
    else:
        import subprocess

        # `ps` does not show where an argument ends, so a prompt's words might pass for an option. None may allow.
        shown = subprocess.run(["ps", "-ww", "-o", "args=", "-p", pid], capture_output=True, text=True).stdout
        words = re.sub(r"--allowed-?[tT]ools", "--other", shown).split()
    flags: dict[str, list[str]] = {}
    values: list[str] = []
    for word in words[: words.index("--")] if "--" in words else words:
        if word.startswith("-"):
            name, equals, value = word.partition("=")
            values = flags.setdefault(name.replace("-", "").lower(), [])
            values += [value] if equals else []
        else:
            values.append(word)
    return flags


def _matches(rule: str, command: str) -> bool:
    if rule in ("Bash", "Bash(*)"):
        return True
    if not (rule.startswith("Bash(") and rule.endswith(")")):
        return False
    pattern = rule.removeprefix("Bash(").removesuffix(")")
    if pattern.endswith((":*", " *")) and "*" not in pattern[:-1]:
        return f"{command} ".startswith(f"{pattern[:-2]} ")
    if "*" not in pattern:
        return command == pattern
    return bool(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), command))


def _from_program(command: str) -> str:
    """Without the program's folder, as a rule would name it."""
    program, space, arguments = command.partition(" ")
    return program.rpartition("/")[2] + space + arguments


def _stays_inside(command: str, folder: str, project: str) -> bool:
    """A plain `cd` within the project needs no rule."""
    found = command.startswith("cd ") and re.fullmatch(r"cd ([\w./][\w./-]*)", command)
    if not found or "CDPATH" in os.environ:
        return False
    target = os.path.realpath(os.path.join(folder, found[1]))
    return f"{target}/".startswith(os.path.join(os.path.realpath(project), ""))


def _codex_has_rule(folder: str, root: str, own: Sequence[str]) -> bool:
    """Whether a rule names one of the programs or a shell, or is written in a way that hides what it names."""
    names = {os.path.basename(word) for part in own for word in part.split() if "=" not in word and word[0] != "-"}
    names |= {"sh", "bash", "zsh"}
    for path in _codex_rule_files(folder, root):
        with open(path, encoding="utf-8") as file:
            text = file.read()
        for rule in re.finditer(r"""\bpattern\s*=\s*(?:\[\s*(\[[^\]]*\]|\{[^}]*\}|"[^"]*"|'[^']*'))?""", text):
            if not rule[1] or not names.isdisjoint(re.findall(r"[\w.+-]+", rule[1])):
                return True
        if text.count("prefix_rule(") > len(re.findall(r"\bpattern\s*=", text)):
            return True
    return False


def _codex_rule_files(folder: str, root: str) -> Iterator[str]:
    homes = [os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex"), _CODEX_SYSTEM, f"{root}/.codex"]
    while folder.startswith(f"{root}/"):
        homes.append(f"{folder}/.codex")
        folder = os.path.dirname(folder)
    for home in homes:
        yield from _files(f"{home}/rules", ".rules")
        yield from _files(home, "requirements.toml")


def _listed(sources: Sequence[dict[str, Any]], section: str, key: str) -> list[str]:
    return [item for settings in sources for item in settings.get(section, {}).get(key, ())]


def _json(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            return _parsed(file.read().decode().strip() or "{}")
    except (FileNotFoundError, NotADirectoryError):
        return {}


def _parsed(text: str) -> dict[str, Any]:
    if (found := parse_object(text)) is None:
        raise ValueError("not a JSON object")
    return found


def _files(folder: str, ending: str) -> list[str]:
    return [f"{folder}/{name}" for name in os.listdir(folder) if name.endswith(ending)] if os.path.isdir(folder) else []
