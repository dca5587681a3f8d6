"""`init --agent` and `uninstall`, in whole projects."""

import codecs
import json
import shutil
import tomllib

import pytest
import yaml

from agentpack_git.agents.inserts import jsonc
from agentpack_git.agents.inserts.instructions import BEGIN, END
from agentpack_git.agents.table import AGENTS
from agentpack_git.api import setup
from agentpack_git.errors import AgentpackError

ALL = [word for name in AGENTS for word in ("--agent", name)]
SCRIPT = ".opencode/plugins/git-agentpack.js"
THEIRS = {
    ".mcp.json": '{\r\n\t"mcpServers": {\r\n\t\t"db": {"command": "db"}\r\n\t}\r\n}',
    ".claude/settings.json": codecs.BOM_UTF8 + b'{"hooks": {"UserPromptSubmit": [{"hooks": [{"command": "x"}]}]}}\n',
    ".gemini/settings.json": '// Ours.\n{\n    "theme": "é",\n}\n'.encode("utf-16"),
    ".codex/config.toml": "# Ours.\nmodel = 'x'\n",
    "opencode.jsonc": '{\n  "mcp": {\n    "servers": {\n      "db": {"type": "local"} // V2\n    }\n  }\n}\n',
    ".aider.conf.yml": "read: docs/api.md  # Ours.\n",
    "CLAUDE.md": "# Règles\r\n".encode("cp1252"),
    "AGENTS.md": "# Rules",
}


def init(project, *agents, **options):
    return setup.init(agents=agents, cwd=project.root, **options)


def marked(project):
    return {name for name, (_, data) in project.picture().items() if isinstance(data, bytes) and BEGIN.encode() in data}


@pytest.mark.parametrize(
    ("settings", "start"),
    [
        ({}, '{\n  "'),
        ({".prettierrc": "tabWidth: 4\noverrides:\n  - options: {useTabs: true}\n"}, '{\n    "'),
        ({"package.json": '{"prettier": {"useTabs": true}}'}, '{\n\t"'),
        ({"package.json": '{\n    "prettier": "@shop/style"\n}'}, '{\n    "'),
        ({"biome.json": "{}"}, '{\n\t"'),
        ({".editorconfig": "[*]\nend_of_line = crlf\n[*.json]\nindent_size = 3\n"}, '{\r\n   "'),
    ],
)
def test_a_new_file_is_laid_out_as_the_projects_formatter_would(project, settings, start):
    project.write(settings)
    init(project, "cursor")
    assert (project.root / ".cursor/mcp.json").read_bytes().decode().startswith(start)


def test_all_agents_in_and_out_of_a_new_project(project):
    before = project.picture()
    project.run("init", *ALL, cwd="shop")
    for name in (".mcp.json", ".gemini/settings.json", ".cursor/mcp.json"):
        assert json.loads(project.read(name))["mcpServers"]["agentpack"]["args"] == ["agentpack", "mcp"]
    assert tomllib.loads(project.read(".codex/config.toml"))["mcp_servers"]["agentpack"]["command"] == "git"
    assert json.loads(project.read("opencode.json"))["mcp"]["agentpack"]["command"] == ["git", "agentpack", "mcp"]
    assert yaml.safe_load(project.read(".aider.conf.yml")) == {"read": ["CONVENTIONS.md"]}
    assert "hook claude" in json.dumps(json.loads(project.read(".claude/settings.json"))["hooks"]["UserPromptSubmit"])
    assert json.loads(project.read(".gemini/settings.json"))["hooks"]["BeforeAgent"][0]["hooks"][0]["timeout"] == 30000
    rule = ".cursor/rules/git-agentpack.mdc"
    assert marked(project) == {"CLAUDE.md", "AGENTS.md", "GEMINI.md", "CONVENTIONS.md", rule}
    assert yaml.safe_load(project.read(rule).split("---\n")[1])["alwaysApply"] is True
    assert project.json("init", *ALL)["steps"] == []
    project.run("uninstall")
    assert project.picture() == before


@pytest.mark.parametrize("files", [THEIRS, {}])
def test_a_teammate_takes_it_all_out_without_a_journal(project, tmp_path, files):
    plain = project.commit("Set up", files)
    init(project, *AGENTS, yes=True)
    project.commit("Add agentpack")
    mate = project.clone(tmp_path / "mate")
    assert "--yes" in mate.run("uninstall").stderr
    assert mate.git("status", "--porcelain") == ""
    mate.run("uninstall", "--yes")
    assert mate.git("diff", "--stat", plain) == ""
    assert not (mate.root / ".cursor").exists()


