"""How commands talk: results on stdout, everything else on stderr, and tasks and consent on stdin."""

import io
import json
import os
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from agentpack_git import system
from agentpack_git.progress import Progress, silent
from agentpack_git.store.records.codec import dump
from agentpack_git.text import decode

_MOST_TASK_BYTES = 8 << 20
"""This is past the limit on a task's length in any encoding, so that an endless pipe is refused too."""

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
mode_option = click.option(
    "--mode",
    type=click.Choice(["lite", "balanced", "deep"], case_sensitive=False),
    help="A pack of 4,000, 8,000 or 24,000 tokens.",
)
output_option = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Write to this file instead of stdout.",
)


def use_utf8() -> None:
    """Source code is UTF-8 whatever the locale says, and a line ends as in Git's own output."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")


def closed_pipe() -> int:
    """The status for a reader that has gone, as after SIGPIPE."""
    # Python flushes stdout again as it exits.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 141


def emit(text: str, output: Path | None = None, *, page: bool = False) -> None:
    """Print a result, or write it to `output`. With `page`, a terminal gets Git's pager."""
    text = text if text.endswith("\n") or not text else text + "\n"
    if output is not None and str(output) != "-":
        output.write_bytes(text.encode(errors="replace"))
    elif not sys.stdout.isatty():
        sys.stdout.write(text)
    else:
        # A file's content must not drive the terminal.
        text = re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)
        if not (page and _page(text)):
            sys.stdout.write(text)
    sys.stdout.flush()


def output_limit(output: Path | None = None) -> int | None:
    """The most bytes that an agent would see whole. None where a person or a file gets the text."""
    from agentpack_git.agents.table import shell_bytes

    return None if sys.stdout.isatty() or output is not None else shell_bytes()


def bounded(text: str, whole: str, output: Path | None = None) -> str:
    """`text` within `output_limit`. An agent would cut it with less care. `whole` is the option that gives all."""
    limit, data = output_limit(output), text.encode(errors="replace")
    if limit is None or len(data) <= limit:
        return text
    start = data[: limit - 200].decode(errors="ignore")
    kept = start.rpartition("\n")[0] or start
    return f"{kept}\n[{len(text) - len(kept):,} more characters are cut to fit an agent; `{whole}` gives all]\n"


def emit_json(value: object, output: Path | None = None) -> None:
    emit(json.dumps(dump(value), indent=2), output)


def note(message: str) -> None:
    """A receipt, a warning or the like."""
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress_line(*, quiet: bool = False) -> Iterator[Progress]:
    """Show progress on one line of a terminal, once the work has lasted long enough to wonder about."""
    if quiet or not sys.stderr.isatty():
        yield silent
        return
    due, shown = time.monotonic() + 0.5, False

    def show(step: str, done: int, total: int) -> None:
        nonlocal due, shown
        if time.monotonic() >= due:
            due, shown = time.monotonic() + 0.1, True
            print(f"\r{step}: {done}/{total}\x1b[K", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _page(text: str) -> bool:
    import signal
    import subprocess

    from agentpack_git.git.repo import pager

    command = pager()
    if not command:
        return False
    # As Git does: a short text needs no key press. Ctrl-C belongs to the pager while it runs.
    previous = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        arguments, env = system.invocation(command, {"LESS": "FRX", **os.environ})
        done = subprocess.run(arguments, input=text.encode(errors="replace"), env=env)
    finally:
        signal.signal(signal.SIGINT, previous)
    return done.returncode not in (126, 127)


def can_ask() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty()


def agrees(question: str) -> bool:
    """No one can agree from a script; that is what `--yes` is for."""
    return can_ask() and click.confirm(question, err=True)


def read_task(words: Sequence[str], option: str | None = None) -> str | None:
    """The words, or `--task`; `-` reads standard input. None if neither was given."""
    if words and option is not None:
        raise click.UsageError("Give the task once: as an argument or with --task.", click.get_current_context())
    text = " ".join(words) if words else option
    if text == "-":
        text = decode(sys.stdin.buffer.read(_MOST_TASK_BYTES)) if sys.stdin else ""
    if text is not None and not text.strip():
        raise click.UsageError("The task is empty.", click.get_current_context())
    return text
