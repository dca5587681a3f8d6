import json
import shutil
import time
from datetime import UTC, datetime, timedelta

import pytest
from reports import histories

from agentpack_git.agents.inserts import instructions
from agentpack_git.reports import stats_text
from agentpack_git.store.records.cost import Tokens
from agentpack_git.transcripts import lines, usage

import calls
import talks


@pytest.fixture
def shop(repo):
    repo.commit("Start", {"a.py": "A = 1\n", "b.py": "B = 1\n"})
    return repo


def spent(repo):
    return calls.stats(cwd=repo.root).conversations


def step(talk, cached, written, output=0, **more):
    counts = {"cache_read_input_tokens": cached, "cache_creation_input_tokens": written, "output_tokens": output}
    return talk.entry("assistant", [{"type": "text", "text": "Done."}], counts, **more)


@pytest.mark.parametrize("agent", talks.AGENTS)
def test_each_agent_is_counted_in_all_work_trees_and_no_other_project(shop, tmp_path, agent):
    shop.git("worktree", "add", "-q", str(tmp_path / "second"))
    (other := tmp_path / "repo-other").mkdir()
    for id, folder in {"one": shop.root, "two": tmp_path / "second", "three": other}.items():
        talks.AGENTS[agent](folder, id).user("Why?").read("a.py").agent("Because.")
    found = shop.json("stats")["conversations"]
    assert (found["count"], found["steps"], found["weighted"]) == (2, 4, 4 * (1990 + 125 + 250))
    assert found["tokens"] == {"input": 400, "cached": 4 * 19_900, "written": 0, "output": 200}
    assert found["causes"]["looking"] == 2 * (2000 + 250) and found["by_agent"][0]["name"] == agent


@pytest.mark.parametrize("agent", talks.AGENTS)
def test_a_removed_work_tree_stays_in_the_bill_until_another_project_takes_its_place(shop, tmp_path, agent):
    shop.git("worktree", "add", "-q", str(second := tmp_path / "second"))
    talks.AGENTS[agent](second).user("Why?").agent("Because.")
    assert spent(shop).steps == 1
    shop.git("worktree", "remove", str(second))
    assert spent(shop).steps == 1
    shop.git("init", "-q", str(second))
    assert spent(shop).steps == 0


def test_days_and_branches(shop):
    talk = talks.Claude(shop.root, branch="old")
    step(talk, 0, 1000, timestamp=(datetime.now(UTC) - timedelta(days=40)).isoformat())
    talk.branch = "new"
    step(talk, 1000, 80)
    assert [(one.name, one.weighted) for one in spent(shop).by_branch] == [("new", 200)]
    longer = shop.json("stats", "--days", "9" * 30)["conversations"]
    assert [day["weighted"] for day in longer["by_day"]] == [1250, 200]
    shop.run("stats", "--days", "0", status=2)


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="Windows takes no zone from TZ")
def test_days_are_those_of_the_zone_that_the_user_is_in_now(shop):
    step(talks.Claude(shop.root), 0, 1000, timestamp="2026-03-01T20:00:00Z")
    for zone, day in {"WEST8": "2026-03-01", "EAST-13": "2026-03-02"}.items():
        report = shop.call("git", "agentpack", "stats", "--json", "--days", "9999", env={"TZ": zone}).stdout
        assert [one["name"] for one in json.loads(report)["conversations"]["by_day"]] == [day]


def test_a_step_looks_only_if_all_of_its_commands_do(shop):
    talk = talks.Claude(shop.root).user("Go")
    for line in ("cat a.py && pytest", "cat a.py > b.py", "find . -delete", "ls; rm a.py", "sed -E -i s/a/b/ a.py"):
        talk.run(line)
    assert spent(shop).causes.looking == 0
    talk.run("grep -n 'a << b' a.py | head").run("git agentpack find A").run("git log -3 && git diff")
    assert spent(shop).causes.looking == 3 * 2250


def test_only_code_that_is_there_and_is_read_at_length_is_to_be_split(shop):
    shop.write({"package-lock.json": "{}", "c.py": "C = 1\n", ".agentignore": "c.py\n"})
    talk = talks.Claude(shop.root).user("Go")

    def advice_after_reading(**sizes):
        for name, size in [*sizes.items()] * 2:
            talk.call("Read", {"file_path": f"{shop.root}/{name}"}, "x" * size)
        return stats_text.advice(spent(shop))

    assert advice_after_reading(**{"package-lock.json": 90_000, "gone.py": 90_000, "c.py": 90_000, "b.py": 3000}) == []
    assert "gone.py" not in [file.path for file in spent(shop).files]
    assert advice_after_reading(**{"a.py": 30_000})[0].startswith("Split a.py: its 2 reads")


