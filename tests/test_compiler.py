from hypothesis import given
from hypothesis import strategies as st

from agentpack_git.compiler import Room, first_that_fits, most_that_fit, remade_to_fit, within


def in_bytes(text):
    return len(text.encode())


@given(st.integers(0, 200), st.integers(-1, 300))
def test_most_that_fit_finds_the_largest(items, limit):
    assert most_that_fit(lambda n: "x" * n, items, within(limit, len)) == max(min(items, limit), 0)


def test_a_whole_list_fits_where_a_cut_one_with_its_note_would_not():
    assert most_that_fit(lambda n: "x" * n + ("" if n == 5 else " and more"), 5, within(6, len)) == 5


def test_the_first_form_that_fits_is_taken_and_else_the_last():
    forms = ["ééé", "éé", "é"]
    assert first_that_fits(forms, within(4, len)) == "ééé"
    assert first_that_fits(forms, within(4, in_bytes)) == "éé"
    assert first_that_fits(forms, within(1, in_bytes)) == "é"


def test_an_answer_is_made_again_until_it_fits_by_another_measure():
    assert 90 <= in_bytes(remade_to_fit(lambda room: "請" * room, 100, in_bytes, 100)) <= 100
    assert remade_to_fit(lambda room: "totals" + "x" * room, 100, len, 3) == "totals"


def test_a_room_pays_only_for_what_fits_beside_the_reserve():
    room = Room(10, len)
    assert room.take("four")
    assert not room.take("four", reserved=3)
    assert not room.take("too long")
    assert room.left == 6
