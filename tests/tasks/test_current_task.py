"""Every command and hook has the same idea of the current task, and only a request for work starts one."""

import os

import pytest

from agentpack_git import task_wording, tasks
from agentpack_git.api import memory, packs
from agentpack_git.errors import UsageError
from agentpack_git.git.repo import discover
from agentpack_git.pack import packing
from agentpack_git.pack.registry import Requester

from calls import clear_task, current_task, set_task

TASK = "fix the invoice total rounding"


@pytest.mark.parametrize(
    "text",
    [
        "how does the session cookie get signed?",
        "How do I add a route",
        "where sessions are saved",
        "is the cookie signed",
        "explain the login flow",
        "Can you show me the retry logic?",
        "find all callers of redirect",
        "I want to understand how the cookie is signed",
        "walk me through the request lifecycle",
        "summarize the session module",
        "in sessions.py, how is the cookie signed",
        "so when do we sign the cookie",
        "the code that signs the session cookie",
        "Quick question: is the cookie signed? Thanks",
        "Question about sessions\nIs the cookie signed?",
        "**How is the cookie signed?** Keep it short.",
        "Test client: how does it keep cookies?",
        "Set-Cookie header: where is it built?",
        "Wie wird das Cookie signiert? Danke",
        "Где подписывается cookie?",
        "会话如何签名\uff1f",
    ],
)
def test_questions(text):
    assert task_wording.is_question(text)


@pytest.mark.parametrize(
    "text",
    [
        "Can you fix the login bug?",
        "why does login fail? Fix it.",
        "Why does login fail?\nPlease make it retry.",
        "find the leak and fix it",
        "When the cart is empty, checkout crashes",
        "Show the default in --help",
        "is_valid returns None",
        "WHERE clause is dropped in subqueries",
        "Login crashes\nIs that intended?",
        "Explain how sessions work in the docs",
        "Login crashes. Is that intended?",
        "Why is the cookie lost?\n\nSteps to reproduce: log in twice",
        "Search for empty string returns 500",
        "Explain command crashes on empty input",
        "login crashes on an empty password?",
        "use a timeout in send_file?",
    ],
)
def test_requests_for_work(text):
    assert not task_wording.is_question(text)


def test_search_words():
    for text in ("src/app.py App.run", "SessionInterface save_session open_session get_serializer salt"):
        assert task_wording.is_search(text)
    for text in ("test the client", "switch login to bcrypt", "where() drops attrs", "cache get_user by its user_id"):
        assert not task_wording.is_search(text)


def test_a_lookup_leaves_the_running_task_alone(shop):
    assert packs.pack("how is the login checked?", cwd=shop.root).task is None
    assert current_task(cwd=shop.root) is None
    task = packs.pack(TASK, cwd=shop.root).task
    for lookup in ("where is the login checked?", "login password", "shop/login.py"):
        made = packs.pack(lookup, cwd=shop.root)
        assert (made.record.files[0].path, made.record.task_id) == ("shop/login.py", None)
        assert current_task(cwd=shop.root) == task
    assert "taken for a lookup" in made.warnings[0]
    shop.commit("Round", shop.touch("shop/invoice.py"))
    assert packs.pack("login password", cwd=shop.root).task is None
    assert current_task(cwd=shop.root).id == task.id


def test_search_words_replace_only_a_task_that_was_itself_a_search(shop):
    packs.pack("invoice total", cwd=shop.root)
    assert packs.pack("login password", cwd=shop.root).task.text == "login password"
    set_task("login password", cwd=shop.root)
    assert packs.pack("invoice total", cwd=shop.root).task is None


def test_a_question_is_a_task_when_it_is_set_as_one(shop):
    task = set_task("why does the login fail?", cwd=shop.root)
    assert packs.pack(task.text, cwd=shop.root).record.task_id == task.id


def test_a_commit_sees_an_edit_of_task_md(hooked):
    packs.pack(TASK, cwd=hooked.root)
    start = hooked.git("rev-parse", "HEAD").strip()
    hooked.write({".agentpack/task.md": "fix login bug again\n"})
    hooked.commit("Work", hooked.touch("core/zq.py"))
    assert hooked.notes("packs") == hooked.notes("lessons") == []
    task = current_task(cwd=hooked.root)
    assert (task.text, task.base) == ("fix login bug again", start)


def test_an_edit_after_the_commit_does_not_take_it_from_its_task(shop):
    task = packs.pack(TASK, cwd=shop.root).task
    shop.write({".agentpack/task.md": "fix login bug again\n"})
    committed = os.stat(shop.root / ".agentpack/task.md").st_mtime - 1
    assert tasks.at_commit(discover(shop.root), "main", task, committed, None) == task


def test_other_commands_see_an_edit_too(shop):
    packs.pack(TASK, cwd=shop.root)
    shop.write({".agentpack/task.md": "fix login bug again\n"})
    assert [task.text for task in memory.search_memory(cwd=shop.root).tasks] == ["fix login bug again"]


def test_an_edit_that_is_too_long_is_refused_and_ends_the_old_task(shop):
    packs.pack(TASK, cwd=shop.root)
    shop.write({".agentpack/task.md": "x" * (tasks.MAX_CHARACTERS + 1)})
    assert tasks.current(discover(shop.root)) is None
    with pytest.raises(UsageError, match=r"task\.md is longer"):
        packs.pack(cwd=shop.root)
    clear_task(cwd=shop.root)
    assert current_task(cwd=shop.root) is None


def test_two_callers_keep_their_own_tasks_until_a_person_sets_one(shop):
    repo = discover(shop.root)
    one, other = packing.make(repo, TASK).task, packing.make(repo, "fix the login").task
    for own in (one, other, one):
        again = packing.make(repo, requester=Requester(own)).task
        assert (again.id, again.first_pack) == (own.id, own.first_pack)
    chosen = set_task("add a spare quantum", cwd=shop.root)
    assert packing.make(repo, requester=Requester(one)).task.id == chosen.id
