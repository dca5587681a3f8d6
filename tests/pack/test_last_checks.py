"""The commands that a pack repeats, and the facts that it quotes."""

import re

import pytest

from agentpack_git.api import packs

import calls


@pytest.mark.parametrize("folder", ["my app", "(shop)", "$id's", "-v"])
def test_the_commands_in_a_pack_run_as_they_are_printed(shop, folder):
    shop.write({f"{folder}/Makefile": 'test:\n\t@test "$(NAME)" = "a  b"\n'})
    shop.run("run", "--", "make", "test", "NAME=a  b", cwd=folder)
    shop.run("run", "--", "make", "test", "NAME=$a  c", cwd=folder, status=2)
    text = packs.pack("coupon", cwd=shop.root).text
    passed, failed = (re.search(f"(?m)^{start} (.*)", text)[1] for start in ("The check that last passed here:", r"\$"))
    shop.call("sh", "-c", passed)
    assert failed.endswith("'NAME=$a  c'") and "Error 1" in shop.call("sh", "-c", failed, status=2).stderr


def test_a_failure_in_a_hidden_file_is_not_quoted(shop):
    shop.write({"hr/plan.py": "def layoffs():\n    raise ValueError('in March')\n\n\nlayoffs()\n"})
    shop.write({"hr/start.py": "import plan\n"})
    shop.run("run", "--", "python3", "-B", "start.py", cwd="hr", status=1)
    assert "in March" in packs.pack("coupon", cwd=shop.root).text
    shop.write({"hr/.agentignore": "plan.py\n"})
    text = packs.pack("coupon", cwd=shop.root).text
    assert "Latest failure" in text and not re.search("March|layoffs|hr/plan", text)


def test_a_pack_quotes_at_most_ten_facts_in_a_tenth_of_its_budget(shop):
    for number in range(12):
        calls.remember(f"Trap{number} needs guard{number} and latch{number}.", about=["shop/tax.py"], cwd=shop.root)
    large, small = (packs.pack("tax_rate", budget=budget, cwd=shop.root) for budget in (20_000, 1200))
    assert large.text.count("\n> [") == len(large.record.lessons) == 10
    assert 0 < next(layer.tokens for layer in small.record.layers if layer.name == "lessons") <= 120