def test_a_fork_and_a_resumption_repeat_steps_that_count_once(shop):
    talk = talks.Claude(shop.root).user("Why?").read("a.py").agent("Because.")
    assert spent(shop).steps == 2
    fork = talks.Claude(shop.root, "fork")
    shutil.copy(talk.path, fork.path)
    fork.user("And?").agent("No more.")
    talk.write(talk.path.read_text()).user("So?").agent("So.")
    assert (spent(shop).count, spent(shop).steps) == (2, 4)


def test_a_subagent_counts_with_its_parent_whose_own_cost_covers_it(shop):
    talk = talks.Claude(shop.root).user("Why?").agent("Because.").write({"type": "cost-state", "totalCostUSD": 0.25})
    talk.user("And?").agent("No more.").write({"type": "cost-state", "totalCostUSD": 0.75})
    helper = talks.Claude(shop.root, "helper")
    helper.path = talk.path.with_suffix("") / "subagents/agent-1.jsonl"
    step(helper, 0, 8000, isSidechain=True, sessionId="one")
    found = spent(shop)
    assert (found.count, found.steps, found.causes.subagents, found.dollars) == (1, 3, 10_000, 0.75)
    assert "$0.75 by the agents' own count; 1 of 1 conversation" in shop.run("stats").stdout


def test_where_it_went_and_what_to_do(shop):
    shop.write({"CLAUDE.md": "@AGENTS.md", "AGENTS.md": "x" * 33_000})
    talk = step(talks.Claude(shop.root).user("Build"), 0, 20_000)
    step(talk, 20_000, 100_000).user("Next")
    step(talk, 0, 120_000, timestamp=(datetime.now(UTC) + timedelta(minutes=6)).isoformat())
    step(talk, 120_000, 0)
    found = spent(shop)
    assert found.weighted == 25_000 + 127_000 + 150_000 + 12_000
    causes = found.causes
    assert (causes.long, causes.cold, causes.opening) == (104_000, 138_000, 54_000)
    assert causes.instructions == pytest.approx(27_000, abs=10)
    assert (found.fresh_starts, found.fresh_starts_saving) == (1, round(85_000 * 1.35 - 15_000 * 1.25))
    pause, afresh, halve = stats_text.advice(found)
    assert "44% (138k)" in pause and "an estimated 31% (96k)" in afresh and "AGENTS.md has about 10k" in halve


def test_a_cache_that_was_lost_without_a_pause_earns_no_advice(shop):
    step(step(talks.Claude(shop.root).user("Build"), 0, 20_000), 0, 20_000)
    assert spent(shop).causes.cold == 23_000 and stats_text.advice(spent(shop)) == []


def test_find_is_counted_in_all_work_trees_and_a_long_log_is_tallied_alike_twice(shop, tmp_path):
    shop.git("worktree", "add", "-q", str(tmp_path / "second"))
    tokens = round(len(shop.run("find", "A", cwd=tmp_path / "second").stdout) / 3.3)
    histories.write_events(shop, [{"event": "find", "tokens": 7, "time": time.time() - 40 * 86_400}] * 300)
    for times in (601, 1201):
        histories.write_events(shop, [{"event": "find", "tokens": 2}] * 600)
        (total,) = calls.stats(cwd=shop.root).added
        assert (total.hook, total.times) == ("find", times) and total.added == pytest.approx(
            2 * times - 2 + tokens, abs=1
        )
        assert total.seconds > (times - 1) * 0.25


