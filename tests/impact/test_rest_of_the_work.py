"""`impact` on other branches and work trees, on old names in prose, and on lists that lack a new member."""

import pytest

from agentpack_git.impact import report

from calls import impact

CART = "def total(lines):\n    return sum(lines)\n\n\ndef count(lines):\n    return len(lines)\n"
THEIRS, OURS = CART.replace("sum(lines)", "sum(lines) + 1"), CART.replace("sum(lines)", "sum(lines, 0)")


@pytest.fixture
def shop(repo):
    repo.commit("Open the shop", {"cart.py": CART})
    return repo


def branch(repo, name, text):
    repo.git("switch", "-qc", name)
    repo.commit(f"Work on {name}", {"cart.py": text})
    repo.git("switch", "-q", "main")


def overlaps(repo, text=OURS, since=None):
    repo.write({"cart.py": text})
    return [(one.branch, one.targets) for one in impact(since, cwd=repo.root).overlaps]


def test_a_branch_is_named_only_if_it_changed_the_same_definition_in_another_way(shop):
    branch(shop, "fees", THEIRS)
    branch(shop, "counting", CART.replace("len(lines)", "len(set(lines))"))
    branch(shop, "same", OURS)
    assert overlaps(shop) == [("fees", ("cart.py::total",))]
    assert "Also changed elsewhere: total on branch fees\n" in report.render(impact(cwd=shop.root))


def test_uncommitted_work_in_another_work_tree_counts(shop, tmp_path):
    for name in ("busy", "idle"):
        shop.git("worktree", "add", "-q", "--detach", str(tmp_path / name))
    (tmp_path / "busy/cart.py").write_text(THEIRS, encoding="utf-8")
    assert overlaps(shop) == [(None, ("cart.py::total",))]
    assert impact(cwd=shop.root).overlaps[0].work_tree.endswith("/busy")


def test_a_squashed_branch_is_no_news_even_after_further_changes(shop):
    branch(shop, "fees", THEIRS)
    shop.commit("Add fees (#1)", {"cart.py": THEIRS})
    shop.commit("Raise the fees", {"cart.py": THEIRS.replace("+ 1", "+ 2")})
    assert overlaps(shop) == []


def test_the_trunks_change_is_not_put_down_to_a_branch_that_contains_it(shop):
    shop.git("branch", "mine")
    shop.commit("Add fees", {"cart.py": THEIRS})
    branch(shop, "later", THEIRS + "\n\nRATE = 1\n")
    shop.git("switch", "-q", "mine")
    assert overlaps(shop) == [("main", ("cart.py::total",))]


def test_a_branch_that_is_stacked_on_ours_is_not_parallel_work(shop):
    shop.commit("Start from nothing", {"cart.py": OURS})
    branch(shop, "next", THEIRS)
    assert overlaps(shop, since="HEAD~1") == []


def mentioned(repo, files, old, new):
    repo.commit("Start", files)
    path = next(iter(files))
    repo.write({path: files[path].replace(old, new)})
    found = impact(cwd=repo.root)
    return [(one.path, one.line, one.renamed_to) for one in found.mentions], report.render(found)


def test_the_old_name_is_found_in_comments_docs_and_strings_but_not_in_history(repo):
    files = {
        "cart.py": "def net_total(lines):\n    return sum(lines)\n",
        "report.py": "# See net_total.\nERROR = 'net_total failed'\nnet_totals = 1\n",
        "README.md": "# Shop\n\nCall net_total first.\n",
        "CHANGELOG.md": "- Added net_total.\n",
    }
    found, text = mentioned(repo, files, "net_total", "subtotal")
    assert found == [("report.py", 1, "subtotal"), ("report.py", 2, "subtotal"), ("README.md", 3, "subtotal")]
    assert "- net_total (now subtotal): report.py:1,2, README.md:3\n" in text


def test_a_name_that_is_a_word_counts_only_where_it_is_marked_as_code(repo):
    files = {"cart.go": "package cart\n\nfunc Total() int { return 1 }\n", "a.md": "Total cost.\nCall `Total`.\n"}
    files["b.rst"] = ".. note:: Total cost.\n\n.. autofunction:: Total\n"
    assert mentioned(repo, files, "Total", "Sum")[0] == [("a.md", 2, "Sum"), ("b.rst", 3, "Sum")]


