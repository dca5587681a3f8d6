import pytest

from agentpack_git.index import kinds
from agentpack_git.text import is_binary

DEFINITION = "def settle_invoice(order):\n    return order.total\n"
IN_DOUBT = {
    "comment": ("shop/billing.py", f"# Auto-generated numbers are not reused.\n{DEFINITION}"),
    "long string": ("shop/billing.py", f"TERMS = '{'pay within ten days ' * 300}'\n{DEFINITION}"),
    "NUL": ("shop/billing.py", f"SEPARATOR = '\0'\n{DEFINITION}"),
    "folder": ("shop/vendor/billing.py", DEFINITION),
}
USER = "from shop import settle_invoice\n\n\ndef checkout(order):\n    return settle_invoice(order)\n"


@pytest.mark.parametrize("sign", IN_DOUBT)
def test_the_only_definition_is_shown_whatever_the_signs(repo, sign):
    path, text = IN_DOUBT[sign]
    repo.commit("Start", {path: text, "shop/checkout.py": USER})
    assert "def settle_invoice" in repo.run("pack", "settle_invoice is wrong").stdout


def test_a_built_copy_ranks_below_its_source(repo):
    repo.commit("Start", {"dist/billing.py": DEFINITION, "shop/billing.py": DEFINITION + "\n"})
    shown = repo.run("pack", "settle_invoice is wrong").stdout
    assert "shop/billing.py" in shown.partition("dist/billing.py")[0]


def test_a_file_in_doubt_keeps_its_role():
    assert (kinds.role("vendor/x/tree_test.go"), kinds.doubt_by_path("vendor/x/tree_test.go")) == ("test", "vendored")
    assert kinds.role("node_modules/x/index.js") in kinds.LAST


def test_binary_files_are_still_binary():
    assert is_binary(bytes(range(256)) * 4)
    assert is_binary(b"SQLite format 3\0" + b"\0" * 80 + b"CREATE TABLE users (name TEXT)")


@pytest.mark.parametrize("name", ["test_cart", "cart_test", "cart.spec", "cartTests", "unittest_cart", "cartIT"])
def test_a_test_is_named_for_its_subject(name):
    assert kinds.tested_name(name) == "cart"
    assert kinds.has_test_name(f"src/{name}.js")


def test_the_name_may_stand_in_the_body_of_a_report_and_in_a_test_too(repo):
    path, text = IN_DOUBT["comment"]
    repo.commit("Start", {path: text, "shop/checkout.py": USER, "tests/test_checkout.py": DEFINITION + "\n"})
    assert f"## {path}" in repo.run("pack", "Totals are off\n\nI think that `settle_invoice` forgets the tax.").stdout
