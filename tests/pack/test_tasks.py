"""The saved task, and what a pack leaves behind."""

import json
import time
from dataclasses import replace

from agentpack_git import tasks
from agentpack_git.git.repo import discover
from agentpack_git.store.state import State


def test_a_pack_is_kept_and_logged_and_git_sees_nothing(shop):
    shop.edit("shop/tax.py", "0.19", "0.2")

    def git_state():
        return (shop.root / ".git/index").read_bytes(), shop.git("count-objects"), shop.git("for-each-ref")

    status, before = shop.git("status", "--porcelain"), git_state()
    done = shop.run("pack", "coupon", cwd="web")
    assert done.stdout == shop.read(".agentpack/context.md")
    assert len(done.stderr.splitlines()) == 1
    assert "(estimated)" in done.stderr
    assert shop.read(".agentpack/task.md") == "coupon\n"
    assert git_state() == before
    assert shop.git("status", "--porcelain") == status
    shop.run("retrieve", "shop/tax.py")
    assert [json.loads(line)["event"] for line in shop.read(".agentpack/events.jsonl").splitlines()] == [
        "pack",
        "retrieve",
    ]


def test_output_flags(shop):
    done = shop.run(
        "pack", "--task", "-", "--format", "compact", "--quiet", "-o", "../p", stdin="coupon".encode("utf-16")
    )
    assert (done.stdout, done.stderr) == ("", "")
    assert shop.read("../p") == shop.read(".agentpack/context.compact.md")
    explained = shop.run("pack", "--explain", "--json")
    assert all(reason in explained.stderr for reason in json.loads(explained.stdout)["files"][0]["reasons"])


def test_the_same_text_keeps_its_id_and_each_branch_has_its_own(shop):
    first = shop.pack("coupon")["task_id"]
    assert shop.pack("coupon")["task_id"] == shop.pack()["task_id"] == shop.pack("--task", "auto")["task_id"] == first
    shop.git("switch", "-qc", "other")
    assert shop.json("task", "show")["id"] is None
    shop.run("task", "set", "parcel", "weight")
    assert shop.pack()["files"][0]["path"] == "shop/shipping.py"
    shop.git("switch", "-q", "main")
    assert shop.json("task", "show")["id"] == first
    assert shop.pack("something else")["task_id"] != first


def test_the_first_pack_is_remembered_and_later_ones_show_the_delta(shop):
    first = shop.pack("coupon")
    shop.commit("Heavier", {"web/login.ts": "export {}\n"})
    shop.edit("shop/tax.py", "0.19", "0.2")
    assert "Changed since the last pack\n- shop/tax.py\n- web/login.ts\n" in shop.pack()["text"]
    shop.commit("Dearer")
    assert "Changed since" not in shop.pack()["text"]
    assert tasks.current(discover(shop.root)).first_pack.id == first["id"]


def test_a_task_ends_when_cleared_or_forgotten(shop):
    shop.pack("coupon")
    shop.run("task", "clear")
    assert "no task to go on" in shop.run("pack", status=1).stderr
    shop.pack("coupon")
    state = State(shop.root)
    tasks.update(state, tasks.current(discover(shop.root)), lambda task: replace(task, asked=time.time() - 25 * 3600))
    assert "no task to go on" in shop.run("pack", status=1).stderr


def test_an_edit_of_task_md_becomes_the_task(shop):
    shop.pack("coupon")
    shop.write({".agentpack/task.md": "parcel weight\r\n".encode("utf-16")})
    assert shop.pack()["files"][0]["path"] == "shop/shipping.py"
    assert shop.json("task", "show")["text"] == "parcel weight"


def test_with_no_task_the_branch_and_the_work_in_progress_lead(shop):
    shop.git("switch", "-qc", "fix/123-parcel-weight")
    assert shop.pack()["files"][0]["path"] == "shop/shipping.py"
    shop.git("switch", "-q", "main")
    shop.edit("web/login.ts", "===", "!==")
    first = shop.pack("--task", "auto")["files"][0]
    assert (first["path"], first["view"]) == ("web/login.ts", "diff")
    assert shop.json("task", "show")["id"] is None
