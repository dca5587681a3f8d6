"""The default pack: a little code in whole units, pointers to more, and a word on how sure that is."""

import re

import pytest

from agentpack_git.api.packs import pack

COUPON = "an expired coupon raises the wrong error in apply_discount"


def code_of(text):
    return "\n".join(re.findall(r"(?ms)^```\w*\n(.*?)^```$", text))


def test_a_default_pack_is_small_and_a_budget_is_filled(shop):
    sized, filled = shop.pack(COUPON), shop.pack(COUPON, "--budget", "3000")
    assert 'raise ValueError("this coupon has run out")' in sized["text"]
    assert sized["tokens"] < 700 < 2800 < filled["tokens"]
    assert (sized["budget"], sized["match"], filled["match"]) == (8000, "strong", "strong")
    assert {file["view"] for file in sized["files"]} <= {"symbols", "full"}
    assert not {"map", "receipts"} & {layer["name"] for layer in sized["layers"]}


@pytest.mark.parametrize("flags", [(), ("--budget", "450"), ("--budget", "2000"), ("--format", "compact")])
def test_every_pointer_is_printed_and_can_be_retrieved(shop, flags):
    options = {"budget": int(flags[1])} if "--budget" in flags else {"format": flags[1]} if flags else {}
    made = pack("round the ledger total", cwd=shop.root, **options)
    assert made.record.pointers or options.get("budget") == 450
    for one in made.record.pointers:
        assert re.search(rf"{one.path}: .*\b{one.start}-{one.end}\b", made.text)
        assert 0 <= one.end - one.start < 60
    for one in made.record.pointers[:1]:
        assert f"def {one.name}(" in shop.run("retrieve", f"{one.path}:{one.start}-{one.end}").stdout


def test_a_filled_pack_keeps_room_to_point_at_what_it_left_out(shop):
    for budget in range(1900, 1970, 2):
        assert pack("round the ledger total", cwd=shop.root, budget=budget).record.pointers, budget


def test_the_ceiling_holds_for_a_sized_pack(shop):
    shop.git("config", "agentpack.context.maxTokens", "330")
    assert pack("round the ledger total", cwd=shop.root).record.tokens <= 330


@pytest.mark.parametrize("task", ["make it webscale", "the warp flux capacitor loses its coupon"])
def test_a_task_that_the_code_does_not_speak_of_is_weak_short_and_says_what_to_do(shop, task):
    made = shop.pack(task)
    assert made["match"] == "weak"
    assert made["tokens"] < 600
    assert "Try `git agentpack find" in made["text"]


def test_logic_is_shown_whole_and_what_surrounds_it_is_not(repo):
    licence = "".join(f"# Copyright the zebra stripes project, clause {n}.\n" for n in range(30))
    imports = "".join(f"from zebra.stripes import width_{n}\n" for n in range(12))
    steps = "".join(f"    if herd[{n}]:\n        seen += {n}\n" for n in range(25))
    wrapper = "def tally(herd):\n    return count_zebra_stripes(herd)\n"
    counter = f"def count_zebra_stripes(herd):\n    seen = herd.zebra.stripes\n{steps}    return seen\n"
    repo.commit("Add", {"zebra.py": f"{licence}\n\n{imports}\n\n{wrapper}\n\n{counter}"})
    made = pack("zebra stripes are counted twice", cwd=repo.root)
    assert counter.strip() in code_of(made.text)
    assert "Copyright" not in made.text and "def tally" not in made.text
    assert all(pointer.start > 30 for pointer in made.record.pointers)


def test_imports_are_shown_only_where_an_edit_is_likely_to_need_them(repo):
    imports = "".join(f"from grass.kinds import kind_{n}\n" for n in range(12))
    body = "".join(f"        if self.herd[{n}]:\n            self.seen += {n}\n" for n in range(8))
    methods = "\n".join(f"    def {name}(self):\n{body}" for name in ("graze", *(f"walk_{n}" for n in range(30))))
    repo.commit("Add", {"zebra.py": f"{imports}\n\nclass Zebra:\n{methods}"})
    code = code_of(pack("Zebra.graze counts wrongly", cwd=repo.root).text)
    assert "def graze" in code and "import" not in code


def test_a_long_switch_is_cut_between_its_cases(repo):
    def case(name):
        body = "".join(f"      out.push(node.part{n});\n" + "\n" * (n == 4) for n in range(9))
        return f'    case "{name}": {{\n{body}      break;\n    }}\n'

    names = [f"Kind{letter}" for letter in "ABCDEFG"] + ["ZebraStripe"] + [f"Other{letter}" for letter in "ABCDEF"]
    repo.commit(
        "Add", {"print.js": f"function print(node) {{\n  switch (node.type) {{\n{''.join(map(case, names))}  }}\n}}\n"}
    )
    assert case("ZebraStripe") in code_of(pack("ZebraStripe is printed wrongly", cwd=repo.root).text)


def test_source_comes_before_tests_and_every_view_has_its_lines(shop):
    text = pack("test_gross fails: the invoice's gross is wrong", budget=6000, cwd=shop.root).text
    assert text.index("## shop/invoice.py") < text.index("## tests/test_invoice.py")
    assert "## tests/test_invoice.py (full)\n### 1-2\n" in text


def test_a_long_task_is_not_echoed(shop):
    made = shop.pack(COUPON + "\n" + "It happened again on another day, in another shop.\n" * 200)
    assert {layer["name"]: layer["tokens"] for layer in made["layers"]}["task"] <= 50
    assert COUPON in made["text"] and ".agentpack/task.md" in made["text"]


@pytest.mark.parametrize("budget", [None, 3000])
def test_no_file_opens_with_its_licence_or_its_imports(repo, budget):
    licence = "".join(f"// Copyright the zebra stripes project, clause {n}.\n" for n in range(5))
    imports = "".join(f'import {{ zebra{n} }} from "./stripes";\nconst STRIPES_{n} = zebra{n};\n' for n in range(12))
    body = "".join(f"  if (herd[{n}]) seen += {n};\n" for n in range(20))
    rest = "".join(f"\nfunction walk{n}(herd) {{\n{body}}}\n" for n in range(30))
    repo.commit("Add", {"zebra.js": f"{licence}\n{imports}\nfunction count(herd) {{\n{body}}}\n{rest}"})
    assert code_of(pack("import the zebra stripes", cwd=repo.root, budget=budget).text).startswith("function ")


def test_a_match_is_strong_only_if_its_file_is_shown(shop):
    packs = [pack(COUPON, cwd=shop.root, budget=budget).record for budget in range(200, 520, 40)]
    shown = [any(file.blocks for file in made.files) for made in packs]
    assert not shown[0] and packs[-1].match == "strong"
    assert all(is_shown for made, is_shown in zip(packs, shown, strict=True) if made.match == "strong")
