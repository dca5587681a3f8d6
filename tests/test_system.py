"""What differs on Windows, as far as another system can imitate it. `.ci/windows` runs a Windows Python."""

import io
import json
import os
import signal
import sys
import time

import pytest

from agentpack_git import process, system
from agentpack_git.agent_hooks.events import HookEvent
from agentpack_git.errors import AgentpackError
from agentpack_git.git import trees
from agentpack_git.git.repo import discover
from agentpack_git.shell import tools

import calls

_WITHOUT_POSIX = """
import signal, subprocess, sys, warnings
warnings.filterwarnings("ignore", "only soft file lock")
sys.modules["fcntl"] = None
vars(signal).pop("SIGALRM", None)
"""


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(system, "IS_WINDOWS", True)


def test_commands_and_both_kinds_of_hook_work_without_fcntl_and_alarms(repo, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(_WITHOUT_POSIX)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    repo.commit("Start", {"cart.py": "def total(items):\n    return sum(items)\n"})
    repo.run("init", "--yes")
    event = {"session_id": "s", "cwd": str(repo.root), "prompt": "fix the total of items in cart.py"}
    assert "cart.py" in repo.run("prompt-hook", stdin=json.dumps(event)).stdout
    assert "def total" in repo.run("pack", "round the total of items").stdout
    monkeypatch.setenv("AGENTPACK_HOOKS", "wait")
    repo.commit("Round the total", {"cart.py": "def total(items):\n    return round(sum(items))\n"})
    assert "cart.py" in repo.run("show").stdout
    assert not repo.hook_failures()


@pytest.mark.parametrize("has_flock", [True, False])
def test_a_lock_has_one_holder_and_makes_no_folder(tmp_path, monkeypatch, has_flock):
    if not has_flock:
        pytest.importorskip("filelock")  # It must find what the system has before that is hidden.
        monkeypatch.setitem(sys.modules, "fcntl", None)
    (tmp_path / "folder").mkdir()
    for path, create in ((tmp_path / "file", True), (tmp_path / "folder", False)):
        with system.locked(path, create=create) as first, system.locked(path, 0.02, create=create) as second:
            assert (first, second) == (True, False)
        with system.locked(path, 0, create=create) as later:
            assert later
    with pytest.raises(FileNotFoundError), system.locked(tmp_path / "removed/file"):
        pass


def test_time_runs_out_without_an_alarm(monkeypatch):
    def give_up(*_):
        raise TimeoutError

    monkeypatch.delattr(signal, "SIGALRM", raising=False)
    before = signal.getsignal(signal.SIGABRT)
    try:
        with pytest.raises(TimeoutError), system.time_limit(0, give_up):
            while True:
                time.sleep(0.01)
    finally:
        signal.signal(signal.SIGABRT, before or signal.SIG_DFL)


@pytest.mark.parametrize(
    ("spelled", "path"),
    [("/c/Users/kim", "C:/Users/kim"), ("/d", "D:/"), ("C:\\a/b", "C:/a/b"), ("src\\a.py", "src/a.py"), ("/cd", "/cd")],
)
def test_a_path_may_be_spelled_as_any_shell_on_windows_does(windows, spelled, path):
    assert system.joined(spelled) == path


def test_a_file_is_changed_when_it_is_written_though_its_ctime_stays(windows, tmp_path):
    (tmp_path / "file").touch()
    os.utime(tmp_path / "file", ns=(0, later := 4 * 10**18))
    assert system.changed_at(os.stat(tmp_path / "file")) == later


def test_output_comes_whole_through_a_socket_and_a_line_through_a_variable(windows):
    output, errors, data = io.BytesIO(), io.BytesIO(), os.urandom(1 << 20)
    line = "cat\nprintf %s 'a\\\\b \"c\"  *' >&2; exit 3"
    assert process.run(line, stdin=data, stdout=output.write, stderr=errors.write).status == 3
    assert (output.getvalue() == data, errors.getvalue()) == (True, b'a\\\\b "c"  *')


def test_a_batch_file_is_found_and_its_arguments_start_no_command(windows, tmp_path):
    (tmp_path / "npm.cmd").touch()
    line, _ = system.invocation(["npm", "test", "a|b", 'say "x" & y', "%PATH%", "a b\\", ""], {"PATH": str(tmp_path)})
    assert line.partition("npm.cmd")[2].lstrip('"') == (
        ' test "a|b" "say ""x"" & y" "%%cd:~,%PATH%%cd:~,%" "a b\\\\" ""'
    )


def test_a_program_in_the_current_folder_is_not_taken_for_git(windows, home, tmp_path, monkeypatch):
    (home / "git.exe").touch()
    (tmp_path / "git.exe").touch()
    monkeypatch.setenv("PATH", f".;;{tmp_path}")
    assert system.program("git") == str(tmp_path / "git.exe")


def test_more_paths_than_a_command_line_holds(repo):
    commit = repo.commit("Start", {"first.py": "", "last.py": ""})
    paths = ["first.py", *(f"{'folder/' * 10}{number}.py" for number in range(1000)), "last.py"]
    assert all(len(" ".join(batch)) < 30_000 for batch in system.batches(paths))
    assert trees.blobs_at(discover(repo.root), commit, paths).keys() == {"first.py", "last.py"}


def test_the_loop_refuses_before_it_changes_anything(repo, windows):
    repo.commit("Start")
    with pytest.raises(AgentpackError, match="does not run on Windows"):
        calls.run_loop("add a file", runner="touch file", cwd=repo.root)
    assert sorted(os.listdir(repo.root)) == [".git"]


@pytest.mark.parametrize(
    ("line", "is_check", "only_looks"),
    [
        (r".venv\Scripts\python.exe -m pytest tests\test_a.py", True, False),
        (r'$env:CI = "1"; & "C:\Program Files\nodejs\npm.cmd" test', True, False),
        (r"Set-Location app; .\gradlew.bat test 2>$null", True, False),
        ("py -m pytest | Select-Object -Last 5", False, False),
        (r"Get-Content src\a.py | select-string total", False, True),
        (r"Remove-Item src\a.py", False, False),
    ],
)
def test_lines_of_powershell_are_understood(line, is_check, only_looks):
    event = HookEvent("claude", {"tool_name": "PowerShell", "tool_input": {"command": line}})
    assert (tools.is_check(event.command), tools.only_looks(event.command)) == (is_check, only_looks)
