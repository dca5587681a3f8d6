"""`remember`: a fact follows its code, reaches the answers that concern it, and no others."""

import json
import sys
import time

import pytest

from agentpack_git.api import memory, packs
from agentpack_git.api.find import find
from agentpack_git.errors import AgentpackError, TargetError, UsageError
from agentpack_git.find import FindRequest
from agentpack_git.git.repo import discover
from agentpack_git.impact import report
from agentpack_git.index import corpus
from agentpack_git.memory import facts, ledger
from agentpack_git.text import date

import calls
from calls import impact

FACT = "Refunds must be booked before the charge is voided"
REFUND = """\
def refund(order, amount):
    booking = order.ledger.open_booking(amount)
    if booking.exceeds(order.paid):
        raise ValueError("more than was paid")
    order.gateway.void(order.charge, booking.reference)
    return booking.close()
"""
TWIN = REFUND.replace("refund", "rebate").replace("void", "credit")
OTHER = "def charge(order):\n    return order.gateway.take(order.total)\n"
PAY = "shop/pay.py"
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def remember(shop, text, *about, **options):
    return calls.remember(text, about, cwd=shop.root, **options)


def listed(shop):
    return {lesson.id: lesson for lesson in memory.search_memory(cwd=shop.root).lessons}


def concerning(shop, *places, text=""):
    return [fact.id for fact in facts.concerning(corpus.of_work_tree(discover(shop.root)), places, text)]


def in_class(code):
    return "class Till:\n" + "".join(f"    {line}\n" for line in code.splitlines())


@pytest.fixture
def fact(shop):
    shop.commit("Pay", {PAY: f"{OTHER}\n\n{REFUND}\n\n{TWIN}"})
    return remember(shop, FACT, f"{PAY}::refund").id


def test_a_fact_reaches_its_code_only(shop, fact):
    assert concerning(shop, (PAY, 6, 6)) == [fact]
    assert concerning(shop, (PAY, 1, 2), (PAY, 13, 18), ("shop/login.py", 1, 9), text="charge the order twice") == []
    made = packs.pack("fix the refund of more than was paid", cwd=shop.root)
    lesson = listed(shop)[fact]
    assert made.record.lessons == (fact,)
    assert f"> [{fact}] {PAY}::refund: {FACT} ({lesson.author}, {date(lesson.time)})\n" in made.text
    assert lesson.author == shop.git("log", "-1", "--format=%an")
    assert packs.pack("fix the login password", cwd=shop.root).record.lessons == ()
    shop.write({PAY: shop.read(PAY).replace("void", "cancel")})
    assert packs.pack("fix the login password", cwd=shop.root).record.lessons == (fact,)


@pytest.mark.parametrize("committed", [True, False])
@pytest.mark.parametrize(
    ("files", "about"),
    [
        ({PAY: f"{TWIN}\n\n{REFUND.replace('refund', 'pay_back')}"}, f"{PAY}::pay_back"),
        ({PAY: f"{TWIN}\n\n{in_class(REFUND)}"}, f"{PAY}::Till.refund"),
        ({PAY: TWIN, "core/zq.py": f"{OTHER}\n\n{REFUND.replace('refund', 'undo')}"}, "core/zq.py::undo"),
        ({PAY: None, "lib/till.py": f"{OTHER}\n\n{REFUND}\n\n{TWIN}"}, "lib/till.py::refund"),
        ({PAY: f"{OTHER}\n\n{TWIN}"}, None),
    ],
)
def test_a_fact_follows_its_definition_and_never_a_sibling(shop, fact, files, about, committed):
    shop.commit("Rework", files) if committed else shop.write(files)
    lesson, path = listed(shop)[fact], (about or PAY).partition("::")[0]
    assert (lesson.about, lesson.status, lesson.changed) == (
        ((about,), "active", False) if about else ((), "stale", False)
    )
    assert concerning(shop, (path, 1, facts.LAST_LINE), text=FACT) == ([fact] if about else [])


def test_a_fact_survives_a_rewrite_in_steps_and_asks_for_a_second_look(shop, fact):
    rewritten = (
        "def refund(order, amount):\n    queue.put(Refund(order.id, amount), retries=3)\n    return queue.wait()\n"
    )
    shop.commit("Rewrite", {PAY: rewritten})
    shop.commit("Rename", {PAY: rewritten.replace("def refund", "def pay_back")})
    shop.commit("Move", {PAY: OTHER, "lib/till.py": rewritten.replace("def refund", "def pay_back")})
    lesson = listed(shop)[fact]
    assert lesson.about == ("lib/till.py::pay_back",) and facts.SECOND_LOOK in facts.quote(lesson)
    again = remember(shop, FACT.lower() + ".", "lib/till.py::pay_back")
    assert (again.id, again.confirmed, again.lesson.seen, again.lesson.changed) == (fact, True, 2, False)