def test_a_name_that_another_class_has_too_counts_only_beside_its_owner(repo):
    files = {
        "cart.ts": "export class Cart {\n  netTotal() { return 1 }\n}\n",
        "order.ts": "export class Order {\n  netTotal() { return 2 }\n}\n",
        "a.md": "Use netTotal.\nOr Order.netTotal.\nOr Cart.netTotal.\n",
    }
    assert mentioned(repo, files, "netTotal", "sum")[0] == [("a.md", 3, "Cart.sum")]


@pytest.mark.parametrize("kept", ["from old import net_total\n", "net_total = subtotal\n"])
def test_a_name_that_still_works_is_not_reported(repo, kept):
    files = {"cart.py": "def net_total():\n    pass\n", "a.md": "Call net_total.\n"}
    assert mentioned(repo, files, files["cart.py"], f"def subtotal():\n    pass\n{kept}")[0] == []


FUNCTIONS = "".join(f"def {name}():\n    pass\n\n\n" for name in ("load", "dump", "check"))
SETTINGS = "class Settings:\n    host: str\n    port: int\n    debug: bool\n"
TABLE = "# Settings\n\n| `host` | Where |\n| `port` | Which |\n| `debug` | Whether |\n"
COLOURS = "enum Colour {\n  RED,\n  GREEN,\n  BLUE,\n"


@pytest.mark.parametrize(
    ("path", "old", "added", "others", "expected"),
    [
        ("a.py", '__all__ = ["load", "dump", "check"]\n' + FUNCTIONS, "def merge(): ...\n", {}, ["a.py:1"]),
        ("a.py", '__all__ = ["load", "dump", "check"]\n' + FUNCTIONS, "def _merge(): ...\n", {}, []),
        ("a.py", '__all__ = ["load", "dump"]\n' + FUNCTIONS, "def merge(): ...\n", {}, []),
        ("a.py", FUNCTIONS, "def merge(): ...\n", {"b.py": "from a import load, dump, check\n"}, []),
        ("a.py", FUNCTIONS, "def merge(): ...\n", {"b.py": "from a import *\nload()\ndump()\ncheck()\n"}, []),
        ("p/a.py", FUNCTIONS, "def merge(): ...\n", {"p/__init__.py": "from .a import load, dump, check\n"},
         ["p/__init__.py:1"]),
        ("a.py", SETTINGS, "    retries: int = 3\n", {"docs/a.md": TABLE}, ["docs/a.md:3"]),
        ("a.py", SETTINGS, "    retries: int = 3\n", {"docs/a.md": TABLE + "| `retries` | Soon |\n"}, []),
        ("a.py", SETTINGS, "    retries: int = 3\n", {"docs/a.md": "The host has a port to debug.\n"}, []),
        ("a.py", SETTINGS, "    retries: int = 3\n", {"b.py": SETTINGS.replace("Settings", "Server")}, []),
        ("a.py", SETTINGS, "    retries: int = 3\n", {"b.py": 'KEYS = ("host", "port", "debug")\n'}, ["b.py:1"]),
        ("a.ts", f"export {COLOURS}}}\n", "  BLUE,\n  GREY,\n",
         {"b.ts": "const names = {\n  [Colour.RED]: 1,\n  [Colour.GREEN]: 2,\n  [Colour.BLUE]: 3,\n}\n"}, ["b.ts:2"]),
        ("a.go", "package a\n\nconst (\n\tRed = iota\n\tGreen\n\tBLUE\n)\n", "\tBLUE\n\tGrey\n",
         {"b.go": "package a\n\nvar all = []int{Red, Green, BLUE}\n"}, ["b.go:3"]),
    ],
)  # fmt: skip
def test_a_list_of_all_siblings_that_lacks_the_new_one(repo, path, old, added, others, expected):
    repo.commit("Start", {path: old, **others})
    repo.write({path: old.replace(added.splitlines(keepends=True)[0], added) if "BLUE" in added else old + added})
    found = impact(cwd=repo.root)
    assert [f"{one.path}:{one.line}" for one in found.omissions] == expected
    assert all(f"- {place} has " in report.render(found) for place in expected)
