"""Review packs."""

import pytest

from agentpack_git import tasks
from agentpack_git.api import packs
from agentpack_git.errors import NoTaskError
from agentpack_git.git.repo import discover
from agentpack_git.pack import review

TOTAL = "def invoice_total(lines):\n" + "".join(f"    step{n} = {n}\n" for n in range(12)) + "    return sum(lines)\n"
NOTES = "".join(f"note_{n} = {n}\n" for n in range(30))
FILES = {
    "shop/invoice.py": f"import os\n\n\n{TOTAL}\n\ndef unrelated():\n    pass\n",
    "shop/merge.py": "def merge_branch(review):\n    return review\n",
    "shop/notes.py": NOTES,
    "tests/test_invoice.py": "from shop.invoice import invoice_total\n\n\ndef test_it():\n    invoice_total([])\n",
}


@pytest.fixture
def topic(repo):
    repo.commit("Open the shop", FILES)
    repo.git("switch", "-qc", "topic")
    edited = FILES["shop/invoice.py"].replace("step6 = 6", "step6 = 60")
    repo.commit("Weigh the sixth step\n\nIt was too light.\n\nSigned-off-by: A <a@b.c>", {"shop/invoice.py": edited})
    return repo


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("", True),
        ("Review this branch before I merge it", True),
        ("what changed on fix/login since origin/main?", True),
        ("Please review for race conditions", True),
        ("Review how invoice_total rounds", False),
        ("Fix the review form", False),
        ("the invoice total is rounded down", False),
    ],
)
def test_which_tasks_name_nothing_but_the_change(task, expected):
    assert review.is_asked_for(task, "origin/main", "fix/login") is expected


def test_a_review_has_the_messages_the_hunks_in_their_definitions_and_the_impact(topic):
    pack = topic.json("pack", "--since", "main", "Review this branch before I merge it")
    text = pack["text"]
    assert [file["path"] for file in pack["files"]] == ["shop/invoice.py"]
    order = ["Weigh the sixth step\nIt was too light.\n```", "@@ -4,14 +4,14 @@ invoice_total\n def invoice_total"]
    order += ["+    step6 = 60", "     return sum(lines)\n```", "## Impact", "pytest tests/test_invoice.py"]
    assert [text.index(part) for part in order] == sorted(text.index(part) for part in order)
    assert "merge_branch" not in text and "unrelated" not in text
    block = pack["files"][0]["blocks"][0]["id"]
    assert "+    step6 = 60" in packs.retrieve(block_ids=block, cwd=topic.root).text


def test_a_review_finds_the_trunk_and_leaves_the_task_alone(topic):
    packs.pack("the invoice total is too light", cwd=topic.root)
    assert "1 commit since main" in packs.pack(review=True, cwd=topic.root).text
    assert packs.pack("review", since="main", cwd=topic.root).task is None
    assert tasks.current(discover(topic.root)).text == "the invoice total is too light"


def test_a_moved_file_shows_only_what_changed_and_secrets_are_masked(topic):
    moved = NOTES.replace("note_9 = 9", 'password = "Tr0ub4dor3xyzzy"')
    topic.commit("Move", {"shop/notes.py": None, "shop/memos.py": moved})
    text = packs.pack(review=True, cwd=topic.root).text
    assert "Moved from shop/notes.py" in text and "-note_9 = 9" in text
    assert "note_20 = 20" not in text and "Tr0ub4dor" not in text


@pytest.mark.parametrize("budget", [400, 1500])
def test_a_large_branch_is_summarised_within_the_budget(topic, budget):
    topic.commit("Grow", {f"shop/part{n}.py": TOTAL.replace("invoice", f"part{n}") for n in range(40)})
    made = packs.pack(review=True, budget=budget, cwd=topic.root)
    assert made.record.tokens <= budget
    assert len(made.record.files) + len(made.record.omitted) == 41
    assert "Changed, not shown" in made.text and " files more" in made.text
    assert "step6 = 60" in packs.retrieve("shop/invoice.py", mode="diff", cwd=topic.root).text


def test_nothing_to_review(repo):
    repo.commit("Open the shop", FILES)
    with pytest.raises(NoTaskError, match="nothing differs from main"):
        packs.pack(review=True, cwd=repo.root)
