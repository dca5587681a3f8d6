"""Every test gets a sealed home, Git config and cache, and no network."""

import compileall
import os
import signal
import sysconfig
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import agentpack_git
from agentpack_git import system

from sandbox import Sandbox

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_VOCABULARY = os.environ.get("TIKTOKEN_CACHE_DIR")
_GITCONFIG = """
[user]
    name = Test
    email = test@example.com
[init]
    defaultBranch = main
[protocol "file"]
    allow = always
[gc]
    auto = 0
[maintenance]
    auto = false
"""


# The real agents are driven through a pseudo-terminal, whose modules cannot be imported on Windows.
collect_ignore = ["real_agents"] if system.IS_WINDOWS else []
_POSIX_CALLS = {
    "geteuid": "Windows has no permission bits to take away",
    "mkfifo": "Windows has no named pipes among its files",
    "openpty": "Windows has no pseudo-terminals",
}
"""A test that comes to one of these functions of `os` is skipped on Windows, for this reason."""


def pytest_configure(config):
    config.addinivalue_line("markers", "posix(reason): skip on Windows, for this reason")
    # Under PYTHONDONTWRITEBYTECODE, each of a thousand runs of the command would compile the package again.
    compileall.compile_dir(Path(agentpack_git.__file__).parent, quiet=2)
    # A suite that was started in the background or under nohup would pass on ignored signals to what it interrupts.
    for number in system.ending_signals():
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)


@pytest.fixture(autouse=system.IS_WINDOWS)
def skips_on_windows(request, monkeypatch):
    if marker := request.node.get_closest_marker("posix"):
        pytest.skip(*marker.args)
    for name, reason in _POSIX_CALLS.items():
        monkeypatch.setattr(os, name, lambda *_, reason=reason: pytest.skip(reason), raising=False)
    monkeypatch.setattr(time, "tzset", lambda: pytest.skip("Windows cannot change its time zone"), raising=False)

    def symlink(target, link, *_, **__):
        if not str(link).endswith("current"):  # pytest links to its newest temporary folder, and can do without.
            pytest.skip("a symbolic link needs a privilege on Windows")

    monkeypatch.setattr(os, "symlink", symlink)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """The loop refuses to run on Windows, so a test that is stopped by that refusal counts as skipped."""
    report = yield
    if system.IS_WINDOWS and report.failed and "the loop does not run on Windows" in str(call.excinfo.value):
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, "the loop does not run on Windows")
    return report


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text(_GITCONFIG)
    for name in list(os.environ):
        if name.startswith(
            ("CLAUDE", "CODEX_", "COPILOT_", "GEMINI_", "GIT_", "AGENTPACK_", "XDG_", "TIKTOKEN_", "DATA_GYM_")
        ) or name in ("PAGER", "NO_COLOR"):
            monkeypatch.delenv(name)
    sealed = {
        **dict.fromkeys(("HOME", "USERPROFILE"), home),
        **dict.fromkeys(("TMPDIR", "TMP", "TEMP"), tmp_path_factory.mktemp("tmp")),
        "PATH": f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}",
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": tmp_path_factory.getbasetemp(),
        "GIT_EDITOR": "true",
        "GIT_TERMINAL_PROMPT": "0",
        "AGENTPACK_OFFLINE": "1",
        "AGENTPACK_DEBUG": "1",
    }
    for name, value in sealed.items():
        monkeypatch.setenv(name, str(value))
    # A call that forgets its repository must not find this project's.
    monkeypatch.chdir(home)
    return home


@pytest.fixture
def repo(tmp_path):
    """An empty repository on `main`."""
    return Sandbox.init(tmp_path / "repo")


@pytest.fixture
def vocabulary(monkeypatch):
    """Count exactly. The project does not ship o200k_base, so this needs TIKTOKEN_CACHE_DIR."""
    if not _VOCABULARY:
        pytest.skip("TIKTOKEN_CACHE_DIR is not set")
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", _VOCABULARY)
