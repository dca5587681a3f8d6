"""The parsers written here, fed real input that has been damaged. FUZZ_EXAMPLES=5000 makes a campaign of it."""

import json
import os
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from agentpack_git import config, tokens
from agentpack_git.agents import replies
from agentpack_git.api import memory, packs, skills
from agentpack_git.errors import AgentpackError, BudgetTooSmallError
from agentpack_git.git import notes
from agentpack_git.git.repo import discover
from agentpack_git.index.ignore import Ignore
from agentpack_git.memory import ledger
from agentpack_git.output.summariser import Summariser
from agentpack_git.store.records.codec import dump
from agentpack_git.store.records.lesson import Feedback, LessonLine
from agentpack_git.store.records.loop import LoopRecord
from agentpack_git.store.records.pack import Outcome
from agentpack_git.text import decode

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 40))
TESTS = Path(__file__).parents[1]
LOGS = [path.read_bytes() for path in sorted(TESTS.glob("output/logs/*.log"))] + [
    b'diff --git "a/q\\"\\351" b/x y\nindex 1..2 100644\n--- a/x\n+++ b/x y\t\n@@ -1,2 +1,2 @@ def f():\n a\n-b\n+c\n'
    b"\\ No newline at end of file\ndiff --git a/o b/n\nrename from o\nrename to n\n"
    b"diff --cc m\n@@@ -1 -1 +1 @@@\n++x\n",
    b"".join(b"src/a%d.py:%d:def total():\n--\n" % (n % 3, n) for n in range(40)),
    b"total 8\n" + b"".join(b"-rw-r--r-- 1 u g %d Jan  1 10:00 d/f%d.py\n" % (n, n) for n in range(40)),
]
NASTY = [
    *(bytes([byte]) for byte in b"\0\n\r\t \"'\\:{}[]()*&!|>#%-./\x0c\x85\xff"),
    *(
        text.encode()
        for text in ("\ufeff", "\u2028", "²", "٣", "İ", "\x1b[31m", "\x1b]8;;", "\\ud800", "\\u0000", "::")
    ),
    *(b"9" * 5000, b"9" * 30, b"-1", b"1e999", b"NaN", b"null", b"[" * 2000, b"---\n", b"!!binary ", b"<<: ", b"../"),
]
ODD_VALUES = [
    *(None, True, -1, 0, 10**30, 10**400, 1e308, -1e18, float("nan"), "", "\0", "\ud800", "\x1b[2J\n# x", "x" * 5000),
    *([], [""], ["../x"], ["/"], ["\0"], ["\ud800"], ["\x1b[2J\n"], ["x" * 5000], [None]),
    *({}, {"\0": ""}, {"a.py": "-"}, {"a.py": "\ud800"}),
]


def fuzz(examples):
    # Damage is drawn from one seed, so there is nothing to shrink.
    return settings(max_examples=examples, phases=[Phase.explicit, Phase.generate])


@st.composite
def damaged(draw, samples):
    data = draw(st.sampled_from(samples))
    chance = draw(st.randoms(use_true_random=True))
    for _ in range(chance.randint(1, 6)):
        at, other = chance.randint(0, len(data)), chance.choice(samples)
        start, lines = chance.randint(0, len(other)), data.splitlines(keepends=True)
        line, digits = chance.randint(0, len(lines)), [n for n, byte in enumerate(data) if 48 <= byte <= 57] or [0]
        digit = chance.choice(digits)
        data = chance.choice(
            [
                data[:at] + chance.choice(NASTY) + data[at + chance.randint(0, 3) :],
                data[:digit] + chance.choice(NASTY) + data[digit + 1 :],
                data[:at] + other[start : start + chance.randint(1, 300)] + data[at:],
                data[:at] + data[at + chance.randint(1, 60) :],
                b"".join(lines[:line] + lines[line + chance.randint(1, 4) :]),
                b"".join(lines[: line + 1] + lines[line:]),
                chance.choice([data[:at], data[at:]]),
            ]
        )
    return data


def mistyped(record):
    """A JSON object with each of its parts in turn replaced by each odd value."""
    for key, value in record.items():
        for odd in (*ODD_VALUES, *(mistyped(value) if isinstance(value, dict) else ())):
            yield record | {key: odd}


