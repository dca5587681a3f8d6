"""The two promises: programs written against a release keep working, and what it stored opens whole.

Each folder beside this file was written by `record.py` with that release. A failure here is a break: mend the code.
"""

import json
import re
import sys
import time
from fnmatch import fnmatch
from pathlib import Path

import anyio
import pytest
from released import interface

from agentpack_git.api import setup
from agentpack_git.store import places

from sandbox import Sandbox

WITHDRAWN = (
    "skill check: --session",
    "context_saved",
    "whole_file_tokens",
    r"history\[\d*\]\.(?:baseline|saved)",
)
"""What was taken away on purpose. CHANGELOG.md names each, with its upgrade step."""
_MOMENT = re.compile(r"\b1\d{9}(?=\.\d)")


@pytest.fixture(params=["0.1.0", "bb1c99c"])
def release(request):
    """The folder of the first release, or of the one that was made from that commit."""
    return Path(__file__).parent / request.param


@pytest.fixture
def recorded(release):
    return lambda name: json.loads((release / f"{name}.json").read_text())


def unannounced(faults):
    return [fault for fault in faults if not any(re.search(rf"(?<!\w){name}\b", fault) for name in WITHDRAWN)]


def breaks(old, new):
    """What is gone from a table of parameters, or now asks more of a caller."""
    for owner, parameters in old.items():
        if owner not in new:
            yield f"{owner} is gone"
            continue
        for name, now in new[owner].items():
            if now["required"] and not parameters.get(name, {}).get("required"):
                yield f"{owner}: {name} is now required"
        for name, then in parameters.items():
            if (now := new[owner].get(name)) is None:
                yield f"{owner}: {name} is gone"
                continue
            changed = [key for key in ("takes_value", "type", "position") if then.get(key) not in (None, now.get(key))]
            if then.get("repeats") and not now["repeats"]:
                changed.append("repeats")
            if now.get("choices") and not (then["choices"] and set(then["choices"]) <= set(now["choices"])):
                changed.append("choices")
            yield from (f"{owner}: the {key} of {name} has changed" for key in changed)


def test_the_released_commands_and_flags_exist(recorded):
    assert unannounced(breaks(recorded("interface")["commands"], interface.commands())) == []


def test_the_released_python_names_and_parameters_exist(recorded):
    assert unannounced(breaks(recorded("interface")["names"], interface.names())) == []


def test_the_released_mcp_tools_and_arguments_exist(recorded):
    assert unannounced(breaks(recorded("interface")["tools"], interface.tools(anyio.run(interface.listed_tools)))) == []


def test_the_changelog_names_what_was_withdrawn():
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text(encoding="utf-8")
    assert [name for name in WITHDRAWN if re.findall(r"[\w-]+", name)[-1] not in changelog] == []


def test_a_break_would_be_noticed():
    old = {"pack": {"--mode": {"required": False, "choices": ["lite", "deep"]}, "-q": {"required": False}}, "gc": {}}
    new = {"pack": {"--mode": {"required": True, "choices": ["lite"]}}}
    assert len(list(breaks(old, new))) == 4


@pytest.fixture
def shop(tmp_path, monkeypatch, release, recorded):
    """The recorded repository, as if the release had left it a minute ago: tasks and counters expire."""
    monkeypatch.setenv("AGENTPACK_HOOKS", "wait")
    # Its counters were all of one day, so it must not be midnight now.
    monkeypatch.setenv("TZ", f"NOON{time.gmtime().tm_hour - 12:+}")
    stored, shop = recorded("stored"), Sandbox.init(tmp_path / "shop", "--template=")
    shift = int(time.time() - stored["time"]["ended"]) - 60
    day = time.strftime("%Y-%m-%d", time.gmtime(stored["time"]["began"]))
    today = shop.call("date", "+%Y-%m-%d").stdout.strip()

    def here_and_now(text):
        text = text.replace("@PYTHON@", sys.executable).replace("@SCRATCH@", str(tmp_path))
        return _MOMENT.sub(lambda moment: str(int(moment[0]) + shift), text).replace(f'"{day}"', f'"{today}"')

    shop.git("unpack-objects", "-q", stdin=(release / "objects.pack").read_bytes())
    for name, file in stored["files"].items():
        shop.write({name: here_and_now(file["text"]).encode()})
        (shop.root / name).chmod(file["mode"])
    shop.git("read-tree", "HEAD")
    shop.git("update-index", "-q", "--refresh", status=None)
    shop.here_and_now = here_and_now
    return shop


def answer(shop, command):
    name, *rest = command.split()
    flags = ("--json", *rest) if name == "run" else (*rest, "--json")
    done = shop.run(name, *flags, status=None)
    assert done.stdout, f"{command}: {done.stderr}"
    return json.loads(done.stdout)