def test_a_shallow_clone_finds_a_moved_definition(shop, fact, tmp_path):
    shop.commit("Move", {PAY: TWIN, "lib/till.py": REFUND})
    shop.commit("Later", shop.touch("README.md"))
    other = shop.clone(tmp_path / "other", "--depth=1")
    other.run("sync", "--fetch-only")
    assert listed(other)[fact].about == ("lib/till.py::refund",)


def test_lines_cite_their_definition_or_are_followed_themselves(shop, fact):
    assert remember(shop, "The gateway is slow", f"{PAY}:7-9").lesson.about == (f"{PAY}::refund",)
    block = "[pool]\nsize = 4\ntimeout = 30\n"
    shop.commit("Settings", {"ops.ini": f"[log]\nlevel = info\n{block}"})
    id = remember(shop, "A larger pool starves the replica", "ops.ini:3-5").id
    shop.commit("More", {"ops.ini": f"[mail]\nhost = relay\n[log]\nlevel = info\n{block.replace('30', '45')}"})
    assert listed(shop)[id].about == ("ops.ini:5-7",)
    assert (concerning(shop, ("ops.ini", 6, 6)), concerning(shop, ("ops.ini", 1, 4))) == ([id], [])
    shop.commit("Less", {"ops.ini": "[log]\nlevel = info\n"})
    assert listed(shop)[id].status == "stale"


def test_only_a_fact_that_is_named_is_replaced(shop, fact):
    similar = remember(shop, FACT.replace("before", "after"), f"{PAY}::refund")
    assert similar.replaced == () and [one.id for one in similar.others] == [fact]
    named = remember(shop, "Pass whole euros", f"{PAY}::refund", replaces=similar.id[:6])
    assert [one.id for one in named.replaced] == [similar.id]
    assert set(concerning(shop, (PAY, 6, 6))) == {fact, named.id}
    remember(shop, similar.lesson.text, f"{PAY}::refund")
    assert set(concerning(shop, (PAY, 6, 6))) == {fact, named.id, similar.id}


@pytest.mark.parametrize(
    "texts",
    [
        ("The amount must be > 0", "The amount must be < 0"),
        ("The sandbox gateway takes 5 retries", "The live gateway takes 2 retries"),
        ("Run the gateway with -v", "Run the gateway with -V"),
        ("The gateway is written in C++", "The gateway is written in C#"),
    ],
)
def test_facts_that_look_alike_are_both_kept(shop, texts):
    first, second = (remember(shop, text) for text in texts)
    assert not second.confirmed
    assert {one.text for one in listed(shop).values() if one.status == "active"} == set(texts)
    assert remember(shop, f"{texts[0]}.").id == first.id


def test_a_fact_about_code_that_never_arrived_asks_for_a_second_look(shop, fact):
    original = shop.read(PAY)
    shop.git("switch", "-qc", "trial")
    shop.commit("Try", {PAY: original.replace("was paid", "was settled")})
    tried = remember(shop, "Settling takes a day", f"{PAY}::refund").id
    shop.git("switch", "-q", "main")
    assert listed(shop)[tried].changed and not listed(shop)[fact].changed
    shop.git("merge", "-q", "--squash", "trial")
    shop.commit("Settle")
    shop.commit("Reword", {PAY: original.replace("was paid", "was cleared")})
    assert not listed(shop)[tried].changed


@pytest.mark.parametrize("where", ["work tree", "other work tree", "stash"])
def test_pruning_keeps_a_fact_about_uncommitted_code(shop, fact, tmp_path, where):
    tree = shop
    if where == "other work tree":
        shop.git("worktree", "add", "-q", "--detach", tmp_path / "other")
        tree = type(shop)(tmp_path / "other")
    tree.write({PAY: shop.read(PAY) + "\n\ndef chargeback(case):\n    return case.lose()\n"})
    id = remember(tree, "The bank decides", f"{PAY}::chargeback").id
    if where == "stash":
        shop.git("stash", "-q")
    assert calls.prune_memory(cwd=shop.root).ids == ()
    if where == "work tree":
        shop.commit("Add it")
        shop.git("revert", "--no-edit", "HEAD")
        assert calls.prune_memory(cwd=shop.root).ids == (id,)


def test_rare_words_bring_a_fact_and_everyday_words_do_not(shop):
    id = remember(shop, "Guard ExceptionGroup on 3.10, or the error check fails to import").id
    for task in ("raise an ExceptionGroup from teardown", "Teardown hides errors\nIt should raise ExceptionGroup."):
        assert concerning(shop, text=task) == [id]
    assert concerning(shop, text="guard the import in send_file, whose error check fails") == []