def lines_of(records):
    encoded = st.sampled_from([json.dumps(odd).encode() for record in records for odd in mistyped(record)])
    return st.lists(encoded | damaged([json.dumps(record).encode() for record in records]), min_size=1, max_size=6)


@fuzz(EXAMPLES * 3)
@given(
    log=damaged(LOGS),
    kind=st.sampled_from(["auto", "auto", "auto", "diff", "search", "ls", "test"]),
    budget=st.sampled_from([None, 120, 400]),
    cut=st.integers(1, 3000),
)
def test_logs(log, kind, budget, cut):
    def summary(*pieces):
        summariser = Summariser(kind, budget)
        for piece in pieces:
            summariser.feed(piece)
        return summariser.finish().text

    with suppress(BudgetTooSmallError):
        text = summary(log)
        assert b"\x1b" not in text.encode()
        assert budget is None or tokens.counter().count(text) <= budget
        assert summary(log[:cut], log[cut:]) == text


CLAIM = {"status": "blocked", "summary": "tried", "files_changed": ["a.py"], "blocker": "no key"}
USAGE = {"input_tokens": 1, "output_tokens": 2}
REPLIES = [
    CLAIM,
    {"type": "result", "subtype": "success", "result": json.dumps(CLAIM), "usage": USAGE, "errors": []},
    {"type": "item.completed", "item": {"type": "agent_message", "text": json.dumps(CLAIM)}},
    {"type": "turn.completed", "usage": USAGE},
    {"response": "done", "stats": {"models": {"m": {"tokens": {"total": 3}}}}, "error": {"message": ""}},
    {"type": "step_finish", "part": {"tokens": {"input": 1, "cache": {"write": 1}}}},
]


@fuzz(EXAMPLES * 2)
@given(lines=lines_of(REPLIES))
def test_the_runners_line(lines):
    said = decode(b"\n".join(lines))
    for read in (replies.aider, replies.claude, replies.codex, replies.gemini, replies.opencode):
        reply = read(said)
        assert reply.tokens is None or (type(reply.tokens) is int and reply.tokens >= 0)
        if found := replies.claim_in(reply.text):
            assert found.status in replies.STATUSES
            assert b"\n" not in (found.summary + found.blocker).encode()
    assert replies.claim_in(f"{said}\n{json.dumps(CLAIM)}\n") == replies.Claim("blocked", "tried", ("a.py",), "no key")


SOURCE = "class Invoice:\n    def total(self):\n        return 1\n"
LESSON = dump(LessonLine(id="a1", kind="miss", text="Invoice totals", paths=("a.py",), words="invoice total", time=1e9))
RECORDS = [
    LESSON,
    LESSON | {"kind": "coupling", "id": "a2", "symbols": ["total"], "blobs": {"a.py": "1" * 40}},
    dump(Feedback(id="b1", target="a1", verdict="helpful", time=1e9)),
    dump(Outcome(id="c1", task="invoice total", task_id="t", held=("a.py",), time=1e9)),
    dump(LoopRecord(id="d1", task_id="t", task="invoice", time=1e9, stop_reason="interrupted", iterations=1)),
]


@pytest.fixture
def invoice(repo, monkeypatch):
    hidden = dict.fromkeys(("hidden.py", ".env", "../outside.py"), "FORBIDDEN = 1\n")
    repo.commit("Start", {"a.py": SOURCE, "d/b:1.py": SOURCE, ".agentignore": "hidden.py\n"} | hidden)
    (repo.root / "out").symlink_to("../outside.py")
    (repo.root / "round").symlink_to("round")
    monkeypatch.chdir(repo.root)
    return repo


def command(*words):
    """What a command prints. A refusal is raised."""
    from click.testing import CliRunner

    from agentpack_git.cli.main_group import group

    done = CliRunner().invoke(group, words, catch_exceptions=False)
    assert done.exit_code == 0
    return done.output


def every_mistyping():
    for number, record in enumerate(RECORDS):
        for count, odd in enumerate(mistyped(record)):
            own = {key: f"{number}{count}" for key in ("id", "task_id") if key in odd and odd[key] == record[key]}
            yield json.dumps(odd | own).encode()


