"""A reworded commit message replaces what the old one taught."""

from agentpack_git.api import memory


def live(shop):
    return [lesson.text for lesson in memory.search_memory(cwd=shop.root).lessons if lesson.status == "active"]


def test_a_corrected_trailer_replaces_the_first_and_a_dropped_one_stays(hooked):
    hooked.commit("Round\n\nLesson: totals are in cnets.", hooked.touch("shop/invoice.py"))
    hooked.git("commit", "--amend", "-m", "Round\n\nLesson: totals are in cents.")
    assert live(hooked) == ["totals are in cents."]
    assert "cnets" not in "".join(hooked.notes("lessons"))
    hooked.git("commit", "--amend", "-m", "Round half up")
    assert live(hooked) == ["totals are in cents."]


def test_a_reason_added_to_a_revert_replaces_the_bare_one(hooked):
    hooked.commit("Cache logins in memory", hooked.touch("shop/login.py"))
    hooked.git("revert", "--no-edit", "HEAD")
    hooked.git("commit", "--amend", "-m", hooked.git("log", "-1", "--format=%B") + "\n\nIt leaked between tenants.")
    (text,) = live(hooked)
    assert text.endswith("It leaked between tenants.")
