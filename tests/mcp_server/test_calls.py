"""Reading arguments, and cutting pages."""

import pytest

from agentpack_git import tokens
from agentpack_git.errors import UsageError
from agentpack_git.mcp_server import arguments, paging
from agentpack_git.mcp_server.tools import TOOLS

RETRIEVE = TOOLS["retrieve_context"].parameters


@pytest.mark.parametrize(
    ("sent", "read"),
    [
        ({"path": None, "block_id": "", "targets": []}, {}),
        ({"max_tokens": "500", "page": 2.0}, {"max_tokens": 500, "page": 2}),
        ({"allow_stale": "False", "mode": "Skeleton"}, {"allow_stale": False, "mode": "skeleton"}),
        ({"targets": "[id].ts"}, {"targets": ("[id].ts",)}),
        ({"targets": '["a.py", "b.py"]'}, {"targets": ("a.py", "b.py")}),
    ],
)
def test_what_a_model_plainly_meant_is_taken(sent, read):
    assert arguments.read(RETRIEVE, sent) == read


@pytest.mark.parametrize(
    "sent", [{"max_tokens": True}, {"max_tokens": 1.5}, {"allow_stale": "no"}, {"targets": [1]}, {"path": {}}, {"f": 1}]
)
def test_anything_else_is_refused_by_name(sent):
    with pytest.raises(UsageError) as refusal:
        arguments.read(RETRIEVE, sent)
    assert next(iter(sent)) in refusal.value.message and refusal.value.hint


@pytest.mark.parametrize(
    "text", ["x = 1\n" * 9000, "0f3a9c" * 9000, "字符🙂" * 9000, " " * 100_000], ids=["lines", "hex", "wide", "blank"]
)
def test_pages_are_within_both_limits_and_lose_nothing(text):
    count = tokens.counter().count
    pages = list(paging.split(text, count))
    assert len(pages) > 1 and "".join(pages) == text
    assert all(count(page) <= paging.PAGE_TOKENS and len(page.encode()) <= 36_000 for page in pages)


def test_a_page_ends_before_a_file_where_it_can():
    text = "".join(f"## file{n}.py\n" + "value = compute(1, 2)\n" * 40 for n in range(80))
    pages = list(paging.split(text, tokens.counter().count))
    assert len(pages) > 1 and all(page.startswith("## file") for page in pages)


def test_a_log_need_not_be_sent_again_for_its_next_page():
    answers = paging.Answers()
    assert 'content="" and page=2' in answers.first_page("compress_output", {"content": "log"}, "error 17\n" * 5000)
    assert "[Page 2 of" in answers.later_page("compress_output", {"content": ""}, 2)
