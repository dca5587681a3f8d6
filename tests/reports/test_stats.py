import json

import pytest
from reports import histories

from agentpack_git.api import output, packs, setup
from agentpack_git.reports import stats_text
from agentpack_git.store import places, state
from agentpack_git.store.records.pack import Outcome

import calls


def pack_event(task, tokens=1000, **more):
    """With `whole_tokens`, which earlier releases stored."""
    return {"event": "pack", "task": task, "tokens": tokens, "whole_tokens": 5000, **more}


def test_with_nothing_to_report_each_says_what_to_do_and_writes_nothing(repo):
    assert "No conversation in the last 30 days" in repo.run("stats").stdout
    assert "git agentpack pack" in repo.run("perf").stdout
    found = repo.json("stats")
    assert (found["hit_rate"]["rate"], found["latest_pack"], found["totals"]["packs"]) == (None, None, 0)
    assert not (repo.root / ".agentpack").exists()


def test_the_hit_rate_follows_real_commits_and_counts_an_amended_one_once(repo, monkeypatch):
    monkeypatch.setenv("AGENTPACK_HOOKS", "wait")
    repo.commit("Start", histories.FILES)
    setup.init(cwd=repo.root)
    packs.pack("round the invoice total", cwd=repo.root)
    edits = {path: histories.FILES[path] + "CENTS = 100\n" for path in ("shop/invoice.py", "core/zq.py")}
    repo.commit("Round totals", edits | {"shop/new.py": "NEW = 1\n"})
    repo.git("commit", "-q", "--amend", "-m", "Round the totals")
    *_, files, places = repo.run("stats").stdout.splitlines()
    assert places == "  of 2 edited places, packs showed 1 and pointed at 0 more"
    assert files == "Hit rate: too few commits to tell; packs held 1 of 2 edited files in 1 commit"
    totals = calls.stats(cwd=repo.root).totals
    assert totals.packs == 1 and totals.refreshes >= 1


def test_commits_that_judge_nothing_are_left_out_and_recent_ones_are_told_apart(repo):
    repo.commit("Start", histories.FILES)
    shapes = [{"missed": ("a",)}] * 5 + [{}] * 3 + [{"held": ("a",), "retrieved": ("a",)}] * 20
    histories.note_outcomes(
        repo, [Outcome(id=f"{n}", task="t", task_id="t", time=n, **s) for n, s in enumerate(shapes)]
    )
    found = calls.stats(cwd=repo.root)
    hits = found.hit_rate
    assert (hits.rate, hits.commits, hits.complete, hits.held_in_part) == (0.8, 25, 20, 20)
    assert "100% in the last 20 commits" in stats_text.render_stats(found)


def test_the_latest_pack_by_layer_and_view_and_the_history_of_real_work(repo):
    repo.commit("Start", histories.FILES | {"unrelated.txt": "lorem ipsum dolor\n" * 20_000})
    made = packs.pack("round the invoice total", cwd=repo.root).record
    read = packs.retrieve("core/zq.py", cwd=repo.root)
    summary = output.compress_output("building step\n" * 500 + "error: no cents\n", cwd=repo.root)

    found = repo.json("stats", cwd="shop")
    pack, totals = found["latest_pack"], found["totals"]
    assert (pack["id"], pack["retrievals"], pack["retrieved_tokens"]) == (made.id, 1, read.tokens)
    assert sum(layer["tokens"] for layer in pack["layers"]) == pytest.approx(made.tokens, abs=len(made.layers))
    assert sum(view["tokens"] for view in pack["views"]) == sum(file.tokens for file in made.files) > 0
    assert (totals["pack_tokens"], totals["retrieved_tokens"]) == (made.tokens, read.tokens)
    assert totals["output_saved"] == summary.raw_tokens - summary.tokens > 0
    assert "whole" not in repo.run("stats").stdout + calls.dashboard(cwd=repo.root).html

    history = repo.json("perf", "--history", "2")["history"]
    assert [(row["event"], row["tokens"]) for row in history] == [
        ("compress", summary.tokens),
        ("retrieve", read.tokens),
    ]
    assert "round the invoice total" in repo.run("perf").stdout
    assert calls.perf(0, cwd=repo.root).history == ()
    repo.run("perf", "--history", "-1", status=2)


def test_a_refresh_is_not_counted_and_a_later_pack_of_a_task_is_marked(repo):
    histories.write_events(
        repo,
        [
            pack_event("a"),
            pack_event("a", occasion="refresh"),
            pack_event("a"),
            pack_event("b"),
            {"event": "retrieve", "tokens": 300},
        ],
    )
    found = calls.perf(cwd=repo.root)
    assert [entry.repeat for entry in reversed(found.history)] == [False, False, True, False, False]
    assert (found.totals.pack_tokens, found.totals.refreshes, found.totals.retrieved_tokens) == (3000, 1, 300)


def test_times_are_the_median_and_the_95th_percentile(repo):
    histories.write_events(repo, [{"event": "retrieve", "tokens": 1, "seconds": n} for n in range(100, 0, -1)])
    (timing,) = calls.perf(cwd=repo.root).timings
    assert (timing.count, timing.median_seconds, timing.p95_seconds) == (100, 50, 95)


def test_damaged_entries_and_a_torn_last_line_cost_no_other(repo):
    bad = [{"tokens": "many"}, {"tokens": -1}, {"tokens": 10**400}, {"time": 1e300}, {"seconds": float("nan")}]
    bad += [{"v": 2}, {"event": ["pack"]}, {"task": {}}, {"files": [7]}, {"time": None}]
    histories.write_events(repo, [pack_event("a"), *(pack_event("b") | damage for damage in bad)])
    with (repo.root / ".agentpack/events.jsonl").open("ab") as log:
        log.write(b'[1]\n\xff\xfe\n{"v": 1, "event": "pa')
    repo.write({".agentpack/pack-registry.json": '{"v": 1, "pack": 3}', ".agentpack/loop_metrics.jsonl": '{"v": 1'})
    assert calls.stats(cwd=repo.root).totals.packs == 1
    output.compress_output("error: x\n", cwd=repo.root)
    assert [entry.event for entry in calls.perf(cwd=repo.root).history] == ["compress", "pack"]
    assert "What we added" in calls.dashboard(cwd=repo.root).html


def test_the_log_is_bounded_and_the_totals_say_where_it_begins(repo):
    padded = [pack_event("a", time=n, padding="x" * 4000) for n in range(state.LOG_LIMIT // 4000)]
    histories.write_events(repo, padded)
    output.compress_output("error: x\n", cwd=repo.root)
    log = repo.root / state.FOLDER / places.EVENTS
    totals = calls.stats(cwd=repo.root).totals
    assert log.stat().st_size < state.LOG_LIMIT and totals.compressions == 1
    assert totals.since == json.loads(log.read_text().partition("\n")[0])["time"] > 0


@pytest.mark.parametrize(("part", "shown"), [(0, "0%"), (1, "<1%"), (666, "67%"), (999, "99%"), (1000, "100%")])
def test_a_share_is_never_rounded_to_all_or_none(part, shown):
    assert stats_text.percent(part, 1000) == shown
