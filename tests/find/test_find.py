"""`find` and `retrieve NAME`, as their user sees them."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from agentpack_git import tokens
from agentpack_git.api.find import find, find_all
from agentpack_git.api.packs import pack, retrieve
from agentpack_git.code import parsing, searched_files
from agentpack_git.errors import BudgetTooSmallError, TargetError, UsageError
from agentpack_git.find import FindRequest, hits
from agentpack_git.git.repo import discover
from agentpack_git.index import corpus
from agentpack_git.index.cache import with_cache

SHOP = {
    "shop/cart.py": "class Cart:\n    def __init__(self):\n        self.prices = []\n\n"
    "    def total(self):\n        return sum(self.prices)\n",
    "shop/checkout.py": "from shop.cart import Cart\n\n\ndef pay(cart: Cart):\n    charge(cart.total())\n",
    "README.md": "# Carts\n\nThe total includes tax.\n",
}


@pytest.fixture
def shop(repo):
    repo.commit("Start", SHOP)
    return repo


def text(repo, *queries, **options):
    return find(FindRequest(queries, **options), cwd=repo.root).text


def lists(repo, *queries, **options):
    return find_all(FindRequest(queries, **options), cwd=repo.root)


def warm(repo):
    found = discover(repo.root)
    with_cache(found, lambda cache: parsing.warm(cache, corpus.of_work_tree(found)))


def test_the_command_prints_the_manuals_example_and_starts_no_task(shop):
    page = (Path(__file__).parents[2] / "docs/find.md").read_text(encoding="utf-8")
    assert shop.run("find", "total", cwd="shop").stdout == re.search(r"(?s)````text\n(.*?)````", page)[1]
    assert not (shop.root / ".agentpack/task.md").exists() and "agentpack" not in shop.git("status", "--porcelain")


def test_json_and_the_exit_status(shop):
    found = shop.json("find", "total")
    assert [(one["path"], one["name"], one["start"], one["end"]) for one in found["definitions"]] == [
        ("shop/cart.py", "Cart.total", 5, 6)
    ]
    assert found["uses"] == [{"path": "shop/checkout.py", "line": 5, "within": "pay", "sure": True}]
    assert (found["matches"], found["complete"]) == ([{"path": "README.md", "line": 3, "within": "Carts"}], True)
    assert shop.run("find", "totl", status=1).stdout == "totl: nothing. Nearest: total\n"


@pytest.mark.parametrize("is_warm", [False, True])
def test_every_file_is_searched_as_it_now_stands(shop, is_warm):
    shop.commit(
        "Add odd files",
        {
            "wide.py": "x = total\r\n".encode("utf-16"),
            "table.csv": "a,b\n" * 30_000 + "total\n",
            "yarn.lock": "total\n",
            "hidden.py": "total\n",
            ".agentignore": "hidden.py\n",
            ".env": "total=1\n",
            "picture.dat": b"\0\1\2 total\0\0\0",
        },
    )
    if is_warm:
        warm(shop)
    shop.write({"new.py": "total\nsubtotal\nTotal\n", "README.md": None})
    found = lists(shop, "total")
    assert {place[:2] for place in (*found.uses, *found.matches)} == {
        ("shop/checkout.py", 5),
        ("new.py", 1),
        ("wide.py", 1),
        ("table.csv", 30_001),
        ("yarn.lock", 1),
    }
    assert [match.path for match in lists(shop, "arge(cart.tot").matches] == ["shop/checkout.py"]
    assert "Nearest: Cart" in text(shop, "CartItem", "Carrt")


def test_a_hook_parses_only_what_is_new(shop):
    warm(shop)
    shop.commit("Add", {"shop/tax.py": "def rate(): ...\n"})
    assert with_records(shop) == set(SHOP)
    found = discover(shop.root)
    with_cache(found, lambda cache: parsing.keep_warm(cache, corpus.of_work_tree(found)))
    assert with_records(shop) == {*SHOP, "shop/tax.py"}


def outline_only(repo, monkeypatch):
    """As `init` leaves the later files of a large repository."""
    monkeypatch.setattr(parsing, "MOST_AT_FIRST", 0)
    warm(repo)


def with_records(repo):
    found = discover(repo.root)
    tree = corpus.of_work_tree(found)
    known = with_cache(found, lambda cache: parsing.known_names(cache, tree, tree.blobs))
    return {path for path in known if known[path].has_fields}


def test_where_not_all_fit_the_files_that_are_edited_are_parsed_in_full(repo, monkeypatch):
    repo.commit("Start", {name: f"def {name[0]}(): return 1\n" for name in ("a.py", "m.py", "z.py")})
    repo.commit("Edit", {"m.py": "def m(): return 2\n"})
    monkeypatch.setattr(parsing, "MOST_AT_FIRST", 20)
    monkeypatch.setattr(parsing, "MANY_FILES", 2)
    warm(repo)
    assert with_records(repo) == {"m.py"}


def test_outlines_give_the_same_answer_and_spare_the_parsing(shop, monkeypatch):
    expected = text(shop, "total", "Cart")
    shutil.rmtree(shop.root / ".git/agentpack")
    outline_only(shop, monkeypatch)
    assert text(shop, "total", "Cart") == expected
    assert with_records(shop) == set()
    assert "shop/cart.py" in pack("fix the total of a cart", cwd=shop.root).text


@pytest.mark.parametrize(("query", "name"), [("prices", "Cart.prices"), ("Bill.total", "Bill.total")])
def test_a_field_is_found_though_outlines_lack_it(shop, monkeypatch, query, name):
    shop.commit("Add", {"shop/bill.py": "class Bill:\n    def __init__(self):\n        self.total = 0\n"})
    outline_only(shop, monkeypatch)
    for _ in ("parsed now", "parsed already"):
        assert re.search(rf"(?m)^shop/\w+\.py:3 {name}$", text(shop, query))


def test_outlines_know_the_definitions_that_patterns_miss(shop, monkeypatch):
    shop.commit("Add", {"a.lua": "local M = {}\nM.pay = function()\nend\n", "b.py": '"""\ndef pay(): ...\n"""\n'})
    monkeypatch.setattr(searched_files, "_MOST_TO_PARSE", 0)
    outline_only(shop, monkeypatch)
    assert re.findall(r"(?m)^(\S+):\d+-\d+ ", text(shop, "pay")) == ["shop/checkout.py", "a.lua"]


def test_the_cap_holds_and_the_answer_says_what_it_lacks(shop):
    shop.write({f"many/m{n:02}.py": "".join(f"x{i} = total + {i}\n" for i in range(40)) for n in range(30)})
    answer = text(shop, "total", "pay")
    assert tokens.counter().count(answer) <= 1500
    assert answer.startswith("total: 1 definition, 1,202 other lines in 32 files. Not complete.\n")
    assert "pay: 1 definition, no other line. Complete." in answer
    everything, cut = lists(shop, "total"), lists(shop, "total", max_tokens=1500)
    assert (everything.complete, len(everything.uses) + len(everything.matches)) == (True, 1202)
    left = int(re.search(r"Not listed: ([\d,]+) lines", text(shop, "total"))[1].replace(",", ""))
    assert (cut.complete, len(cut.uses) + len(cut.matches) + left) == (False, 1202)
    assert "Complete." in text(shop, "total", paths=["shop", "many/m00.py"])
    for limit in (80, 200, 700):
        assert tokens.counter().count(text(shop, "total", max_tokens=limit)) <= limit
    with pytest.raises(BudgetTooSmallError) as refusal:
        text(shop, "total", max_tokens=5)
    assert "Not listed" in text(shop, "total", max_tokens=refusal.value.least)


def test_a_long_line_is_masked_then_clipped_around_its_hit(shop):
    secret = "ghp_" + "a1B2" * 9
    shop.write({"data.json": '{"a": [' + "1, " * 100_000 + f'"{secret}", "needle", ' + "2, " * 100_000 + "0]}"})
    answer = text(shop, "needle")
    assert '[REDACTED]", "needle"' in answer
    assert "a1B2" not in answer and len(answer) < 300


def test_a_file_too_large_to_search_is_named(shop):
    shop.write({"dump.sql": "-- filler\n" * 500_000 + "total\n"})
    assert "Not complete" in text(shop, "total") and "dump.sql" in text(shop, "total")
    assert "Complete" in text(shop, "pay")


def test_patterns(shop, monkeypatch):
    found = lists(shop, r"^\s*def (pay|tot)", regex=True)
    assert [match[:2] for match in found.matches] == [("shop/cart.py", 5), ("shop/checkout.py", 4)]
    shop.write({"slow.txt": "a" * 60 + "!"})
    monkeypatch.setattr(hits, "MAX_PATTERN_SECONDS", 0.05)
    with pytest.raises(UsageError, match="took over"):
        text(shop, "(a|aa)+$", regex=True)


@pytest.mark.parametrize(
    ("request_", "complaint"),
    [
        (FindRequest([" "]), "empty"),
        (FindRequest(["a"] * 21), "limit of 20"),
        (FindRequest(["a" * 1001]), "limit of 1,000"),
        (FindRequest(["("], regex=True), "not a regular expression"),
        (FindRequest(["a"], uses=True, regex=True), "not a pattern"),
        (FindRequest(["a"], paths=["nowhere"]), "no file that may be searched"),
        (FindRequest(["shop/cart.py::totl"], uses=True), "defines no 'totl'"),
    ],
)
def test_bad_requests_are_refused(shop, request_, complaint):
    with pytest.raises((UsageError, TargetError), match=complaint):
        find(request_, cwd=shop.root)


@pytest.mark.parametrize("target", ["Cart.total", "Cart#total()", "shop.cart.Cart.total", "shop/cart.py:6"])
def test_ways_to_name_a_symbol(shop, target):
    assert [use[:2] for use in lists(shop, target, uses=True).uses] == [("shop/checkout.py", 5)]


def test_a_name_that_is_defined_elsewhere_has_only_unsure_uses(shop):
    answer = text(shop, "charge", "shop/gone.py::x", uses=True)
    assert "no definition here, 0 sure uses, 1 unsure" in answer and "[error: no file shop/gone.py" in answer


def test_retrieve_takes_a_name_and_outlasts_a_bad_target(shop):
    found = retrieve(["total", "totl", "Cart.prices", "../out.py"], cwd=shop.root)
    assert [(block.path, block.start, block.end) for block in found.blocks] == [
        ("shop/cart.py", 5, 6),
        ("shop/cart.py", 3, 3),
    ]
    assert "no file or definition totl; nearest: total" in found.text and "outside the repository" in found.text
    with pytest.raises(TargetError, match="no file or definition"):
        retrieve("totl", cwd=shop.root)


def test_retrieve_lists_the_definitions_that_it_does_not_serve(shop):
    shop.write({f"tests/test_{letter}.py": "def pay(): ...\n" for letter in "abc"})
    found = retrieve("pay", cwd=shop.root)
    assert [block.path for block in found.blocks] == ["shop/checkout.py", "tests/test_a.py", "tests/test_b.py"]
    assert found.notes == ("1 more definition of pay: tests/test_c.py::pay",)


def test_many_lines_outside_the_source_go_by_number_unless_they_are_all_there_is(shop):
    shop.commit("Test", {"tests/test_cart.py": "def total():\n    pass\n" + "assert Cart().total() == 0\n" * 5})
    answer = text(shop, "total")
    assert "Complete." in answer and "5: charge(cart.total())" in answer
    assert "tests/test_cart.py: 3 4 5 6 7\n" in answer and "pass" not in answer
    assert "3: assert Cart().total() == 0" in text(shop, "total", paths=["tests"])


def test_a_long_class_is_given_by_its_members(repo):
    methods = "".join(f"    def step_{n}(self):\n" + "        self.count += 1\n" * 40 for n in range(2))
    repo.commit("Add", {"walk.py": f"class Walk:\n{methods}"})
    assert text(repo, "Walk").endswith("walk.py:1-83 Walk\n Members: 2-42 step_0, 43-83 step_1\n")


def places(found):
    return {place[:2] for place in (*found.uses, *found.matches)}


def test_text_is_searched_whatever_its_extension(shop):
    shop.commit("Add", {"page.pt": "<p>total</p>\n", "wide.db": "total\n".encode("utf-16"), "a.png": b"\x89\0\1 total"})
    assert {path for path, _ in places(lists(shop, "total"))} == {"shop/checkout.py", "README.md", "page.pt", "wide.db"}


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (("-- filler\n" * 300_000 + "total\n").encode("utf-16"), "over 4 MB"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:1\nsize 1\n", "not fetched by Git LFS"),
        (b"\0GITCRYPT\0" + bytes(range(256)), "encrypted"),
    ],
    ids=["wide", "pointer", "locked"],
)
def test_text_that_cannot_be_searched_is_named(shop, content, reason):
    shop.commit("Add", {"dump.sql": content, ".gitattributes": "*.sql filter=absent\n"})
    for options in ({}, {"uses": True}, {"regex": True}):
        answer = text(shop, "total", **options)
        assert "Not complete." in answer and f"[Not searched: dump.sql: {reason}" in answer
    assert "Complete." in text(shop, "total", paths=["shop"])


def test_a_name_is_found_in_a_script_without_spaces(shop):
    shop.commit("Add", {"ja.md": "これは日本語のテキスト\n合計はtotalです\nsubtotalです\n"})
    warm(shop)
    assert places(lists(shop, "日本語", "total", paths=["ja.md"])) == {("ja.md", 1), ("ja.md", 2)}


def test_a_notebook_whose_outputs_hold_the_query_is_named(shop):
    outputs = [{"text": ["the total is 3 €\n"]}, {"data": {"image/png": "ab+prices/c"}}]
    cell = {"cell_type": "code", "source": ["show()"], "outputs": outputs}
    shop.commit("Add", {"a.ipynb": json.dumps({"cells": [cell], "nbformat": 4}, indent=1)})
    warm(shop)
    for query, options in (("total", {}), ("is 3 €", {}), (r"is \d", {"regex": True})):
        assert lists(shop, query, **options).unsearched == ["a.ipynb"]
    assert lists(shop, "prices").complete and lists(shop, "total", uses=True).complete


def test_files_outside_a_sparse_checkout_are_searched(shop, monkeypatch):
    shop.commit("Add", {"web/use.py": SHOP["shop/checkout.py"], "hr/a.py": "total\n", "hr/.agentignore": "*\n"})
    shop.git("sparse-checkout", "set", "--cone", "shop")
    found = lists(shop, "Cart.total", uses=True)
    assert (places(found), found.complete) == ({("shop/checkout.py", 5), ("web/use.py", 5), ("README.md", 3)}, True)
    assert "charge" in retrieve("web/use.py:5", cwd=shop.root).text
    assert "outside the sparse checkout" in shop.run("why", "web/use.py", status=None).stderr
    monkeypatch.setattr(corpus, "MOST_BEYOND", 0)
    assert lists(shop, "total").unsearched == ["web/"]
    assert lists(shop, "total", paths=["shop"]).complete


def test_submodules_and_nested_repositories_are_searched_or_named(shop):
    for folder in ("plugin", "clone"):
        shop.write({f"{folder}/src/use.py": SHOP["shop/checkout.py"], f"{folder}/plan.py": "total\n"})
        shop.git("init", "-q", folder)
        shop.git("-C", folder, "add", "-A")
        shop.git("-C", folder, "commit", "-qm", "Start")
    shop.git("submodule", "add", "-q", "./plugin", "plugin")
    shop.git("worktree", "add", "-q", "copy")
    shop.write({".agentignore": "plan.py\n", "plugin/new.md": "total\n"})
    found = lists(shop, "total")
    paths = {"shop/checkout.py", "README.md", "plugin/src/use.py", "plugin/new.md", "clone/src/use.py"}
    assert ({path for path, _ in places(found)}, found.complete) == (paths, True)
    assert places(lists(shop, "total", paths=["plugin", ":!*.md"])) == {("plugin/src/use.py", 5)}
    assert "charge" in retrieve("plugin/src/use.py::pay", cwd=shop.root).text
    shutil.rmtree(shop.root / "plugin")
    assert "[Not searched: plugin/: not checked out]" in text(shop, "total", paths=["*.py"])
    assert "Complete." in text(shop, "total", paths=["shop"])


def test_a_filter_may_start_to_give_other_text_for_the_same_blobs(shop):
    shop.commit("Add", {".gitattributes": "tax.py filter=upper\n", "tax.py": "def rate():\n    return total\n"})
    warm(shop)
    shop.git("config", "filter.upper.smudge", "sed s/rate/levy/")
    shop.git("config", "filter.upper.clean", "sed s/levy/rate/")
    (shop.root / "tax.py").unlink()
    shop.git("checkout", "tax.py")
    assert [symbol[:2] for symbol in lists(shop, "levy", "rate").definitions] == [("tax.py", "levy")]
    assert "tax.py" in pack("levy", cwd=shop.root).text


@pytest.mark.parametrize("path", ["app/(shop)/page.py", "$id's.py", "my app/a.py", "-a.py", "a\tb.py"])
def test_printed_commands_run_in_a_shell(repo, path):
    repo.commit("Add", {path: "def big(x):\n" + "".join(f"    x += {n} * 12345\n" for n in range(300))})
    for answer in (text(repo, "big"), retrieve("big", max_tokens=200, cwd=repo.root).text):
        words = subprocess.check_output(["sh", "-c", "printf '%s\\n' " + re.search(r": retrieve (.*)\]", answer)[1]])
        assert not words.startswith(b"-")
        assert "299 * 12345" in retrieve(words.decode().splitlines(), cwd=repo.root).text


@pytest.mark.parametrize("pattern", [".{10000000,}", "((a{100}){100}){100}", "(?x)(ab{999}) {9 99}", r"[)]{999999}"])
def test_a_pattern_that_would_fill_the_memory_is_refused(shop, pattern):
    with pytest.raises(UsageError, match="repeats too often"):
        text(shop, pattern, regex=True)
    assert "nothing" in text(shop, r"\w{8}-(\w{4}-){3}\w{12}.{1000,9999999}", regex=True)


def test_a_pack_shows_a_function_that_holds_one_huge_line(shop):
    picture = "M12 3.5c1.2 4.4 " * 400
    shop.commit("Add", {"icon.tsx": f'export function Bell({{muted}}) {{\n  return <path d="{picture}"/>\n}}\n'})
    shown = pack("Bell ignores muted", cwd=shop.root).text
    assert "function Bell" in shown and "more characters" in shown and picture not in shown
    assert picture in retrieve("Bell", cwd=shop.root).text
