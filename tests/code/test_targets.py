"""Every command that takes a target reads it in the same way."""

import pytest

from agentpack_git.api.find import find_all
from agentpack_git.api.packs import retrieve
from agentpack_git.errors import TargetError
from agentpack_git.find import FindRequest

from calls import remember, why

FILES = {
    "shop/cart.py": "class Cart:\n    rate = 3\n\n    def total(self):\n        return self.rate\n\n\nLIMIT = 9\n",
    "Box.java": "class Box {\n  int size;\n  Box() {}\n  int size() { return size; }\n}\n",
    "tax.rb": "module Shop\n  class Tax\n    def due\n    end\n  end\nend\n",
    "Price.vue": "<template><b/></template>\n<script>\nconst cents = 1\n</script>\n",
}


@pytest.fixture
def shop(repo):
    repo.commit("Start", FILES)
    return repo


@pytest.mark.parametrize(
    ("target", "name", "line"),
    [
        ("shop/cart.py::Cart.rate", "Cart.rate", 2),
        ("shop/cart.py::rate", "Cart.rate", 2),
        ("Cart.rate", "Cart.rate", 2),
        ("shop/cart.py::cart.TOTAL", "Cart.total", 4),
        ("shop/cart.py::Cart#total()", "Cart.total", 4),
        ("shop/cart.py::shop.cart.LIMIT", "LIMIT", 8),
        ("Box.java::Box.size", "Box.size", 4),
        ("tax.rb::Shop::Tax#due", "Tax.due", 3),
        ("Price.vue::Price", "Price", 1),
    ],
)
def test_the_commands_agree_on_what_a_target_names(shop, target, name, line):
    [symbol] = find_all(FindRequest([target], uses=True), cwd=shop.root).definitions
    assert (symbol.name, symbol.start) == (name, line)
    [block] = retrieve(target, cwd=shop.root).blocks
    assert (block.path, block.name, block.start, block.end) == (symbol.path, name, line, symbol.end)
    remember("Finance has to approve any change here", target, cwd=shop.root)
    told = why(target, cwd=shop.root)
    assert told.target == f"{symbol.path}::{name}"
    assert [lesson.symbols for lesson in told.lessons] == [(name,)]  # A fact whose code is gone is not told.


def test_the_commands_refuse_a_wrong_name_in_the_same_words(shop):
    target = "shop/cart.py::Cart.raet"
    for command in (
        lambda: find_all(FindRequest([target], uses=True), cwd=shop.root),
        lambda: retrieve(target, cwd=shop.root),
        lambda: why(target, cwd=shop.root),
        lambda: remember("Finance has to approve any change here", target, cwd=shop.root),
    ):
        with pytest.raises(TargetError, match=r"defines no 'Cart\.raet'") as refusal:
            command()
        assert refusal.value.hint == "nearest: shop/cart.py::Cart.rate"