def losses(old, new, place):
    """The values in `old` that `new` lacks. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from losses(value, new[key], f"{place}.{key}") if key in new else [f"{place}.{key} is gone"]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for number, pair in enumerate(zip(old, new, strict=True)):
            yield from losses(*pair, f"{place}[{number}]")
    elif old != new and not _is_moment(old):
        yield f"{place} was {old!r}, and is {new!r}"


def _is_moment(value):
    """Notes keep the time at which they were made, while the files were moved to today."""
    return bool(re.match(r"1\d{9}(?:\.\d+)?$|\d{4}-\d\d-\d\dT", str(value)))


def test_what_the_release_stored_reads_the_same(shop, recorded):
    job = next((shop.root / ".git/agentpack-queue").iterdir())
    job.unlink()  # It was left after the answers were taken.
    values = json.loads(shop.here_and_now(json.dumps(recorded("answers")["values"])))
    found = (loss for command, old in values.items() for loss in losses(old, answer(shop, command), command))
    assert unannounced(found) == []


def test_the_released_json_keys_exist(shop, recorded):
    Sandbox.init(shop.root.parent / "origin.git", "--bare")
    gone = []
    for command, old in recorded("answers")["keys"].items():
        new = interface.keys(answer(shop, command))
        # A list that is empty today says nothing about the keys of its items.
        gone += [f"{command}: {key}" for key in old if key not in new and _list_is_filled(key, new)]
    assert unannounced(gone) == []


def _list_is_filled(key, found):
    inside = key.rpartition("[]")[0]
    return not inside or any(other.startswith(f"{inside}[]") for other in found)


def test_work_that_the_release_left_goes_on_through_its_hooks(shop):
    notes = {
        ref: shop.git("rev-parse", ref) for ref in shop.git("for-each-ref", "--format=%(refname)", "refs/notes").split()
    }
    assert [lesson["text"] for lesson in shop.json("show", "login")["lessons"]] == ["Logins expire."]
    assert "This one had to wait." in shop.git("log", "-p", "refs/notes/agentpack/lessons")

    edited = shop.read("shop/discount.py")
    shop.run("loop-rollback", "--iteration", "1")
    assert shop.git("status", "--porcelain") == "?? notes.txt"
    shop.run("loop-rollback", "--undo")
    assert shop.read("shop/discount.py") == edited
    shop.git("commit", "-qam", "Give the discount as a percentage")
    shown = shop.json("show")
    assert [loop["iterations"] for loop in shown["loops"]] == [2]
    assert [pack["task"] for pack in shown["packs"]] == ["make the discount a percentage"]

    shop.git("switch", "-q", "login")
    assert shop.read(".agentpack/task.md") == "check the login password\n"
    # Consent to publish was given, so no `--yes` is needed.
    Sandbox.init(shop.root.parent / "origin.git", "--bare")
    shop.run("sync")
    for ref, then in notes.items():
        shop.git("merge-base", "--is-ancestor", then, ref)
    assert unlisted_files(shop) == []


def unlisted_files(shop):
    """What the release or today's code has stored under a name that `places` does not know."""
    folders = {places.STATE, places.SHARED, places.LOOP}
    known = {value for name, value in vars(places).items() if name.isupper() and isinstance(value, str)} - folders
    patterns = [f"{name}*" if name.endswith("/") else name for name in known]
    ours = (*shop.root.glob(".agentpack/**/*"), *shop.root.glob(".git/agentpack*/**/*"))
    paths = (str(path.relative_to(shop.root)) for path in ours if path.is_file())
    names = (re.sub(r"^(?:\.agentpack|\.git/agentpack/loop|\.git)/", "", path) for path in paths)
    return [name for name in names if not any(fnmatch(name, pattern) for pattern in patterns)]


def test_what_the_release_installed_is_upgraded_and_comes_out_whole(shop):
    assert shop.hooks_work()
    setup.init(agents=("claude", "codex", "gemini", "opencode", "copilot", "cursor", "aider"), yes=True, cwd=shop.root)
    assert shop.read("CLAUDE.md").count("# Shop") == 1
    assert list(json.loads(shop.read(".mcp.json"))["mcpServers"]) == ["agentpack"]
    assert shop.read(".claude/settings.json").count("agentpack hook claude") == 6

    setup.uninstall(yes=True, cwd=shop.root)
    start = shop.git("rev-list", "--max-parents=0", "HEAD")
    changed = shop.git("diff", "--name-only", start).split()
    assert changed == ["README.md", "check.sh", "core/zq.py", "shop/discount.py", "shop/invoice.py"]
    hooks = {path.name: path.read_text() for path in (shop.root / ".git/hooks").iterdir()}
    assert hooks == {"post-merge": "#!/bin/sh\n: merged\n", "post-checkout": "#!/usr/bin/env python3\nprint(end='')\n"}
