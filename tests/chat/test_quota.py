import subprocess
import sys
import time
from datetime import datetime, timedelta

import pytest

from agentpack_git.api.packs import pack
from agentpack_git.api.skills import compile_prompt, quota_record, quota_usage, skill_clear
from agentpack_git.chat import quota
from agentpack_git.chat.quota import QuotaExceededError
from agentpack_git.errors import UsageError
from agentpack_git.git.repo import discover
from agentpack_git.index.cache import shared_path
from agentpack_git.store import places

WAITING = f".agentpack/{places.WAITING_QUOTA}"


@pytest.fixture(autouse=True)
def noon():
    """A time zone in which the day does not end during a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", f"NOON{time.gmtime().tm_hour - 12:+}")
        time.tzset()
        yield
    time.tzset()


def used(session=None):
    usage = quota_usage(session)
    return usage.daily.used, usage.session.used


def test_over_quota_the_history_is_not_opened(desk, opened):
    desk.git("config", "agentpack.quota.sessionTokens", "100")
    desk.write({"chat.json": "[]"})
    quota_record(100, "s")
    with opened() as files, pytest.raises(QuotaExceededError) as caught:
        compile_prompt("/triage", session="s", history="chat.json")
    assert not [file for file in files if "chat.json" in file or ".agents" in file]
    assert (caught.value.scope, caught.value.used, caught.value.cap) == ("session", 100, 100)
    assert (used("s"), skill_clear("s")) == ((100, 100), None)
    with opened() as files:
        compile_prompt("/triage", session="other", history="chat.json")
    assert "chat.json" in files


def test_the_daily_cap_refuses_compile_but_not_pack(desk):
    desk.write({"agentpack.yml": "quota: {daily_tokens: 50}"})
    assert desk.json("quota", "--session", "s", "record", "--tokens", "70")["session"]["used"] == 70
    error = desk.run("compile", "--callback", "skill:ship", status=1).stderr
    assert (
        f"daily token quota is exceeded: 70 used, cap 50; it resets at {datetime.now().date() + timedelta(1)}T00:00"
        in error
    )
    assert pack("ship it").text
    desk.git("config", "agentpack.quota.dailyTokens", "0")
    assert compile_prompt("hello").tokens


def test_a_report_takes_the_place_of_the_prompts_size(desk):
    first = compile_prompt("hello", session="s").tokens
    second = compile_prompt("/triage", session="s").tokens
    quota_record(5, "other")
    quota.record(discover(), "s", 7)
    assert used("s") == (first + second + 12, first + second + 7)
    quota_record(1000, "s")
    quota_record(2000, "s")
    assert used("s") == (first + 3012, first + 3007)


def test_days_and_sessions_reset_when_they_say(desk, monkeypatch):
    usage = quota_record(10, "s")
    monkeypatch.setattr(time, "time", lambda: usage.daily.resets_at.timestamp())
    assert used("s") == (0, 10)
    monkeypatch.setattr(time, "time", lambda: usage.session.resets_at.timestamp() + 1)
    assert used("s") == (0, 0)


def test_counts_are_exact_in_parallel_and_outlive_the_cache(desk):
    script = "from agentpack_git.chat import quota; from agentpack_git.git.repo import discover; repo = discover()\n"
    script += "for _ in range(40): quota.record(repo, 's', 3)"
    workers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(4)]
    assert [worker.wait() for worker in workers] == [0] * 4
    size = compile_prompt("hello").tokens
    shared_path(discover()).unlink()
    assert used("s") == (480 + size, 480)


def test_counts_wait_while_the_git_directory_cannot_be_written(desk):
    quota_record(10, "s")
    # Permissions do not bind root, so the lock is made impossible to open.
    lock = desk.root / ".git/agentpack/quota.lock"
    lock.unlink()
    lock.symlink_to(lock)
    size = compile_prompt("/recipe", session="s").tokens
    assert used("s") == (10 + size, 10 + size)
    waiting = desk.read(WAITING)
    lock.unlink()
    quota_record(500, "s")
    assert not (desk.root / WAITING).exists()
    desk.write({WAITING: waiting})  # As if the process had died before clearing it.
    assert used("s") == (510, 510)


def test_lines_of_a_later_release_are_kept(desk):
    desk.write({".git/agentpack/quota.jsonl": '{"v": 2, "days": 5}\n'})
    assert quota_record(3).daily.used == 3
    assert '{"v": 2, "days": 5}\n' in desk.read(".git/agentpack/quota.jsonl")
    with pytest.raises(UsageError):
        quota_record(-1)
