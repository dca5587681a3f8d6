"""A right pack or a one-line error, never a traceback."""

import json
import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentpack_git.git.repo import discover
from agentpack_git.index import cache

from sandbox import Sandbox


def first_path(sandbox, *args, **options):
    return sandbox.json("pack", *args, **options)["files"][0]["path"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(None, "not in a git repository"), (["--bare"], "bare"), (["--object-format=sha256"], "SHA-256")],
)
def test_places_that_are_refused(tmp_path, flags, cause):
    place = Sandbox(tmp_path) if flags is None else Sandbox.init(tmp_path, *flags)
    error, hint = place.run("pack", "anything", status=1).stderr.splitlines()
    assert cause in error
    assert hint.startswith("hint: ")


@pytest.mark.parametrize(
    "args",
    [["x", "--at", "nowhere"], ["x", "--since", "--output=y"], ["x", "--task", "y"], [" "], ["x", "--mode", "huge"]],
)
def test_usage_errors(shop, args):
    assert len(shop.run("pack", *args, status=2).stderr.splitlines()) == 2


def test_before_the_first_commit(repo):
    assert repo.json("pack", "zebra")["files"] == []
    repo.write({"a.py": "def zebra(): pass\n", "b.py": "def zebra_foal(): pass\n"})
    repo.git("add", "b.py")
    pack = repo.json("pack", "zebra")
    assert {file["path"]: file["view"] for file in pack["files"]} == {"a.py": "full", "b.py": "full"}
    assert '"head":null' in pack["text"]


def test_on_a_detached_head(shop):
    shop.git("checkout", "-q", "--detach")
    assert first_path(shop, "coupon") == first_path(shop) == "shop/invoice.py"


def test_in_the_middle_of_a_merge(shop):
    shop.git("branch", "other")
    shop.commit("Ours", {"shop/tax.py": "RATE = 1\n"})
    shop.git("switch", "-q", "other")
    shop.commit("Theirs", {"shop/tax.py": "RATE = 2\n"})
    shop.git("merge", "main", status=1)
    text = shop.pack("finish the merge")["text"]
    assert "merge in progress" in text
    assert "Conflicts (unmerged paths)\n- shop/tax.py" in text
    assert "<<<<<<< HEAD" in text


@pytest.mark.parametrize("name", ["caf\udce9.py", 'a "b" c.py', "two\nlines.py", "-x:1.py", "naïve.py", ":(glob)*.py"])
def test_odd_file_names(shop, name):
    if "\udce9" in name and sys.platform == "darwin":
        pytest.skip("the file system takes UTF-8 only")
    shop.commit("Add", {name: "def zebra(): return 1\n"})
    shop.write({name: "def zebra(): return 2\n"})
    assert first_path(shop, "zebra") == first_path(shop, "zebra", "--at", "HEAD") == name
    title = next(line for line in shop.run("pack", "zebra").stdout.split("\n") if line.endswith(" (diff)"))
    for spelling in (name, title[3:-7]):
        assert "return 2" in shop.run("retrieve", "--", f"{spelling}::zebra").stdout


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "latin-1"])
def test_other_encodings_and_crlf_read_like_clean_text(shop, encoding):
    shop.commit("Add", {"Z.PY": "def zebra():\r\n    return 'café'\r\n".encode(encoding)})
    pack = shop.pack("zebra", env={"LC_ALL": "C", "PYTHONUTF8": "0"})
    assert "\ndef zebra():\n    return 'café'\n" in pack["text"]
    assert pack["files"][0]["blocks"][0]["name"] == "zebra"


def test_a_huge_file_is_known_by_name_and_served_by_range(shop):
    with (shop.root / "dump.sql").open("wb") as file:
        file.write(b"first line\nsecond line\n" + b"coupon\n" * 5000)
        file.truncate(200 << 20)
    assert first_path(shop, "coupon") == "shop/invoice.py"
    assert first_path(shop, "what is in dump.sql") == "dump.sql"
    assert shop.json("retrieve", "dump.sql:2-3")["blocks"][0]["text"] == "second line\ncoupon"
    assert "larger than the limit" in shop.run("retrieve", "dump.sql", status=1).stderr


@pytest.mark.parametrize(
    "task",
    [
        "expired coupon\n" + "lorem ipsum dolor " * 6000,
        "expired coupon " + "a." * 50_000,
        "coupon'); DROP TABLE postings; -- \" OR * NEAR(%s) {0} $(id) \\",
        b"coupon \xff\xfe\x01",
    ],
    ids=["long", "one word", "sql", "bytes"],
)
def test_odd_tasks(shop, task):
    pack = shop.pack(task)
    assert pack["files"][0]["path"] == "shop/invoice.py"
    assert pack["tokens"] <= 8000


