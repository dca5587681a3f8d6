"""The rules that docs/architecture.md states, and the docs that are made from the code."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import agentpack_git
from agentpack_git.cli import reference

PACKAGE = Path(agentpack_git.__file__).parent
DOCS = Path(__file__).parents[1] / "docs"
ROWS = [
    "errors text files progress tokens redact process yamlfile",
    "git",
    "store config tasks task_wording trust",
    "agents index output compiler style",
    "rank search memory skills",
    "pack checks",
    "loop learning install reports assist",
    "api",
    "cli mcp_server hook_entry __main__",
]
ROW = {name: number for number, row in enumerate(ROWS) for name in row.split()}


def module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


@pytest.fixture(scope="module")
def trees():
    return {module_name(path): ast.parse(path.read_bytes()) for path in PACKAGE.rglob("*.py")}


@pytest.fixture(scope="module")
def imports(trees):
    """What each module imports, also inside functions."""
    found = {module: set() for module in trees if module != "agentpack_git"}
    for module, names in found.items():
        for node in ast.walk(trees[module]):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import"
                inner = (f"{node.module}.{alias.name}" for alias in node.names)
                names.update(name if name in trees else node.module for name in inner)
    return found


def test_modules_import_from_their_own_row_or_above(imports):
    upward = [
        (module, name)
        for module, names in imports.items()
        for name in names
        if name.startswith("agentpack_git.") and ROW[name.split(".")[1]] > ROW[module.split(".")[1]]
    ]
    assert upward == []


def test_there_is_no_import_cycle(imports):
    assert set(TopologicalSorter(imports).static_order()) >= set(imports)


@pytest.mark.parametrize(("library", "owner"), [("pygit2", "git"), ("click", "cli")])
def test_a_library_has_one_importer(imports, library, owner):
    users = {module for module, names in imports.items() if any(name.split(".")[0] == library for name in names)}
    assert {module.split(".")[1] for module in users} == {owner}


def test_only_front_ends_print_or_exit(trees):
    core = (module for module in trees if "." in module and ROW[module.split(".")[1]] < len(ROWS) - 1)
    calls = ((module, node) for module in core for node in ast.walk(trees[module]) if isinstance(node, ast.Call))
    assert [module for module, call in calls if ast.unparse(call.func) in ("print", "sys.exit", "exit")] == []


def test_the_architecture_page_names_every_module(imports):
    page = (DOCS / "architecture.md").read_text(encoding="utf-8")
    names = {module.split(".")[1] for module in imports} - {"__main__"}
    assert [name for name in sorted(names) if f"`{name}`" not in page and f"`{name}/`" not in page] == []


@pytest.mark.parametrize("page", reference.PAGES)
def test_the_command_reference_is_current(page):
    hint = "run `python -m agentpack_git.cli.reference docs`"
    assert (DOCS / page).read_text(encoding="utf-8") == reference.PAGES[page](), hint


def test_each_example_keeps_its_own_line():
    assert "\n    git agentpack run -- pytest -q\n    git agentpack run " in reference.markdown()
    assert "\n.nf\ngit agentpack run \\-\\- pytest \\-q\ngit agentpack run " in reference.man_page()


def test_every_public_name_resolves_and_is_documented():
    page = (DOCS / "python.md").read_text(encoding="utf-8")
    for name in agentpack_git.__all__:
        assert name.isupper() != callable(getattr(agentpack_git, name))
        assert f"`{name}" in page
