"""Skills and skill packs for the tests of `skills/` and `chat/`."""

import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[1] / "docs/examples/release"
_watchers = []


def _audit(event, arguments):
    if _watchers and event in ("open", "sqlite3.connect"):
        _watchers[-1].append(str(arguments[0]))


sys.addaudithook(_audit)


@pytest.fixture
def opened():
    """A context manager that lists every file and database that this process opens inside it."""

    @contextmanager
    def watch():
        _watchers.append([])
        try:
            yield _watchers[-1]
        finally:
            _watchers.pop()

    return watch


@pytest.fixture
def add_skill(repo):
    def add(name, description, body="Do it well.", *, under=".agents/skills", front=""):
        repo.write({f"{under}/{name}/SKILL.md": f"---\nname: {name}\ndescription: {description}\n{front}---\n{body}\n"})

    return add


@pytest.fixture
def desk(repo, add_skill, monkeypatch):
    """The manual's example beside a second skill pack, as the current directory."""
    shutil.copytree(EXAMPLE, repo.root / ".agents/packs/release")
    manifest = "name: kitchen\ndescription: Cooking and groceries\nsoul: You are a cook.\n"
    repo.write({".agents/packs/kitchen/pack.yml": manifest, ".agents/packs/kitchen/MEMORY.md": "Allergic to walnuts."})
    add_skill("recipe", "Find a dinner recipe", "RECIPE BODY", under=".agents/packs/kitchen/skills")
    add_skill("baking", "Scale a bread formula", "BAKING BODY", under=".agents/packs/kitchen/skills")
    monkeypatch.chdir(repo.root)
    return repo
