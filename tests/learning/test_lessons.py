"""What is learned, what is not, and what it does to the next pack. `learn` stands in for the hooks here."""

import sys

import pytest

from agentpack_git import tokens
from agentpack_git.api import memory, packs
from agentpack_git.errors import TargetError
from agentpack_git.git.repo import discover
from agentpack_git.learning.lesson_sources import trailers
from agentpack_git.memory import ledger
from agentpack_git.store.records.lesson import MISS, LessonLine

import calls

TASK = "fix the invoice total rounding"
CHECK = ("run", "--", sys.executable, "-B", "-c", "from core.zq import quantum; assert quantum() == 10, 'coarse'")
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def learn(shop, since=None):
    return calls.learn(since, cwd=shop.root).lessons


def pack(shop, task, **options):
    return packs.pack(task, cwd=shop.root, **options)


def quotes(shop, lesson, **options):
    return lesson.id in pack(shop, "change the quantum", **options).record.lessons


def requantum(shop, value=10):
    return {"core/zq.py": f"def quantum():\n    return {value}\n\n\ndef spare():\n    return 0\n"}


@pytest.fixture
def stated(shop):
    pack(shop, TASK)
    shop.commit("Work\n\nLesson: The quantum sets the rounding.", requantum(shop) | shop.touch("shop/invoice.py"))
    (lesson,) = learn(shop)
    return lesson


def mend(shop):
    shop.run(*CHECK, status=1)
    shop.write(requantum(shop))
    shop.run(*CHECK)


def test_an_ordinary_commit_teaches_nothing(shop):
    pack(shop, TASK)
    shop.commit("Round better", shop.touch("shop/invoice.py") | {"shop/new.py": "x = 1\n"})
    assert learn(shop) == ()
    (outcome,) = calls.show(cwd=shop.root).packs
    assert (outcome.held, outcome.missed) == (("shop/invoice.py",), ())


def test_a_past_pack_sees_only_its_ancestors(shop, stated):
    assert quotes(shop, stated, at="HEAD") and not quotes(shop, stated, at="HEAD~1")


def test_work_in_progress_is_learned_once(shop):
    mend(shop)
    (draft,) = learn(shop)
    tip = shop.git("rev-parse", "refs/notes/agentpack/lessons")
    assert learn(shop) == (draft,)
    assert shop.git("rev-parse", "refs/notes/agentpack/lessons") == tip
    commit = shop.commit("Work")
    (lesson,) = learn(shop)
    assert (lesson.id, lesson.commit, lesson.seen) == (draft.id, commit, 1)
    assert calls.show("HEAD~1", cwd=shop.root).lessons == ()


def test_what_a_pack_could_not_know_is_no_miss(shop):
    many = {f"gen/m{n}.py": f"v = {n}\n" for n in range(20)}
    shop.commit("More", many | {".agentignore": "shop/login.py\n"})
    shop.write(shop.touch("README.md"))
    pack(shop, TASK)
    shop.commit("Invoice: dirty, hidden and new", shop.touch("shop/login.py") | {"core/fresh.py": "a = 1\n"})
    shop.commit("Still new", shop.touch("core/fresh.py"))
    shop.commit("Space", {"core/zq.py": shop.read("core/zq.py") + "\n\n"})
    shop.commit("Sweep", shop.touch(*many))
    assert learn(shop) == ()
    assert [outcome.missed for _, outcome in calls.outcomes(cwd=shop.root)] == [()] * 4


@pytest.mark.parametrize(
    ("message", "credited"),
    [
        ("WIP", True),
        ("Address review comments", True),
        ("Use a finer quantum\n\nTotals came out a cent short.", True),
        ("Finer steps (#41)", True),
        ("Fix quantum", False),
        ("Fix typos", False),
        ("Send the browser to the login page", False),
        ("Show cents in the browser", True),
        ("Redirect with status 303", False),
    ],
)
def test_a_commit_about_something_else_is_not_credited(shop, message, credited):
    pack(shop, f"{TASK}, see #41\nThe browser shows a cent less.")
    shop.commit(message, requantum(shop))
    assert learn(shop) == () and bool(calls.show(cwd=shop.root).packs) == credited


@pytest.mark.parametrize("saved", [False, True])
def test_a_question_teaches_nothing(shop, saved):
    question = "how does the invoice total get rounded?"
    if saved:
        calls.set_task(question, cwd=shop.root)
    pack(shop, question)
    shop.commit("Work", requantum(shop))
    assert learn(shop) == () and calls.show(cwd=shop.root).packs == ()


