"""Which files a pack draws on, and in what order."""

import os

import pytest

from agentpack_git.git.repo import discover
from agentpack_git.index import corpus
from agentpack_git.index.cache import with_cache
from agentpack_git.index.catalog import Catalog
from agentpack_git.progress import silent
from agentpack_git.rank import query, word_scores

COUPON = "an expired coupon still gives a discount"


def ranked(pack):
    return [file["path"] for file in pack["files"] + pack["omitted"]]


def entry(pack, path):
    return next(file for file in pack["files"] if file["path"] == path)


def test_the_right_definition_is_shown_verbatim_under_its_class(shop):
    pack = shop.pack(COUPON, "--budget", "500")
    first = pack["files"][0]
    assert (first["path"], first["view"]) == ("shop/invoice.py", "symbols")
    block = next(block for block in first["blocks"] if block["name"] == "Invoice.apply_discount")
    lines = shop.read("shop/invoice.py").split("\n")[block["start"] - 1 : block["end"]]
    assert lines[0] == "    def apply_discount(self, coupon):"
    assert "\n".join(lines) in pack["text"]
    assert "class Invoice:" in pack["text"]
    assert all(file["reasons"] for file in pack["files"] + pack["omitted"])


def test_among_many_files_common_words_count_only_in_the_best_of_each_kind(repo, monkeypatch):
    monkeypatch.setattr(word_scores, "_MANY_FILES", 10)
    monkeypatch.setattr(word_scores, "_CONTENDERS", 3)
    files = {f"src/m{n}.py": f"x = 'invoice {'coupon ' * (n % 2)}{'other ' * 10 * n}'\n" for n in range(12)}
    files |= {f"tests/test_{n}.py": f"x = '{'invoice coupon ' * (n + 5)}'\n" for n in range(5)}
    repo.commit("Start", files | {"src/rare.py": "x = 'okapi'\n"})
    found = discover(repo.root)

    def scored(cache):
        catalog = Catalog(cache, corpus.of_work_tree(found), silent)
        body = word_scores.WordScores(query.parse("invoice coupon okapi"), catalog).scores["body"]
        return {catalog.paths[file] for file in body}

    best = {"src/rare.py", "src/m1.py", "src/m3.py", "tests/test_2.py", "tests/test_3.py", "tests/test_4.py"}
    assert with_cache(found, scored) == best


def test_files_that_nothing_speaks_for_stay_out(shop):
    assert "web/login.ts" not in ranked(shop.pack(COUPON))


@pytest.mark.parametrize(
    ("task", "path"),
    [
        ("checking passwords is case sensitive", "web/login.ts"),
        ("tidy up shop/shipping.py", "shop/shipping.py"),
        ("tidy up shop\\shipping.py", "shop/shipping.py"),
        ("shop.shipping is slow to import", "shop/shipping.py"),
        ("docs: the installation section is wrong", "README.md"),
        ("add tests for the invoice", "tests/test_invoice.py"),
        ('we see "this coupon has run out"', "shop/invoice.py"),
    ],
)
def test_what_a_task_says_picks_the_first_file(shop, task, path):
    assert ranked(shop.pack(task))[0] == path


@pytest.mark.parametrize(
    ("task", "path"),
    [
        ("document how a coupon gives a discount", "docs/offers.md"),
        ("explain the coupon discount better in the user guide", "docs/offers.md"),
        ("add a changelog entry for the coupon discount", "CHANGES.md"),
        ("CI should run the invoice tests", ".github/workflows/main.yml"),
    ],
)
def test_docs_and_settings_win_when_the_task_is_about_them(shop, task, path):
    files = {"docs/offers.md": "# Offers\n\nAsk for a discount.\n", "CHANGES.md": "# 1.0\n"}
    shop.commit("Add", files | {".github/workflows/main.yml": "steps:\n  - run: make test\n"})
    assert ranked(shop.pack(task))[0] == path


@pytest.mark.parametrize(
    "frame",
    [
        'Traceback (most recent call last):\n  File "/srv/app/shop/shipping.py", line 222, in freight_44\nOops',
        "Oops\n    at freight_44 (C:\\srv\\shop\\shipping.py:222:5)",
        "see https://example.com/o/r/blob/main/shop/shipping.py#L222",
    ],
)
def test_a_frame_picks_its_file_and_its_lines(shop, frame):
    first = shop.pack(f"It crashes\n{frame}", "--budget", "700")["files"][0]
    assert first["path"] == "shop/shipping.py"
    assert "freight_44" in [block["name"] for block in first["blocks"]]


