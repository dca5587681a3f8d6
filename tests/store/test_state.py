import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentpack_git.errors import StateError
from agentpack_git.store.records.codec import dump, load
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State
from agentpack_git.text import quote_path, unquote_path


def test_a_log_is_bounded_and_keeps_its_newest_lines(tmp_path):
    state = State(tmp_path)
    for n in range(200):
        state.append_log("log.jsonl", {"n": n}, limit=500)
    kept = [entry["n"] for entry in state.read_log("log.jsonl")]
    assert state.path("log.jsonl").stat().st_size <= 500
    assert len(kept) > 15
    assert kept == list(range(200 - len(kept), 200))


def test_a_folder_of_the_first_release_gains_the_settings_that_keep_formatters_out(tmp_path):
    state = State(tmp_path)
    state.path("").mkdir()
    state.path(".gitignore").write_text("*\n")
    state.write("context.md", "#  Not formatted")
    assert state.read_json("biome.json")["root"] is False
    assert state.path(".prettierrc.json5").read_text().startswith('// prettier-ignore\n{ "requirePragma": true')


def test_a_torn_line_costs_no_other(tmp_path):
    state = State(tmp_path)
    state.write("log.jsonl", '{"n": 1}\n{"n": ')
    state.append_log("log.jsonl", {"n": 3})
    assert state.read_log("log.jsonl") == [{"n": 1}, {"n": 3}]


def test_links_are_neither_read_nor_written_through(tmp_path):
    state, victim = State(tmp_path), tmp_path / "victim"
    victim.write_text("mine")
    for name in ("context.md", "log.jsonl"):
        state.prepare(name).symlink_to(victim)
    assert state.read("context.md") is None
    state.write("context.md", "ours")
    with pytest.raises(StateError):
        state.append_log("log.jsonl", {})
    assert victim.read_text() == "mine"


def test_records_tolerate_new_keys_but_not_other_versions_or_wrong_types():
    task = TaskRecord("id", "text", None, None, 1.0, 2.0, packed_dirty={"a": "b"})
    assert load(TaskRecord, dump(task) | {"later": 1}) == task
    for change in ({"v": 2}, {"text": 5}, {"asked": "now"}, {"first_pack": {"id": "x"}}):
        assert load(TaskRecord, dump(task) | change) is None


@given(st.binary(min_size=1).map(lambda raw: raw.decode("utf-8", "surrogateescape")))
def test_any_path_is_shown_on_one_line_and_read_back(path):
    assert len(quote_path(path).encode().decode().splitlines()) == 1
    assert unquote_path(quote_path(path)) == path