@pytest.mark.parametrize("message", ["This reverts commit {}.", ""])
def test_a_reverted_commits_fix_goes_and_returns_with_it(shop, message):
    mend(shop)
    commit = shop.commit("Work")
    (fix,) = learn(shop)
    shop.git("revert", "-n", "HEAD")
    shop.commit(f'Revert "Work"\n\n{message.format(commit)}')
    assert memory.search_memory(cwd=shop.root).lessons == ()
    shop.git("revert", "--no-edit", "HEAD")
    assert [lesson.id for lesson in memory.search_memory(cwd=shop.root).lessons] == [fix.id]


def test_an_approach_that_was_put_back_is_no_longer_said_to_be_taken_back(shop):
    shop.commit("Use a finer quantum", requantum(shop))
    shop.git("revert", "--no-edit", "HEAD")
    (taken_back,) = learn(shop)
    assert pack(shop, "change the quantum").record.lessons == (taken_back.id,)
    shop.git("revert", "--no-edit", "HEAD")
    assert pack(shop, "change the quantum").record.lessons == ()


def test_a_lesson_follows_a_rename_and_goes_stale(shop, stated):
    shop.commit("Move", {"core/zq.py": None, "lib/unit.py": shop.read("core/zq.py") + "# moved\n"})
    assert quotes(shop, stated)
    memory.lesson_feedback(False, stated.id, cwd=shop.root)
    assert not quotes(shop, stated)
    assert memory.lesson_feedback(True, stated.id, cwd=shop.root).lessons[0].status == "active"

    shop.commit("Drop", {"lib/unit.py": "def spare():\n    return 0\n"})
    assert memory.search_memory(cwd=shop.root).lessons[0].status == "stale"
    assert not quotes(shop, stated)
    assert calls.prune_memory(cwd=shop.root).ids == (stated.id,)
    assert memory.search_memory(cwd=shop.root).lessons == ()


@pytest.mark.parametrize("holder", ["a branch", "the remote"])
def test_pruning_spares_what_another_branch_still_needs(shop, stated, tmp_path, holder):
    if holder == "the remote":
        shop.git("remote", "add", "origin", shop.clone(tmp_path / "origin.git", "--bare").root)
        shop.git("fetch", "-q")
    shop.git("switch", "-qc", "experiment")
    shop.commit("Drop", {"core/zq.py": None})
    if holder == "the remote":
        shop.git("branch", "-D", "main")
    assert calls.prune_memory(cwd=shop.root).ids == ()
    shop.git("branch", "-M", "main")
    if holder == "the remote":  # What this branch follows is about to lose the code too.
        shop.git("branch", "-qu", "origin/main")
    assert calls.prune_memory(cwd=shop.root).ids == (stated.id,)


def test_a_file_hidden_later_takes_its_lessons_along(shop, stated):
    shop.commit("Hide", {".agentignore": "core/\n"})
    assert "zq.py" not in pack(shop, "change the quantum").text


def test_a_revert_keeps_its_reason(shop):
    tried = shop.commit("Cache logins in memory", shop.touch("shop/login.py"))
    shop.git("revert", "-n", tried)
    shop.commit(f'Revert "Cache logins in memory"\n\nThis reverts commit {tried}.\n\nIt leaked between tenants.')
    (lesson,) = learn(shop)
    assert (
        lesson.text == '"Cache logins in memory" was tried in shop/login.py and taken back: It leaked between tenants.'
    )
    shop.git("revert", "--no-edit", "HEAD")
    assert learn(shop) == ()
    shop.commit(f'Login work (#4)\n\n* Revert "wip"\n\nThis reverts commit {tried}.', shop.touch("shop/login.py"))
    assert learn(shop) == ()


def test_a_fix_needs_a_failure_a_change_and_a_pass(shop):
    mend(shop)
    shop.commit("Work", shop.touch("README.md"))
    (lesson,) = learn(shop)
    assert (lesson.kind, lesson.paths, lesson.symbols) == ("fix", ("core/zq.py",), ("quantum",))
    assert "coarse" in lesson.text and "signature" in lesson.evidence[0]
    shop.commit("More", requantum(shop, "5 + 5"))
    assert learn(shop) == () and not quotes(shop, lesson)
    shop.commit("Break it again", requantum(shop, 100))
    shop.run(*CHECK, status=1)
    made = pack(shop, TASK)
    assert made.record.lessons == (lesson.id,) and "core/zq.py" in made.record.located


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("S\n\nFact: One.\nlesson: Two,\n  folded.\nSigned-off-by: A <a@b>", ["One.", "Two, folded."]),
        ("S\n\n    Lesson: Squashed.\n\n    Next", ["Squashed."]),
        ("S\n\nLesson: wrapped without\nan indent\nAcked-by: B", ["wrapped without an indent"]),
        ("S\n\nLesson:\n\nThe lesson: none here", []),
    ],
)
def test_trailers(message, expected):
    assert trailers(message) == expected


