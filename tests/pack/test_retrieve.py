import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentpack_git import tokens
from agentpack_git.api.packs import pack, retrieve
from agentpack_git.errors import AgentpackError, BudgetTooSmallError, StaleError, TargetError, UsageError

SUBTOTAL = "    def subtotal(self):\n        return sum(line.price * line.quantity for line in self.lines)"


@pytest.fixture
def get(shop):
    return lambda *targets, cwd=".", **options: retrieve(targets, cwd=shop.root / cwd, **options).blocks


def test_a_file_a_symbol_and_lines_need_no_pack(shop):
    blocks = shop.json("retrieve", "shop/tax.py", "shop/invoice.py::Invoice.subtotal", "README.md:3-5")["blocks"]
    assert [(block["path"], block["text"], block["stale"]) for block in blocks] == [
        ("shop/tax.py", shop.read("shop/tax.py").rstrip(), False),
        ("shop/invoice.py", SUBTOTAL, False),
        ("README.md", "Sells things.\n\n## Installation", False),
    ]


@pytest.mark.parametrize(
    "name", ["invoice.py::subtotal", "shop/invoice.py::Invoice::subtotal", "../shop/invoice.py::SubTotal()"]
)
def test_targets_are_found_from_a_subdirectory(get, name):
    assert get(name, cwd="shop")[0].text == SUBTOTAL


def test_modes(shop, get):
    skeleton = get("shop/invoice.py::Invoice", mode="skeleton")[0].text
    assert "def apply_discount(self, coupon):" in skeleton
    assert "Take a coupon off the subtotal." in skeleton
    assert "raise" not in skeleton
    assert "ledger" not in skeleton
    assert get("shop/tax.py", mode="summary")[0].text == "5 lines. Has RATES, tax_rate"
    line = get("shop/invoice.py::subtotal")[0].end
    assert [block.text for block in get(f"shop/invoice.py:{line}", mode="symbols")] == [SUBTOTAL]
    shop.edit("shop/tax.py", "0.19", "0.2")
    assert '+RATES = {"de": 0.2}' in get("shop/tax.py", mode="diff")[0].text


def test_as_stored_is_what_the_pack_showed_even_after_the_file_is_gone(shop, get):
    made = pack("coupon", budget=600, cwd=shop.root)
    shop.write({"shop/invoice.py": None})
    (block,) = get("shop/invoice.py", mode="as_stored")
    assert "def apply_discount" in block.text
    assert block.text in made.text
    assert block.stale


def test_kind_selects_among_the_packs_files(shop, get):
    record = pack("coupon tax_rate parcel", budget=350, cwd=shop.root).record
    assert [block.path for block in get(kind="omitted", mode="summary")] == [file.path for file in record.omitted]
    assert [block.path for block in get(kind="selected", mode="summary")] == [file.path for file in record.files]
    with pytest.raises(TargetError, match="not among the pack's omitted"):
        get(record.files[0].path, kind="omitted")


def test_a_block_id_survives_edits_elsewhere_and_within(shop, get):
    def block_id():
        blocks = pack("coupon discount", cwd=shop.root).record.files[0].blocks
        return next(block.id for block in blocks if block.name == "Invoice.apply_discount")

    before = block_id()
    shop.edit("shop/invoice.py", "from shop", "import os\nimport re\n\nfrom shop")
    shop.edit("shop/invoice.py", "has run out", "is spent")
    (block,) = get(block_ids=[before])
    assert block.text.startswith("    def apply_discount")
    assert "is spent" in block.text
    assert block.stale
    shop.commit("Edit")
    assert block_id() == before


def test_a_nameless_block_is_found_again_by_its_text(shop, get):
    lines = [f"row {n} of the table" for n in range(400)]
    lines[300] = "row with a zebra"
    shop.commit("Add", {"table.txt": "\n".join(lines)})
    blocks = pack("zebra", budget=700, cwd=shop.root).record.files[0].blocks
    block = next(block for block in blocks if block.start <= 301 <= block.end)
    shop.write({"table.txt": "\n".join(["new"] * 7 + lines).replace("a zebra", "two zebras")})
    (found,) = get(block_ids=[block.id])
    assert (found.start, found.end) == (block.start + 7, block.end + 7)
    assert "two zebras" in found.text