def test_a_trailer_is_the_same_fact(shop, fact):
    shop.commit(
        f"Both\n\nLesson: {FACT}.\nLesson: charge() is not idempotent", {PAY: shop.read(PAY).replace("ord", "o")}
    )
    learned = {lesson.text: lesson for lesson in calls.learn(cwd=shop.root).lessons}
    assert listed(shop)[fact].seen == 2
    assert learned["charge() is not idempotent"].about == (f"{PAY}::charge",)
    assert learned["charge() is not idempotent"].author


def test_a_trailer_retires_no_fact_and_can_bring_one_back(shop, fact, monkeypatch):
    def stating(text, when):
        monkeypatch.setenv("GIT_AUTHOR_DATE", f"{when} +0000")
        shop.commit(f"Rework\n\nLesson: {text}", {PAY: shop.read(PAY).replace("was paid", "was paid!")})
        calls.learn(cwd=shop.root)
        return {lesson.text for lesson in listed(shop).values() if lesson.status == "active"}

    now, similar = int(time.time()), FACT.replace("before", "after")
    assert stating(similar, now + 10) == {FACT, similar}
    memory.lesson_feedback(False, fact, cwd=shop.root)
    assert stating(FACT, now - 1000) == {similar}
    assert stating(FACT, now + 200) == {FACT, similar}


@pytest.mark.parametrize("also", ["void", "cancel"])
def test_a_trailer_about_imports_stays_off_the_files_functions(shop, fact, also):
    guard = "try:\n    from builtins import ExceptionGroup\nexcept ImportError:\n    pass\n"
    text = f"{guard}\n\n{shop.read(PAY).replace('void', also)}"
    shop.commit("Support 3.10\n\nLesson: guard ExceptionGroup on 3.10", {PAY: text})
    (guarding,) = [lesson for lesson in calls.learn(cwd=shop.root).lessons if lesson.id != fact]
    assert concerning(shop, (PAY, 7, 30)) == [fact] and concerning(shop, (PAY, 2, 2)) == [guarding.id]


def test_bad_facts_are_refused_and_secrets_masked(shop, fact):
    for text, about, error in [
        ("x" * 401, (), UsageError),
        (" ... ", (), UsageError),
        (FACT, (f"{PAY}::refnud",), TargetError),
        (FACT, (f"{PAY}:90-99",), TargetError),
        (FACT, (PAY,) * 9, UsageError),
    ]:
        with pytest.raises(error):
            remember(shop, text, *about)
    lesson = remember(shop, f"Log in with\n## {SECRET}", PAY).lesson
    notes = shop.git("log", "-p", "refs/notes/agentpack/lessons")
    assert SECRET not in notes + lesson.text and "\n" not in lesson.text and "open_booking" not in notes
    shop.git("switch", "-q", "--orphan", "new")
    with pytest.raises(AgentpackError, match="no commit"):
        remember(shop, FACT)


def test_pruning_takes_a_retired_fact_of_another_branch(shop, fact):
    memory.lesson_feedback(False, fact, cwd=shop.root)
    shop.git("switch", "-qc", "earlier", "HEAD~1")
    assert calls.prune_memory(cwd=shop.root).ids == (fact,)


def test_a_fact_earns_its_definition_a_pointer(shop):
    steps = "".join(f"def invoice_step{n}(total):\n" + f"    total += {n}\n" * 50 + "\n\n" for n in range(60))
    shop.commit("Steps", {"shop/invoice.py": f"{shop.read('shop/invoice.py')}\n\n{steps}"})

    def pack():
        record = packs.pack("fix the invoice total", cwd=shop.root).record
        return record, {place.name for place in (*record.pointers, *record.files[0].blocks)}

    left_out = sorted({f"invoice_step{n}" for n in range(60)} - pack()[1])
    ids = {remember(shop, f"Trap {name[12:]}", f"shop/invoice.py::{name}").id: name for name in left_out[:6]}
    record, reached = pack()
    assert 0 < len(record.lessons) <= 4 and {ids[id] for id in record.lessons} <= reached


def test_a_forgotten_fact_can_be_stated_anew(shop, fact):
    calls.forget(fact, cwd=shop.root)
    again = remember(shop, FACT, f"{PAY}::charge")
    assert again.id != fact and again.lesson.about == (f"{PAY}::charge",)


def test_the_first_releases_lines_open_and_follow_their_code(shop):
    head = shop.commit("Pay", {PAY: REFUND, "shop/tax.py": OTHER})
    blobs = {path: shop.git("rev-parse", f"HEAD:{path}") for path in (PAY, "shop/tax.py")}
    old = {"v": 1, "type": "lesson", "paths": list(blobs), "blobs": blobs, "time": 1.0}
    stated = old | {"id": "a1", "kind": "stated", "text": FACT, "symbols": ["refund"]}
    coupling = old | {"id": "b2", "kind": "coupling", "text": f"{PAY} usually changes together with shop/tax.py"}
    ledger.write(discover(shop.root), ledger.LESSONS, {head: [json.dumps(one).encode() for one in (stated, coupling)]})
    shop.commit("Rename", {PAY: None, "lib/pay.py": REFUND.replace("refund", "undo")})
    found = listed(shop)
    assert found["a1"].about == ("lib/pay.py::undo",)
    assert (found["b2"].status, found["b2"].text.split()[0]) == ("active", "lib/pay.py")
    assert concerning(shop, ("lib/pay.py", 1, 9), ("shop/tax.py", 1, 9)) == ["a1"]