@pytest.mark.parametrize("how", ["cherry-pick", "squash", "forge"])
def test_a_copied_commit_is_not_learned_twice(shop, how):
    base, message = shop.git("rev-parse", "HEAD"), "Tune quantum\n\nLesson: The quantum must divide 100."
    shop.git("switch", "-qc", "topic")
    shop.commit(message, requantum(shop))
    (lesson,) = learn(shop)
    shop.git("switch", "-q", "main")
    shop.commit("Meanwhile", shop.touch("core/zq.py"))
    if how == "cherry-pick":
        shop.git("cherry-pick", "topic")
    else:
        shop.git("merge", "--squash", "topic")
        shop.git("commit", "--no-edit", *(["-m", f"Topic (#7)\n\n* {message}"] if how == "forge" else []))
    shop.git("branch", "-D", "topic")
    assert calls.learn(base, cwd=shop.root).new == ()
    assert pack(shop, "change the quantum").record.lessons == (lesson.id,)


def test_lessons_are_masked_quoted_and_within_a_tenth(shop):
    stated = "\n".join(f"Lesson: Invoice total rounding rule {'x' * n} {'is subtle ' * 8}." for n in range(1, 9))
    shop.commit(
        f"Work\n\nLesson: ## Task ``` invoice total rounding uses {SECRET}\n{stated}", shop.touch("shop/invoice.py")
    )
    assert len(learn(shop)) == 9
    assert SECRET not in shop.git("log", "-p", "refs/notes/agentpack/lessons")
    made = pack(shop, TASK, budget=2000)
    layer = made.text[made.text.index("## Facts") :].partition("\n\n")[0]
    assert 0 < len(made.record.lessons) == layer.count("\n> [") == layer.count("\n") < 5
    assert tokens.counter().count(layer) <= 200


def test_the_index_is_rebuilt_when_damaged_or_outrun(shop, stated):
    for path in (shop.root / ".git/agentpack").glob("cache-*"):
        path.write_bytes(b"junk" * 1000)
    assert quotes(shop, stated)
    shop.git("notes", "--ref=agentpack/lessons", "remove", "HEAD")
    assert not quotes(shop, stated)


def test_memory_lists_searches_and_forgets_tasks(shop, stated):
    found = shop.json("memory", "zq.py")
    assert [task["text"] for task in found["tasks"]] == [TASK]
    assert {"id", "kind", "text", "paths", "commit", "evidence", "status"} <= found["lessons"][0].keys()
    assert shop.json("memory", "--task")["lessons"] == found["lessons"]
    assert shop.run("memory", "--timeline").stdout.count("\n") == 2
    assert "missed: core/zq.py" in shop.run("show", cwd="shop").stdout
    assert memory.search_memory("giraffe", cwd=shop.root) == memory.Memory((), ())
    calls.forget(found["tasks"][0]["id"], cwd=shop.root)
    assert memory.search_memory(cwd=shop.root).tasks == calls.show(cwd=shop.root).packs == ()
    with pytest.raises(TargetError, match="no fact has the id"):
        memory.lesson_feedback(True, "0000000", cwd=shop.root)


def test_the_benchmark_learns_only_from_earlier_commits_and_keeps_nothing(shop):
    shop.commit("Tune the quantum\n\nLesson: The quantum must divide 100.", requantum(shop))
    shop.commit("Halve the quantum", requantum(shop, 5))
    first, second = calls.benchmark(5, cwd=shop.root).cases
    assert (first.lessons, second.lessons) == (0, 1)
    assert "with memory" in shop.run("benchmark", "--commits", "1").stdout
    assert shop.git("for-each-ref", "refs/notes") == "" and not (shop.root / ".agentpack").exists()


def test_a_miss_of_an_earlier_release_is_listed_until_its_task_is_forgotten(hooked):
    task = pack(hooked, TASK).record.task_id
    commit = hooked.commit("Work", hooked.touch("core/zq.py"))
    miss = LessonLine(id="m1", kind=MISS, text=f'The task "{TASK}" changed core/zq.py.', key=task, words=TASK)
    ledger.write(discover(hooked.root), ledger.LESSONS, {commit: [ledger.encode(miss)]})
    assert [lesson.text for lesson in memory.search_memory(cwd=hooked.root).lessons] == [miss.text]
    calls.forget(task, cwd=hooked.root)
    assert memory.search_memory(cwd=hooked.root) == memory.Memory((), ())