@pytest.mark.parametrize("damage", ["garbage", "truncated", "scribbled", "folder"])
def test_a_damaged_cache_is_rebuilt(shop, damage):
    expected = shop.pack("coupon")["files"]
    path = cache.shared_path(discover(shop.root))
    data = path.read_bytes()
    if damage == "folder":
        path.unlink()
        path.mkdir()
    else:
        noise = random.Random(0).randbytes(len(data))
        path.write_bytes({"garbage": noise, "truncated": data[:9000], "scribbled": data[:5000] + noise[5000:]}[damage])
    assert shop.pack("coupon")["files"] == expected


def test_damaged_state_files_are_replaced(shop):
    shop.pack("coupon")
    for path in (shop.root / ".agentpack").rglob("*.json*"):
        path.write_bytes(b'{"v": 1, "pack": [\xff')
    assert "subtotal" in shop.run("retrieve", "shop/invoice.py").stdout
    assert first_path(shop, "coupon") == "shop/invoice.py"
    assert json.loads((shop.root / ".agentpack/events.jsonl").read_bytes().splitlines()[-1])["event"] == "pack"


def test_a_read_only_git_directory(shop):
    # Root ignores permissions unless it gives up the right to.
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if unprivileged and not shutil.which("setpriv"):
        pytest.skip("needs setpriv when run as root")
    shop.pack("parcel")
    shop.write({"new.py": "def zebra(): pass\n"})
    shop.call("chmod", "-R", "a-w", ".git")
    try:
        shop.call(*unprivileged, "touch", ".git/probe", status=1)
        done = shop.call(*unprivileged, "git", "agentpack", "pack", "zebra", "--json")
        assert json.loads(done.stdout)["files"][0]["path"] == "new.py"
        assert (
            "subtotal" in shop.call(*unprivileged, "git", "agentpack", "retrieve", "shop/invoice.py::subtotal").stdout
        )
        assert (shop.root / f".agentpack/cache/cache-{cache.VERSION}.sqlite").exists()
    finally:
        shop.call("chmod", "-R", "u+w", ".git")


def test_a_committed_link_in_place_of_our_folder_is_not_written_through(shop, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (shop.root / ".agentpack").symlink_to(tmp_path / "elsewhere")
    done = shop.run("pack", "coupon")
    assert "apply_discount" in done.stdout
    assert "symbolic link" in done.stderr
    assert list((tmp_path / "elsewhere").iterdir()) == []


def test_packs_at_once(shop):
    wanted = {
        "coupon": "shop/invoice.py",
        "parcel": "shop/shipping.py",
        "password": "web/login.ts",
        "sells": "README.md",
    }
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda task: first_path(shop, task), wanted)) == list(wanted.values())
    task = shop.read(".agentpack/task.md")
    assert f"## Task\n{task}" in shop.read(".agentpack/context.md")
    assert json.loads(shop.read(".agentpack/pack-registry.json"))["pack"]["task"] == task.strip()


def test_a_closed_pipe_is_no_error_message(shop):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(["git-agentpack", "pack", "coupon"], cwd=shop.root, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert done.stderr == b""


def test_a_terminal_gets_the_pager(shop):
    main, terminal = os.openpty()
    environment = os.environ | {"GIT_PAGER": "cat > ../paged"}
    subprocess.run(["git-agentpack", "pack", "coupon"], cwd=shop.root, stdout=terminal, env=environment, check=True)
    os.close(main), os.close(terminal)
    assert shop.read("../paged") == shop.read(".agentpack/context.md")


def test_a_cold_pack_from_a_worker_of_a_process_pool(repo):
    repo.commit("Start", {f"part{n}.py": f"def step{n}():\n    pass\n" for n in range(400)} | {"tax.py": "levy = 1\n"})
    script = """
import multiprocessing
from agentpack_git import pack_context
def first(task):
    return pack_context(task).record.files[0].path
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(first, ["raise the levy"]))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=repo.root, text=True) == "tax.py\n"


def test_a_closed_pipe_is_silent_and_no_refusal(shop):
    reader, writer = os.pipe()
    os.close(reader)
    command = ["git-agentpack", "pack", "--quiet", "invoice total"]
    done = subprocess.run(command, cwd=shop.root, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