def test_tracked_files_need_consent_and_a_dry_run_shows_their_diff(project):
    project.commit("Set up", THEIRS)
    before = project.picture()
    shown = project.run("init", *ALL, "--dry-run").stdout
    assert "+[mcp_servers.agentpack]" in shown and '+    "mcpServers": {' in shown
    assert project.picture() == before
    assert "[mcp_servers.agentpack]" in project.run("init", *ALL).stdout
    assert project.git("diff", "--stat") == ""
    init(project, *AGENTS, yes=True)
    assert jsonc.get(project.read("opencode.jsonc"), ("mcp", "servers", "agentpack", "type")) == "local"
    assert "BeforeAgent" in (project.root / ".gemini/settings.json").read_bytes().decode("utf-16")
    setup.uninstall(cwd=project.root)
    assert project.picture() == before


def test_a_dry_run_masks_the_secrets_beside_our_lines(project):
    secret = "ghp_" + "a1B2c3" * 6
    project.write({".mcp.json": json.dumps({"mcpServers": {"hub": {"env": {"GITHUB_TOKEN": secret}}}})})
    assert secret not in project.run("init", "--agent", "claude", "--dry-run", "--json").stdout


@pytest.mark.posix("Windows has no permission bits")
def test_only_ours_goes_from_files_that_were_edited_since(project):
    project.write({".mcp.json": '{"mcpServers": {}}', "CLAUDE.md": "# Rules\n"})
    (project.root / ".mcp.json").chmod(0o600)
    init(project, "claude")
    for name in (".mcp.json", ".claude/settings.json"):
        project.write({name: json.dumps({"mine": 1, **json.loads(project.read(name))})})
    project.write({"CLAUDE.md": project.read("CLAUDE.md") + "More.\n"})
    report = setup.uninstall(cwd=project.root)
    assert (report.manual, report.notices) == ((), ())
    assert project.read(".mcp.json") == '{"mine": 1, "mcpServers": {}}'
    assert (project.root / ".mcp.json").stat().st_mode & 0o777 == 0o600
    assert (project.read(".claude/settings.json"), project.read("CLAUDE.md")) == ('{"mine": 1}', "# Rules\nMore.\n")


def test_one_agent_goes_and_the_others_keep_what_they_share(project):
    before = project.picture()
    init(project, "codex", "opencode")
    project.run("uninstall", "--agent", "codex")
    assert set(project.picture()) - set(before) == {
        "AGENTS.md",
        "opencode.json",
        ".opencode",
        ".opencode/plugins",
        SCRIPT,
    }
    assert project.hooks_work()
    setup.uninstall(agents=["opencode"], cwd=project.root)
    assert project.picture() == before


@pytest.mark.parametrize(
    ("agent", "files", "expected"),
    [
        ("claude", {".claude/CLAUDE.md": "x"}, ".claude/CLAUDE.md"),
        ("claude", {"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": "x"}, "AGENTS.md"),
        ("codex", {"AGENTS.override.md": "x", "AGENTS.md": "x"}, "AGENTS.override.md"),
        ("codex", {".codex/config.toml": "project_doc_fallback_filenames = ['TEAM.md']", "TEAM.md": "x"}, "TEAM.md"),
        ("gemini", {".gemini/settings.json": '{"context": {"fileName": ["AGENTS.md"]}}'}, "AGENTS.md"),
        ("opencode", {"CLAUDE.md": "x"}, "CLAUDE.md"),
        ("aider", {".aider.conf.yml": "read: [./docs/CONVENTIONS.md]"}, "docs/CONVENTIONS.md"),
    ],
)
def test_the_block_goes_where_the_agent_reads(project, agent, files, expected):
    project.write(files)
    before = project.picture()
    init(project, agent)
    assert marked(project) == {expected}
    assert init(project, agent).steps == ()
    setup.uninstall(cwd=project.root)
    assert project.picture() == before