def test_the_command_takes_targets_from_a_subdirectory(shop, fact):
    noted = shop.json("remember", "Never retry a charge", "--about", "pay.py::charge", cwd="shop")
    assert listed(shop)[noted["id"]].about == (f"{PAY}::charge",)
    # The first release knows these keys and this kind, and passes over other keys.
    line = json.loads(shop.notes("lessons")[-1])
    assert (line["v"], line["kind"], line["paths"], line["symbols"]) == (1, "stated", [PAY], ["charge"])


def test_find_quotes_the_facts_of_the_definitions_that_it_shows(shop, fact):
    assert f"> [{fact}] " in find(FindRequest(["refund"]), cwd=shop.root).text
    assert fact not in find(FindRequest(["rebate"]), cwd=shop.root).text


def test_impact_quotes_the_facts_of_what_changed(shop, fact):
    shop.write({PAY: shop.read(PAY).replace("credit", "book")})
    assert impact(cwd=shop.root).lessons == ()
    shop.write({PAY: shop.read(PAY).replace("    order.gateway.void(order.charge, booking.reference)\n", "")})
    assert f"> [{fact}] " in report.render(impact(cwd=shop.root))
    assert [lesson["id"] for lesson in shop.json("impact")["lessons"]] == [fact]


def test_a_pack_names_the_check_that_last_passed_until_it_fails(shop):
    def named():
        return [line for line in packs.pack("fix login", cwd=shop.root).text.split("\n") if "last passed" in line]

    shop.write({"core/check.py": "assert True\n"})
    shop.run("run", "--", sys.executable, "check.py", cwd="core")
    shop.run("run", "--", "ls", "core/check.py")
    assert named() == [f"The check that last passed here: cd core && {sys.executable} check.py"]
    shop.write({"core/check.py": "assert False\n"})
    shop.run("run", "--", sys.executable, "check.py", cwd="core", status=1)
    assert named() == []


def test_the_fact_that_matters_keeps_its_place_among_filler(shop):
    others = [f"def audit{n}(order):\n" + f"    order.log(order.paid, {n})\n" * 9 for n in range(12)]
    spare = {f"shop/order{n}.py": "\n\n".join(others).replace("audit", f"order{n}_") for n in range(6)}
    shop.commit("Pay", {PAY: "\n\n".join((*others[:6], REFUND, *others[6:]))} | spare)
    wanted = {remember(shop, FACT, f"{PAY}::refund").id, remember(shop, "Guard ExceptionGroup on 3.10").id}
    for n in range(12):
        remember(shop, f"Trap {n}: {f'note{n} ' * 12}", f"{PAY}::audit{n}")
    for budget in (1000, 2000, 4000, None):
        made = packs.pack("refund of more than an order paid should raise ExceptionGroup", budget=budget, cwd=shop.root)
        assert wanted <= set(made.record.lessons), budget


def test_among_many_facts_the_narrow_come_first_and_then_the_oft_stated_and_the_new(shop, fact):
    shop.commit("Rates", {"shop/rates.py": "import math\nimport os\n\n\n" + OTHER})
    lines = remember(shop, "Import math first", "shop/rates.py:1-2").id
    wide = [remember(shop, f"Trap {n}", "shop/rates.py").id for n in range(12)]
    remember(shop, "Trap 0", "shop/rates.py")
    files, places = corpus.of_work_tree(discover(shop.root)), [("shop/rates.py", 1, 1), (PAY, 6, 6)]
    assert [one.id for one in facts.concerning(files, places, limit=4)] == [lines, fact, wide[0], wide[-1]]


def test_a_trailer_about_code_that_has_gone_since_is_noted_as_stale(shop):
    start = shop.git("rev-parse", "HEAD")
    shop.run("remember", "The spare is never rounded", "--about", "core/zq.py::quantum")
    edited = shop.read("core/zq.py").replace("return 0", "return 1")
    shop.commit("Count one\n\nLesson: spare is never zero", {"core/zq.py": edited})
    shop.commit("Do without", {"core/zq.py": edited.partition("\n\n\n")[0] + "\n"})
    shop.run("learn", "--since", start)
    assert {lesson["text"]: lesson["status"] for lesson in shop.json("memory", "never")["lessons"]} == {
        "The spare is never rounded": "active",
        "spare is never zero": "stale",
    }