def test_history_finds_a_file_that_shares_no_word_with_the_task(shop):
    for n in range(3):
        shop.commit(f"Tune the loyalty scheme, round {n}", {"old/q.py": f"x = {n}\n"})
    (shop.root / "new").mkdir()
    shop.git("mv", "old/q.py", "new/q.py")
    shop.commit("Move things")
    first = shop.pack("loyalty scheme is too generous")["files"][0]
    assert first["path"] == "new/q.py"
    assert "similar subject" in " ".join(first["reasons"])


def test_files_that_change_together_come_together(shop):
    for n in range(4):
        shop.commit(f"Step {n}", {"wire/z.py": f"z = {n}\n", "shop/tax.py": shop.read("shop/tax.py") + f"# {n}\n"})
    assert "changed with shop/tax.py 4 times" in entry(shop.pack("tax_rate for Austria"), "wire/z.py")["reasons"]


def test_a_scope_leads_to_the_files_that_it_stood_for(shop):
    for n, subject in enumerate(("feat(wire): retry", "fix(wire): flush", "perf(wire): batch")):
        shop.commit(subject, {"net/q.py": f"x = {n}\n"})
    shop.commit("Reword", {"README.md": "# Shop\n"})
    first = shop.pack("fix(wire): close early")["files"][0]
    assert first["path"] == "net/q.py"
    assert "changed by commits with this scope" in first["reasons"]


def test_what_the_best_match_calls_comes_with_it(shop):
    till = "def refund(order):\n    return to_cents(order.paid)\n"
    shop.commit("Add", {"shop/till.py": till, "lib/q.py": "def to_cents(x):\n    return int(x * 100)\n"})
    pack = shop.pack("a refund is a penny short")
    assert ranked(pack)[0] == "shop/till.py"
    assert "called from the leading files" in entry(pack, "lib/q.py")["reasons"]


def test_candidates_are_the_files_as_they_now_stand(shop):
    shop.write({"new.py": "def zebra(): pass\n", "out/built.py": "def zebra(): pass\n", ".gitignore": "out/\n"})
    shop.write({"shop/tax.py": None})
    paths = ranked(shop.pack("zebra RATES"))
    assert paths[0] == "new.py"
    assert not {"out/built.py", "shop/tax.py"} & set(paths)


def test_an_edit_that_git_was_told_to_overlook_is_seen(shop):
    shop.git("update-index", "--assume-unchanged", "shop/tax.py")
    shop.pack("zebra")
    shop.write({"shop/tax.py": "def zebra(): pass\n"})
    assert ranked(shop.pack("zebra"))[0] == "shop/tax.py"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_agentignore_hides_files_even_when_named_or_changed(shop, encoding):
    shop.write({".agentignore": "# private\r\nshop/*\r\n!shop/tax.py\r\n".encode(encoding)})
    shop.edit("shop/invoice.py", "EUR", "CHF")
    pack = shop.pack("coupon and tax_rate in invoice.py")
    assert [path for path in ranked(pack) if path.startswith("shop/")] == ["shop/tax.py"]
    assert "shop/invoice.py" not in pack["text"]


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("vendor/lib/coupon.py", "def coupon_discount(expired): pass\n"),
        ("api/coupon.go", "// Code generated by stringer. DO NOT EDIT.\nfunc CouponDiscount(expired bool) {}\n"),
        ("web/coupon.js", "function couponDiscount(expired){};" * 200),
        ("coupon.lock", "coupon discount expired\n"),
        ("coupon.dat", b"\0\1coupon discount expired"),
        (".claude/commands/coupon.md", "Give an expired coupon a discount.\n"),
        ("marked/coupon.py", "def coupon_discount(expired): pass\n"),
    ],
)
def test_made_and_borrowed_files_do_not_lead_unless_named(shop, path, content):
    shop.commit("Add", {path: content, ".gitattributes": "marked/** linguist-generated\n"})
    pack = shop.pack(COUPON)
    assert path in ranked(pack)[1:]
    assert ranked(shop.pack(f"look at {path}"))[0] == path


