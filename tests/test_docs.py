"""The manual's examples run, and its links and commands exist."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from agentpack_git import config
from agentpack_git.cli import reference
from agentpack_git.git.repo import discover

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("docs/dev/*.md")])


def examples(page, language):
    found = re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (ROOT / "docs" / page).read_text(encoding="utf-8"))
    assert found
    return found


def test_the_workflow_runs_from_top_to_bottom(repo):
    script = "".join(examples("workflow.md", "sh"))
    output = repo.call("bash", "-ec", script, env={"AGENTPACK_HOOKS": "wait"}).stdout
    assert "return sum(cents) // 100" in output
    assert "round before dividing" in repo.git("-C", "tour", "log", "-1", "--format=%N", "--notes=agentpack/lessons")


def test_the_python_examples_run(repo):
    repo.commit("Open the shop", {"shop/invoice.py": "def invoice_total(cents):\n    return sum(cents) // 100\n"})
    for example in examples("scripting.md", "python"):
        assert repo.call(sys.executable, "-c", example).stderr == ""


def test_the_settings_example_loads(repo):
    repo.write({"agentpack.yml": examples("settings.md", "yaml")[0]})
    settings = config.load(discover(repo.root))
    assert (settings.verify, settings.warnings) == (("pytest -q",), ())
    page = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    assert [key for key in config.KEYS if f"| `{key}` |" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_example_commands_and_flags_exist():
    flags = {entry.name: set(re.findall(r"--[\w-]+", str(entry.options))) for entry in reference.entries()}
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES if page.name != "commands.md")
    lines = re.findall(r"(?m)^(?:\$ |    )?git agentpack ([a-z].*)", text)
    assert len(lines) > 20
    for line in lines:
        words = shlex.split(re.split(r" (?:--|&&|\||2>&1) ", line)[0], comments=True)
        known = flags.get(" ".join(words[:2]), flags.get(words[0]))
        assert known is not None, line
        assert {word for word in words if word.startswith("--")} <= known | {"--help"}, line