def test_the_files_read_most_often_but_no_hidden_name_and_no_text(shop):
    shop.write({".agentignore": "b.py\n"})
    talks.Claude(shop.root).user("the walrus").read("a.py").run("cat a.py walrus", "walrus").read("b.py").read("b.py")
    talks.Codex(shop.root, "two").user("Why?").read("a.py")
    assert [(one.path, one.times, one.conversations) for one in spent(shop).files] == [
        ("a.py", 3, 2),
        ("[hidden]", 2, 1),
    ]
    (cache,) = (shop.root / ".git/agentpack").glob("cache-*")
    assert b"walrus" not in cache.read_bytes()


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_growing_transcript_is_read_on_from_its_end(shop, monkeypatch, agent):
    monkeypatch.setattr(usage, "_STRETCH_BYTES", 3000)
    talk, parsed, add_line = talks.AGENTS[agent](shop.root).user("Go"), [], lines.Reader.add_line
    monkeypatch.setattr(lines.Reader, "add_line", lambda self, line: (parsed.append(line), add_line(self, line)))
    for _ in range(40):
        talk.read("a.py")
    assert spent(shop).steps == 40
    parsed.clear()
    assert spent(shop).steps == 40 and not parsed
    talk.read("a.py").agent("Done.")
    assert (spent(shop).steps, spent(shop).files[0].times) == (42, 41) and len(parsed) < 15
    talk.path.unlink()
    talks.AGENTS[agent](shop.root).user("Anew").agent("Done.")
    assert spent(shop).steps == 1


def test_output_that_was_counted_before_it_ended_is_estimated(shop):
    talk = talks.Claude(shop.root).user("Go")
    for id, reason in {"early": None, "final": "end_turn"}.items():
        message = {"id": id, "content": [{"type": "text", "text": "x" * 330}], "stop_reason": reason}
        talk.entry("assistant", "", message=message | {"usage": {"input_tokens": 10, "output_tokens": 2}})
    assert spent(shop).tokens == Tokens(input=20, output=102)


def test_earlier_releases_of_copilot_record_only_totals(shop):
    used = {"requests": {"count": 3}, "usage": {"inputTokens": 1000, "cacheReadTokens": 500, "outputTokens": 31}}
    talks.Copilot(shop.root).user("Go").entry("session.shutdown", modelMetrics={"model": used})
    assert (spent(shop).steps, spent(shop).tokens) == (3, Tokens(500, 500, 0, 31))


def test_damaged_entries_cost_no_other(shop):
    talk = talks.Claude(shop.root).user("Go")
    for cached in (-5, 10**400, "many", float("nan"), [1]):
        step(talk, cached, 0)
    talk.agent("Done.").write("[1]").write('{"type": "assis')
    for total in ("x", float("nan"), float("inf"), -1):
        talk.write({"type": "cost-state", "totalCostUSD": total})
    found = json.loads(shop.run("stats", "--json").stdout)["conversations"]
    assert (found["steps"], found["weighted"], found["dollars"]) == (1, 2365, 0)


def test_what_was_taken_back_or_archived_has_been_paid_for(shop):
    talk = talks.Gemini(shop.root).user("Why?").agent("Because.")
    talk.user("The walrus").agent("Done.").write({"$rewindTo": talk.number - 2}).user("And?").agent("No more.")
    assert spent(shop).steps == 3 and "walrus" not in shop.run("handoff").stdout
    sessions = talks.Codex(shop.root, "two").user("Why?").agent("Because.").path.parents[3]
    sessions.rename(sessions.with_name("archived_sessions"))
    assert spent(shop).steps == 4


def test_what_we_added_is_no_share_of_the_days_before_we_came(shop):
    step(talks.Claude(shop.root, "old"), 0, 900_000, timestamp=(datetime.now(UTC) - timedelta(days=9)).isoformat())
    histories.write_events(shop, [{"event": "find", "tokens": 400, "time": time.time()}])
    for id in "abcde":
        assert "of the bill" not in stats_text.added_note(calls.stats(cwd=shop.root))
        talks.Claude(shop.root, id).user("Where?").agent("Here.")
    assert f"4% of the bill since {datetime.now():%Y-%m-%d}." in stats_text.added_note(calls.stats(cwd=shop.root))


def test_our_own_searches_and_instructions_are_part_of_the_bill(shop):
    shop.write({"CLAUDE.md": f"Be brief.\n{instructions.BEGIN}{'x' * 3300}{instructions.END}"})
    histories.write_events(shop, [{"event": "find", "tokens": 400, "time": time.time()}])
    for id in "abcde":
        assert "of the bill" not in stats_text.added_note(calls.stats(cwd=shop.root))
        talks.Claude(shop.root, id).user("Where?").call("mcp__agentpack__find_code", {}, "Here.")
    found = calls.stats(cwd=shop.root)
    assert (found.conversations.causes.looking, found.conversations.own_instructions) == (5 * 2250, 529)
    assert "Our block in the instruction files adds an estimated 4%." in stats_text.added_note(found)