def test_credentials_are_never_shown_and_secrets_are_masked(shop):
    token = "ghp_" + "a1B2" * 9
    shop.commit("Add", {".env": "COUPON_SEED=hunter2hunter2\n", "shop/keys.py": f'coupon_key = "{token}"\n'})
    shop.write({"shop/keys.py": f'coupon_key = "{token}"\nother = 1\n', ".env": "COUPON_SEED=hunter3hunter3\n"})
    done = shop.run("pack", f"coupon_key in .env is {token}", "--json", "--explain")
    stored = "".join(path.read_text() for path in (shop.root / ".agentpack").rglob("*") if path.is_file())
    assert "coupon_key = " in done.stdout
    for secret in (token, "hunter"):
        assert secret not in done.stdout + done.stderr + stored


def test_a_link_out_of_the_repository_is_not_followed(shop, tmp_path):
    (tmp_path / "outside.py").write_text("def zebra(): return 'private'\n")
    (shop.root / "zebra.py").symlink_to(tmp_path / "outside.py")
    (shop.root / "shop/tax.py").unlink()
    (shop.root / "shop/tax.py").symlink_to(tmp_path / "outside.py")
    os.mkfifo(shop.root / "pipe.py")
    assert "private" not in shop.pack("zebra.py shop/tax.py pipe.py")["text"]


def test_staged_unstaged_and_committed_work_shows_as_diffs(shop):
    shop.git("switch", "-qc", "topic")
    shop.edit("shop/shipping.py", "/ 1000", "/ 1024")
    shop.commit("Binary kilos")
    shop.edit("shop/tax.py", "0.19", "0.21")
    shop.git("add", "shop/tax.py")
    shop.edit("shop/invoice.py", "EUR", "CHF")
    pack = shop.pack("check my work", "--since", "main")
    assert {file["path"] for file in pack["files"] if file["view"] == "diff"} == {
        "shop/shipping.py",
        "shop/tax.py",
        "shop/invoice.py",
    }
    assert '-        return "EUR"\n+        return "CHF"' in pack["text"]
    assert "shop/shipping.py" not in ranked(shop.pack("check my work"))


def test_a_large_diff_keeps_the_relevant_hunk_and_lists_the_rest(shop):
    shop.edit("shop/invoice.py", "0(first, second)", "0(first, second, third)")
    shop.edit("shop/invoice.py", "5(first, second)", "5(first, second, fourth)")
    shop.edit("shop/invoice.py", "coupon.amount", "coupon.amount - 1")
    pack = shop.pack(COUPON, "--budget", "1200")
    assert "+        return self.subtotal() - coupon.amount - 1" in pack["text"]
    left_out = pack["text"].partition("`retrieve --block-id`: ")[2].split()[0]
    text = shop.json("retrieve", "--block-id", left_out)["blocks"][0]["text"]
    assert text.startswith("@@ ")
    assert text not in pack["text"]


def test_at_sees_nothing_later_and_keeps_nothing(shop):
    old = shop.git("rev-parse", "HEAD")
    shop.commit("zebra coupon", {"zebra.py": "def zebra_coupon(): pass\n", "shop/invoice.py": "gone = 1\n"})
    shop.write({"wip.py": "zebra = 1\n"})
    shop.pack("zebra coupon", "--at", "HEAD")
    pack = shop.pack("zebra coupon", "--at", "HEAD~1")
    assert ranked(pack)[0] == "shop/invoice.py"
    assert not {"zebra.py", "wip.py"} & set(ranked(pack))
    assert "similar subject" not in str(pack["files"])
    assert "def apply_discount" in pack["text"]
    assert old in pack["text"]
    assert not (shop.root / ".agentpack").exists()


def test_a_task_that_matches_nothing_gets_the_readme_and_the_map(shop):
    pack = shop.pack("xyzzy")
    assert ranked(pack) == ["README.md"]
    assert "shop/ 3" in pack["text"]


def test_the_latest_failure_ranks_its_frames_and_is_shown(shop):
    shop.commit("Add", {"check.py": "from shop.shipping import parcel_weight\nparcel_weight(None)\n"})
    shop.run("run", "--", "python", "-B", "check.py", status=1)
    pack = shop.pack("make it pass")
    assert "in the latest failure" in entry(pack, "shop/shipping.py")["reasons"]
    assert "def parcel_weight" in pack["text"]
    assert "'NoneType' object has no attribute 'grams'" in pack["text"]