@fuzz(EXAMPLES // 30 or 1)
@given(lines=st.lists(lines_of(RECORDS), min_size=4, max_size=4))
@example(lines=[list(every_mistyping())])
def test_notes(invoice, lines):
    repo, sound = discover(), LESSON | {"id": "f1", "kind": "stated", "text": "An invoice total is rounded once"}
    note = [json.dumps(sound).encode(), *b"\n".join(line for some in lines for line in some).split(b"\n")]
    notes.delete_refs(repo, [ledger.PREFIX + topic for topic in ledger.TOPICS])
    for topic in ledger.TOPICS:
        notes.append(repo, ledger.PREFIX + topic, {repo.head(): note})
    assert "f1" in [lesson.id for lesson in memory.search_memory(limit=None).lessons]
    for words in (
        ["pack", "invoice total"],
        ["memory", "--timeline", "--limit=9999"],
        ["memory", "invoice", "--limit=9999"],
        ["show"],
        ["stats"],
    ):
        assert "\x1b" not in command(*words)
    assert json.loads(command("show", "--json"), parse_constant=pytest.fail)["commit"] == repo.head()
    command("dashboard")


FRONT = [
    b"---\nname: odd\ndescription: >\n  Use when: odd\nallowed-tools: [Read, Bash(git:*)]\nqueries: a, b\n"
    b"metadata: &m {short-description: x, version: 1.0}\ntags: *m\ncommand: /o\nday: 2024-01-01\n---\nBody\n",
    b'---\nname: "odd"\ndescription: Use when: it is "odd"\n  and more\ndisable-model-invocation: true\n...\nBody\n',
]


@fuzz(EXAMPLES)
@given(front=damaged(FRONT), manifest=damaged([(TESTS.parent / "docs/examples/release/pack.yml").read_bytes()]))
def test_front_matter_and_manifests(invoice, front, manifest):
    sound = "---\nname: sound\ndescription: Sound\n---\nSOUND BODY\n"
    invoice.write({".agents/skills/odd/SKILL.md": front, ".agents/skills/sound/SKILL.md": sound})
    invoice.write({".agents/packs/release/pack.yml": manifest})
    found = skills.skill_check()
    assert any("odd/" in path for path in [s.path for s in found.skills] + [p.file for p in found.problems])
    assert "SOUND BODY" in skills.skill_view("sound").text
    with suppress(AgentpackError):
        assert skills.compile_prompt("/odd").text.encode()


@fuzz(EXAMPLES)
@given(text=damaged([b"context: {max_tokens: 8k}\nverify:\n  - pytest -q\nloop: &l\n  timeout: 600\nquota: *l\n"]))
def test_settings(invoice, text):
    invoice.write({"agentpack.yml": text})
    try:
        assert config.load(discover()).max_tokens > 0
    except AgentpackError as error:
        assert error.message.startswith("agentpack.yml")


@fuzz(EXAMPLES)
@given(rules=damaged([b"*.py[cod]\n!/a/**/b?\n\\#x\\ \n[!a-z]*/\n# note\n**/[[:digit:]]\n"]))
def test_ignore_rules(rules):
    assert Ignore({".agentignore": decode(rules) + "\n/last\n"}).hides("last/a.py")


def test_ignore_rules_know_gits_character_classes():
    rules = Ignore({".agentignore": "key[[:digit:][:upper:]].txt\n"})
    assert [rules.hides(f"key{sign}.txt") for sign in "7Qd:"] == [True, True, False, False]


TARGETS = [
    *(b"a.py::Invoice.total", b"a.py:1-2", b"./d/../a.py#L2-L3", b'"d/b:1.py":2:1', b"d\\b:1.py:1-", b"round/a.py"),
    *(b"hidden.py", b".env:1", b"out::FORBIDDEN", b"../outside.py", b".git/config", b'"\\056env"', b"x" * 300),
]


@fuzz(EXAMPLES * 2)
@given(
    target=damaged(TARGETS).map(os.fsdecode) | st.sampled_from(TARGETS).map(os.fsdecode),
    mode=st.sampled_from(["full", "symbols", "skeleton", "summary", "diff"]),
)
@example(target="\ud800", mode="full")
@example(target='"\ud800"', mode="full")
def test_retrieve_targets(invoice, target, mode):
    try:
        found = packs.retrieve(target, mode=mode)
    except AgentpackError as error:
        assert error.hint
    else:
        assert {block.path for block in found.blocks} <= {"a.py", "d/b:1.py", ".agentignore"}
        assert b"FORBIDDEN" not in found.text.encode()