def test_existing_instructions_stay_in_sight(project):
    project.write({"AGENTS.md": "A rule.\n" * 5000})
    init(project, "claude", "codex")
    assert "\n@AGENTS.md\n" in project.read("CLAUDE.md")
    assert project.read("AGENTS.md").startswith(BEGIN)  # Codex stops reading at 32 KiB.


def test_a_link_stays_a_link_and_its_file_gets_one_block(project):
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    project.commit("Rules", {"AGENTS.md": "# Rules\n"})
    init(project, "claude")
    assert project.git("diff", "--stat") == ""
    init(project, "claude", "codex", yes=True)
    assert (project.root / "CLAUDE.md").is_symlink()
    assert project.read("AGENTS.md").count(BEGIN) == 1 and "@AGENTS.md" not in project.read("AGENTS.md")
    setup.uninstall(cwd=project.root)
    assert project.git("status", "--porcelain") == ""


@pytest.mark.posix("Windows has no permission bits")
def test_what_cannot_be_edited_is_left_alone_with_the_text_to_add(project, home):
    project.write({".mcp.json": "{broken", ".codex": "", "AGENTS.md/x": "", "GEMINI.md": "x", ".cursor/.git": ""})
    (project.root / "GEMINI.md").chmod(0o444)
    (project.root / "CLAUDE.md").symlink_to(".git/config")
    (home / "shared").mkdir()
    for name in (".claude", ".gemini"):
        (project.root / name).symlink_to(home / "shared")
    before = project.picture()
    manual = init(project, "claude", "codex", "gemini", "cursor", yes=True).manual
    assert len(manual) == 11 and all("is left alone" in text and "agentpack" in text for text in manual)
    setup.uninstall(cwd=project.root)
    assert project.picture() == before
    assert list((home / "shared").iterdir()) == []
    assert BEGIN not in project.read(".git/config")


def test_the_prompt_hook_can_be_declined_and_an_unknown_agent_changes_nothing(project):
    assert "claude" in project.run("init", "--agent", "clod", status=2).stderr
    assert not project.hooks_work()
    project.run("init", "--agent", "Claude", "--no-prompt-hook")
    assert (project.root / ".mcp.json").exists() and not (project.root / ".claude").exists()


def test_an_edit_made_while_we_ask_is_not_overwritten(project):
    project.commit("Rules", {"CLAUDE.md": "Old.\n"})
    with pytest.raises(AgentpackError, match="just been edited"):
        init(project, "claude", yes=lambda _: project.write({"CLAUDE.md": "New.\n"}) or True)
    assert project.read("CLAUDE.md") == "New.\n"


def test_a_committed_block_that_was_renewed_here_is_still_the_teams(project):
    project.commit("Rules", {"CLAUDE.md": f"{BEGIN}\nOlder.\n{END}\n"})
    init(project, "claude", yes=True)
    asked = []
    setup.uninstall(cwd=project.root, yes=lambda changes: asked.extend(changes) or True)
    assert [change.path.name for change in asked] == ["CLAUDE.md"]
    assert project.git("status", "--porcelain") == " D CLAUDE.md"


def test_purge_leaves_no_snapshot_loop_or_trust_in_any_work_tree(project, tmp_path):
    project.commit("Check", {"agentpack.yml": "verify: ['true']\n"})
    project.git("worktree", "add", "-q", tmp_path / "side")
    project.run("trust")
    project.run("work", "fix login", "--run", "--runner", "echo >> README.md", cwd=tmp_path / "side")
    assert (project.root / ".git/agentpack/held").exists() and (project.root / ".git/worktrees/side/agentpack").exists()
    setup.uninstall(purge=True, cwd=project.root)
    assert project.git("for-each-ref", "refs/agentpack", "refs/notes") == ""
    assert [path for path in project.root.glob(".git/**/agentpack*") if "refs" not in path.parts] == []
    assert "agentpack" not in project.read(".git/config")
    assert not (tmp_path / "side/.agentpack").exists()


def test_purge_spares_what_has_taken_the_place_of_a_work_tree(project, tmp_path):
    for name in ("gone", "reused"):
        project.git("worktree", "add", "-q", tmp_path / name)
        shutil.rmtree(tmp_path / name)
    project.git("init", "-q", tmp_path / "reused")
    project.run("task", "set", "fix login", cwd=tmp_path / "reused")
    setup.uninstall(purge=True, cwd=project.root)
    assert (tmp_path / "reused/.agentpack/task.md").exists()