@pytest.mark.parametrize("path", ["shop/invoice.py", "web/login.ts"])
@pytest.mark.parametrize("committed", [False, True])
def test_a_whole_stale_file_is_refused_and_any_other_stale_answer_is_labelled(shop, get, path, committed):
    pack("coupon", cwd=shop.root)
    assert not get(path)[0].stale
    shop.write({path: shop.read(path) + "\n"})
    if committed:
        shop.commit("Edit")
    assert "--allow-stale" in shop.run("retrieve", path, status=1).stderr
    assert get(path, allow_stale=True)[0].stale
    assert "STALE" in retrieve(f"{path}:1-2", cwd=shop.root).text
    assert not get("shop/shipping.py")[0].stale


def test_a_commit_alone_makes_nothing_stale(shop, get):
    shop.git("config", "core.autocrlf", "true")
    shop.write({"shop/tax.py": b"RATES = {}\r\n"})
    pack("coupon", cwd=shop.root)
    shop.commit("Same bytes")
    assert get("shop/tax.py")[0].text == "RATES = {}"
    shop.write({"shop/tax.py": b"RATES = []\r\n"})
    with pytest.raises(StaleError):
        get("shop/tax.py")


@pytest.mark.parametrize(
    ("target", "nearest"),
    [
        ("shop/invoce.py", "shop/invoice.py"),
        ("tax.py", "shop/tax.py"),
        ("shop/invoice.py::subtotl", "Invoice.subtotal"),
    ],
)
def test_an_unknown_target_names_the_nearest(shop, target, nearest):
    assert nearest in shop.run("retrieve", target, status=1).stderr


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("../outside.txt", "outside the repository"),
        ("/etc/hostname", "outside the repository"),
        ("link.txt", "outside the repository"),
        ("up/outside.txt:1-2", "outside the repository"),
        (".git/config", "not one of the repository's files"),
        ("built.log", "ignored by Git"),
        ("web/login.ts::checkPassword", "ignored by .agentignore"),
        (".env", "credential"),
        ("harmless.txt", "credential"),
        ("logo.png", "binary"),
        ("shop:1-3", "a folder"),
        ("README.md:900", "has 7 lines"),
    ],
)
def test_refusals_name_their_cause(shop, get, target, cause):
    shop.write({"../outside.txt": "x", "built.log": "x", ".gitignore": "*.log", ".agentignore": "web/", ".env": "A=1"})
    shop.write({"logo.png": b"\x89PNG\0\0\1"})
    for link, to in (("link.txt", "../outside.txt"), ("up", ".."), ("harmless.txt", ".env")):
        (shop.root / link).symlink_to(to)
    with pytest.raises(TargetError, match=cause):
        get(target)


def test_bad_requests(get):
    for targets in ((), ("README.md:5-2",), ("README.md:0",), ("a\0b",)):
        with pytest.raises(UsageError):
            get(*targets)
    with pytest.raises(TargetError, match="no pack"):
        get(block_ids=["abc"])


def test_max_tokens_is_a_ceiling_and_says_how_to_go_on(shop, get):
    found = retrieve(["shop/invoice.py", "shop/tax.py"], max_tokens=300, cwd=shop.root)
    assert tokens.counter().count(found.text) <= 300
    assert "1 more not shown, from shop/tax.py" in found.text
    rest = found.text.partition("retrieve ")[2].partition("]")[0]
    assert f"{found.blocks[0].text}\n{get(rest)[0].text}".strip() == shop.read("shop/invoice.py").strip()
    with pytest.raises(BudgetTooSmallError):
        get("shop/tax.py", max_tokens=3)


def test_a_range_inside_a_private_key_is_masked(shop, get):
    body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n" * 6
    shop.write({"notes.txt": "-----BEGIN " + f"PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\n"})
    assert "MIIE" not in get("notes.txt:3-4")[0].text


def test_any_target_is_served_or_refused(shop, get):

    pieces = st.sampled_from(["shop/tax.py", "::", ":", "-", "3", "9" * 30, "#L", "..", "/", '"', "\\", "\udcff", "\n"])

    @given(st.lists(pieces | st.text(max_size=3), max_size=6).map("".join))
    def check(target):
        try:
            assert {block.path for block in get(target)} == {"shop/tax.py"}
        except AgentpackError as error:
            assert error.hint

    check()


def test_a_name_may_have_its_namespace(shop):
    shop.write({"a.rb": "module M\n  class C\n    def go; end\n  end\nend\n"})
    assert "def go" in shop.run("retrieve", "a.rb::M::C").stdout
    shop.run("retrieve", "a.rb::Other::C", status=1)
