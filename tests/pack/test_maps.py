"""The map of a folder, from `retrieve` and as the pack for an overview."""

import pytest

from agentpack_git import tokens
from agentpack_git.api.packs import pack, retrieve
from agentpack_git.errors import TargetError
from agentpack_git.mcp_server.tools import retrieve_context
from agentpack_git.pack.registry import Requester
from agentpack_git.task_wording import overview_subject

from calls import current_task

USER = "from shop.core.money import Money\n\n\ndef {0}():\n    return Money()\n"
FILES = {
    "pyproject.toml": '[project]\ndescription = "Sells things"\n\n[project.scripts]\nshop = "shop.cli:main"\n',
    "package.json": '{\n  "description": "Only the linters"\n}\n',
    "shop/core/__init__.py": '"""The rules of the trade."""\n',
    "shop/core/money.py": '"""Amounts."""\n\n\nclass Money:\n    """Cents in a currency."""\n',
    "shop/web/README.md": "# Web\n\n![badge](b.svg)\n\nThe pages that a [customer](c.md) sees.\n",
    **{f"shop/web/{name}.py": USER.format(name) for name in ("cart", "till", "shelf")},
    "tests/test_money.py": USER.format("test_money"),
}


@pytest.fixture
def store(repo):
    repo.commit("Open the shop", FILES)
    return repo


def test_the_root_has_its_purpose_its_entry_points_its_packages_and_the_most_used(store):
    (block,) = store.json("retrieve", ".")["blocks"]
    for said in (
        "Sells things.",
        "`shop` runs shop.cli:main",
        "core/ (2 files): The rules of the trade.",
        "web/ (3 files): The pages that a customer sees.",
        "tests/ (1)",
        "- Money (3) shop/core/money.py:4 Cents in a currency.",
    ):
        assert said in block["text"]
    assert "linters" not in block["text"]


def test_a_smaller_folder_has_a_line_for_each_file_and_counts_users_outside_it(store):
    text = retrieve(["."], cwd=store.root / "shop/core").text
    assert "- money.py: Amounts. [Money]" in text
    assert "Money (3)" in text
    assert "cart" not in text


def test_the_mcp_tool_gives_the_same_map(store, monkeypatch):
    monkeypatch.chdir(store.root)
    assert retrieve_context(Requester(), "shop/core") == retrieve(["shop/core/"], cwd=store.root).text


def test_rust_names_count_only_where_they_are_imported(repo):
    user = "use crate::store::{Order, open};\nfn f() -> Result<Order> { open() }\n"
    store = "pub struct Order;\npub struct Result;\npub fn open() {}\n"
    repo.commit("Start", {"src/store.rs": store, "src/a.rs": user, "src/b.rs": user})
    text = retrieve(["."], cwd=repo.root).text
    assert "- Order (2) src/store.rs:1" in text
    assert "- Result" not in text


def test_go_packages_and_programs(repo):
    call = "package {}\n\nfunc {}() {{ store.Open() }}\n"
    files = {"cmd/shop/main.go": call.format("main", "main"), "web/web.go": call.format("web", "Serve")}
    files["store/db.go"] = "// Package store keeps orders.\npackage store\n\nfunc Open() {}\n\nfunc hidden() {}\n"
    files["client/store.go"] = "package client\n\nfunc Open() {}\n"
    repo.commit("Start", files)
    text = retrieve(["."], cwd=repo.root).text
    assert "Entry points: cmd/shop/main.go" in text
    assert "Package store keeps orders. [Open]" in text
    assert "- Open (2) store/db.go:4" in text
    assert "client/store.go:3" not in text


def test_the_core_is_shown_beside_a_larger_folder_and_examples_are_only_named(repo):
    files = {f"plugins/p{n}.go": f"package plugins\n\nfunc Plug{n}() {{}}\n" for n in range(9)}
    files |= {f"{name}.go": f"package web\n\nfunc New{name}() {{}}\n" for name in ("mux", "tree")}
    repo.commit("Start", {**files, "_examples/hello/main.go": "package main\n\nfunc main() {}\n"})
    text = retrieve(["."], cwd=repo.root).text
    assert "- mux.go: [Newmux]" in text
    assert "_examples/ (1)" in text
    assert "Entry points" not in text


def test_modules_of_one_name_do_not_share_their_users(repo):
    files = {f"{part}/log.ts": "export function warn() {}\n" for part in "ab"}
    files |= {f"{user}.ts": "import { warn } from './log'\n" for user in ("a/x", "a/y", "b/x", "b/y", "b/z")}
    repo.commit("Start", files)
    assert "- warn (3) b/log.ts:1\n- warn (2) a/log.ts:1" in retrieve(["."], cwd=repo.root).text


@pytest.mark.parametrize(("most", "expected"), [(None, 1030), (300, 300)])
def test_a_large_map_keeps_to_its_budget_and_counts_what_it_leaves_out(repo, most, expected):
    repo.commit("Start", {f"part{n}/code.py": f"def work_{n}():\n    pass\n" for n in range(300)})
    text = retrieve(["."], cwd=repo.root, max_tokens=most).text
    assert tokens.counter().count(text) <= expected
    assert " more\n" in text


def test_nothing_hidden_or_secret_is_in_a_map(store):
    secret = "ghp_" + "aB3dE6gH9" * 4
    store.write({".agentignore": "shop/web/\n", "shop/core/__init__.py": f'"""Uses {secret} to log in."""\n'})
    text = retrieve(["."], cwd=store.root).text
    assert "[REDACTED]" in text
    assert not any(word in text for word in (secret, "web", "customer", "Money (3)"))
    with pytest.raises(TargetError):
        retrieve(["shop/web"], cwd=store.root)


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("Give me a high-level overview of the codebase, please.", ""),
        ("what does this project do?", ""),
        ("I'm new here, show me around", ""),
        ("What are the main components and how do they fit together?", ""),
        ("where do I start in this repo?", ""),
        ("Analyze this repository", ""),
        ("Read the codebase and tell me how it's structured", ""),
        ("how is the auth module structured?", "auth"),
        ("what's in src/auth?", "src/auth"),
        ("write an overview of this repo", None),
        ("fix the project structure", None),
        ("how does login work in this repo?", None),
        ("how do I start the project?", None),
        ("the overview is short", None),
        ("layout", None),
    ],
)
def test_what_asks_for_an_overview(text, subject):
    assert overview_subject(text) == subject


def test_the_pack_for_an_overview_is_the_map_and_starts_no_task(store):
    (block,) = retrieve(["."], cwd=store.root).blocks
    assert block.text in pack("give me a quick overview", cwd=store.root).text
    assert current_task(cwd=store.root) is None
    assert "Map of shop/web/" in pack("how is the web package structured?", cwd=store.root).text
    assert "Map of" not in pack("give me an overview of Money", cwd=store.root).text
    assert pack("explain this repo", budget=200, cwd=store.root).record.tokens <= 200
