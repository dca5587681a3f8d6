import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentpack_git import tokens
from agentpack_git.chat import messages
from agentpack_git.chat.history import ContextCompressor
from agentpack_git.errors import UsageError


def say(role, text):
    return {"role": role, "content": text}


def openai(ids, output="ok"):
    calls = [{"id": id, "type": "function", "function": {"name": "sh", "arguments": '{"cmd": "make"}'}} for id in ids]
    results = [{"role": "tool", "tool_call_id": id, "content": output} for id in ids]
    return [{"role": "assistant", "content": None, "tool_calls": calls}, *results]


def anthropic(ids, output="ok", **extra):
    return [
        say("assistant", [{"type": "tool_use", "id": id, "name": "sh", "input": {"cmd": "make"}} for id in ids]),
        say("user", [{"type": "tool_result", "tool_use_id": id, "content": output, **extra} for id in ids]),
    ]


STORY = [
    say("user", "hi"),
    say("user", "Move the invoices to the new ledger"),
    say("assistant", "I read the code. We decided to keep amounts in cents. TODO: backfill the old rows."),
    *openai(["a"], "compiling\nKeyError: 'currency'\n"),
    *openai(["b"], "12 passed, 0 failed"),
    *anthropic(["c"], "disk quota", is_error=True),
    say("assistant", "Next steps:\n- rename the column\n- tell finance"),
    say("assistant", "Done: rename the column."),
    *(say("assistant", f"Looking at file {n}, next to the others.") for n in range(40)),
]


def test_older_messages_become_goal_decisions_open_items_and_failures():
    result = ContextCompressor(2).compress(STORY)
    assert list(result.recent) == STORY[-2:]
    lines = result.summary.split("\n")
    assert lines[1:6] == [
        "Goal: Move the invoices to the new ledger",
        "Decisions:",
        "- We decided to keep amounts in cents.",
        "Open items:",
        "- TODO: backfill the old rows.",
    ]
    assert {"- tell finance", """- sh {"cmd": "make"}: KeyError: 'currency'""", '- sh {"cmd": "make"}: disk quota'} < {
        *lines
    }
    assert "rename" not in result.summary
    assert "passed" not in result.summary


def test_a_short_history_is_untouched():
    assert ContextCompressor(8, 1000).compress(STORY[:5]).messages == STORY[:5]


def test_condensing_twice_loses_nothing():
    once = ContextCompressor(0).compress(STORY)
    twice = ContextCompressor(0).compress(once.messages)
    assert twice.summary.split("\n")[1:] == once.summary.split("\n")[1:]


def test_a_summariser_is_asked_once_and_held_to_the_limit():
    asked = []
    compressor = ContextCompressor(3, 200, summariser=lambda older: asked.append(older) or "In short. " * 500)
    result = compressor.compress(STORY)
    assert asked == [STORY[:-3]]
    assert "In short." in result.summary and result.tokens <= 200


@given(
    st.lists(st.tuples(st.sampled_from([openai, anthropic, None]), st.integers(1, 3), st.integers(0, 90)), max_size=8),
    st.integers(0, 9),
    st.none() | st.integers(0, 500),
    st.integers(0, 2),
)
def test_calls_stay_with_their_results_within_window_and_limit(steps, window, limit, lost):
    history = []
    for number, (style, calls, size) in enumerate(steps):
        text = "failed to link " * size
        history += style([f"{number}-{n}" for n in range(calls)], text) if style else [say("user", text)]
    history = history[lost:]
    result = ContextCompressor(window, limit).compress(history)
    assert list(result.recent) == history[result.condensed :]
    assert len(result.recent) <= window
    assert limit is None or tokens.counter().count(result.text) <= limit
    kept = [piece for message in result.recent for piece in messages.parts_of(message)]
    assert [one.call for one in kept if one.kind == "call"] == [one.call for one in kept if one.kind == "result"]


def test_masking_keeps_arguments_valid_and_images_whole():
    history = openai(["a"])
    history[0]["tool_calls"][0]["function"]["arguments"] = '{"password": "xK9vTq2mLp7w"}'
    image = say("user", [{"type": "image", "source": {"type": "base64", "data": "QUJD" * 9000}}])
    result = ContextCompressor(8, 200).compress([*history, image])
    assert json.loads(result.recent[0]["tool_calls"][0]["function"]["arguments"]) == {"password": "[REDACTED]"}
    assert result.recent[-1] == image


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(STORY, indent=1).encode("utf-16"),
        json.dumps({"model": "m", "messages": STORY}).encode(),
        "\r\n\r\n".join(map(json.dumps, STORY)).encode("utf-8-sig"),
        "\n".join(map(json.dumps, [{"sessionId": "s"}, *({"sessionId": "s", "message": m} for m in STORY)])).encode(),
    ],
    ids=["list", "request", "lines", "transcript"],
)
def test_history_files(tmp_path, content):
    (tmp_path / "history").write_bytes(content)
    assert messages.read(tmp_path / "history") == STORY


def test_roles_are_given_their_standard_names():
    found = messages.checked([say("User ", "a"), say("AI", "b"), say("human", "c")])
    assert found == [say("user", "a"), say("assistant", "b"), say("user", "c")]


@pytest.mark.parametrize(
    ("content", "why"),
    [
        ('{"role": "user"}\n{"role": ', ":2: not valid JSON"),
        ('[{"role": "user"}, 7]', "item 2 is not a message"),
        ('[{"role": "usr"}]', "item 1 has the unknown role 'usr'"),
        ("[" * 100_000, "nested deeper"),
        ('{"role": "user", "content": ' + "[" * 99 + "]" * 99 + "}", "nested deeper"),
    ],
    ids=range(5),
)
def test_bad_history_files(tmp_path, content, why):
    (tmp_path / "history").write_text(content)
    with pytest.raises(UsageError, match=why):
        messages.read(tmp_path / "history")
