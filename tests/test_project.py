"""The rules that docs/dev/architecture.md states, and the docs that are made from the code."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import agentpack_git
from agentpack_git.cli import reference
from agentpack_git.store import places

PACKAGE = Path(agentpack_git.__file__).parent
DOCS = Path(__file__).parents[1] / "docs"
ROWS = [
    "system errors text lazy_regex files progress tokens redact process yamlfile",
    "git shell store.places",
    "store config tasks task_wording trust",
    "agents index code output compiler style",
    "rank find trace impact memory skills chat transcripts",
    "pack checks handoff",
    "loop learning git_hooks install reports agent_hooks",
    "api",
    "cli mcp_server hook_entry __main__",
]
ROW = {name: number for number, row in enumerate(ROWS) for name in row.split()}


def row(module):
    name = module.removeprefix("agentpack_git.")
    return ROW[name if name in ROW else name.partition(".")[0]]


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
        if name.startswith("agentpack_git.") and row(name) > row(module)
    ]
    assert upward == []


def test_there_is_no_import_cycle(imports):
    assert set(TopologicalSorter(imports).static_order()) >= set(imports)


@pytest.mark.parametrize(
    ("library", "owner"), [("pygit2", "git"), ("click", "cli"), ("fcntl", "system"), ("filelock", "system")]
)
def test_a_library_has_one_importer(imports, library, owner):
    users = {module for module, names in imports.items() if any(name.split(".")[0] == library for name in names)}
    assert {module.split(".")[1] for module in users} == {owner}


def test_only_front_ends_print_or_exit(trees):
    core = (module for module in trees if "." in module and row(module) < len(ROWS) - 1)
    calls = ((module, node) for module in core for node in ast.walk(trees[module]) if isinstance(node, ast.Call))
    assert [module for module, call in calls if ast.unparse(call.func) in ("print", "sys.exit", "exit")] == []


def calls_outside(trees, owner):
    """Each call in a module that is not `owner` or inside it, with that module."""
    others = (module for module in trees if not f"{module}.".startswith(f"agentpack_git.{owner}."))
    return [(module, node) for module in others for node in ast.walk(trees[module]) if isinstance(node, ast.Call)]


def test_no_git_command_is_run_outside_the_git_package(trees):
    def runs_git(call):
        called, first = ast.unparse(call.func), ast.unparse(call.args[0]) if call.args else ""
        by_repo = re.search(r"\.(?:attempt|ask)$|repo\.run$", called) or (called.endswith(".run") and first[:1] == "'")
        return by_repo or re.match(r"[\[(]'git',", first)

    assert [f"{module}:{call.lineno}" for module, call in calls_outside(trees, "git") if runs_git(call)] == []


def test_there_is_one_test_for_a_read_only_place(trees):
    calls = ((module, ast.unparse(call)) for module, call in calls_outside(trees, "files"))
    assert [(module, call) for module, call in calls if re.match(r"os\.access\(.*W_OK", call)] == []


def test_the_formats_page_lists_exactly_the_places():
    rows = re.findall(
        r"(?m)^\| (`[^|]*)\|", (DOCS / "dev/formats.md").read_text(encoding="utf-8").partition("\n## Else")[0]
    )
    listed = {name for cell in rows for name in re.findall("`(.*?)`", cell)}
    assert listed == {value for name, value in vars(places).items() if name.isupper() and isinstance(value, str)}


def test_the_architecture_page_names_every_module(imports):
    page = (DOCS / "dev/architecture.md").read_text(encoding="utf-8")
    names = {module.split(".")[1] for module in imports} - {"__main__"}
    assert [name for name in sorted(names) if f"`{name}`" not in page and f"`{name}/`" not in page] == []


@pytest.mark.parametrize("page", reference.PAGES)
def test_the_command_reference_is_current(page):
    hint = "run `python -m agentpack_git.cli.reference docs`"
    assert (DOCS / page).read_text(encoding="utf-8") == reference.PAGES[page](), hint


def test_each_example_keeps_its_own_line():
    assert "\n    git agentpack run -- pytest -q\n    git agentpack run " in reference.markdown()
    assert "\n.nf\ngit agentpack run \\-\\- pytest \\-q\ngit agentpack run " in reference.man_page()


def test_a_type_checker_sees_the_public_names(trees):
    block = next(node for node in trees["agentpack_git.api"].body if isinstance(node, ast.If))
    seen = {node.names[0].asname if isinstance(node, ast.ImportFrom) else node.targets[0].id for node in block.body}
    assert {name for name in seen if not name.startswith("_")} == set(agentpack_git.__all__)


def test_every_public_name_resolves_and_is_documented():
    page = (DOCS / "scripting.md").read_text(encoding="utf-8")
    for name in agentpack_git.__all__:
        assert name.isupper() != callable(getattr(agentpack_git, name))
        assert f"`{name}" in page


def test_a_group_that_is_repeated_possessively_is_atomic(trees):
    """Before Python 3.11.5, as in Debian 12, `(?:…)*+` keeps what a failed round consumed. `(?>…)*+` does not."""
    piece = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\((?:\?>)?|\)(?:(?:[*+?]|\{[\d,]+\})\+)?")
    found = []
    for module, tree in trees.items():
        inner = {part for node in ast.walk(tree) if isinstance(node, ast.JoinedStr) for part in node.values}
        for node in set(ast.walk(tree)) - inner:
            parts = node.values if isinstance(node, ast.JoinedStr) else [node]
            opened = []
            for one in piece.findall("".join(_text_of(part) for part in parts)):
                if one[0] == "(":
                    opened.append(one)
                elif one[0] == ")" and (opened.pop() if opened else "") != "(?>" and one != ")":
                    found.append(f"{module}:{node.lineno}")
    assert found == []


def _text_of(node):
    value = node.value if isinstance(node, ast.Constant) else None
    return value.decode("latin-1") if isinstance(value, bytes) else value if isinstance(value, str) else "x"
