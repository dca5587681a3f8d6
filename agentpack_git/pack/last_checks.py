"""What a pack says about the commands that ran in this work tree: the latest failure and the last check to pass."""

import os
import re
import shlex
import time
from collections.abc import Iterable
from dataclasses import replace

from agentpack_git.git.repo import Repo
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.ignore import IGNORED, Hidden
from agentpack_git.redact import MASK
from agentpack_git.store import check_log
from agentpack_git.store.records.check import CheckRecord
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State

WITHHELD = "[left out: it names a file that .agentignore hides]"

_OTHER_TASK_SECONDS = 1800
"""Another task's failure counts only for this long. After that it is probably about other code."""
_LONGEST_COMMAND = 240
"""The most characters of a command that a pack repeats."""
_PATH = re.compile(r"[\w.@+~/-]*\w")


def latest_failure(corpus: Corpus, task: TaskRecord | None) -> CheckRecord | None:
    """The failure that a pack for `task` should quote, if there is one."""
    repo = corpus.repo
    failure = None if corpus.past else check_log.latest_failure(State(repo.root), corpus.branch)
    if failure is None or names_hidden_file(repo, corpus.hidden, failure.command, failure.folder):
        return None
    if failure.task and task and failure.task != task.id and time.time() - failure.time > _OTHER_TASK_SECONDS:
        return None
    # Whoever ran the command saw its output. A pack goes to other readers, and a trace quotes the lines that it names.
    if names_hidden_file(repo, corpus.hidden, failure.summary, failure.folder, (path for path, _ in failure.frames)):
        return replace(failure, summary=WITHHELD)
    return failure


def last_passed(corpus: Corpus) -> str:
    """The command of the last check to pass, which spares an agent the search for how tests are run. May be ""."""
    check = None if corpus.past else check_log.latest_pass(State(corpus.repo.root))
    if check is None or names_hidden_file(corpus.repo, corpus.hidden, check.command, check.folder):
        return ""
    line = shell_line(check)
    can_be_run = len(line) <= _LONGEST_COMMAND and line.isprintable() and MASK not in line
    return line if can_be_run else ""


def shell_line(check: CheckRecord) -> str:
    """The check as a shell would run it from the root of the work tree."""
    if check.folder in ("", "."):
        return check.command
    folder = f"./{check.folder}" if check.folder.startswith("-") else check.folder
    return f"cd {shlex.quote(folder)} && {check.command}"


def names_hidden_file(repo: Repo, hidden: Hidden, text: str, folder: str = "", frames: Iterable[str] = ()) -> bool:
    """Whether a command, or its output, names a file that `.agentignore` hides. `folder` is where it ran."""
    words = {*_PATH.findall(text), *frames}
    places = {os.path.join(repo.root, start, word) for word in words for start in (folder, "")}
    return IGNORED in map(hidden.reason, filter(os.path.isfile, places))
