"""The one download: the vocabulary, limited in time and size, and verified before it is stored."""

import os
import threading
import time
import urllib.request
from concurrent.futures import Future
from http.client import HTTPException
from pathlib import Path

from agentpack_git.errors import AgentpackError
from agentpack_git.text import one_line
from agentpack_git.tokens import vocabulary

_RETRY = "run `git agentpack init` again, or set AGENTPACK_VOCABULARY_URL to a mirror; until then tokens are estimated"
_CHOOSE_FOLDER = "set TIKTOKEN_CACHE_DIR to a folder you can write, then run `git agentpack init`"


def download(timeout: float) -> Path:
    if os.environ.get("AGENTPACK_OFFLINE", "").lower() not in ("", "0", "false", "no", "off"):
        raise AgentpackError(
            "AGENTPACK_OFFLINE forbids fetching the vocabulary",
            "unset it and run `git agentpack init`, or set TIKTOKEN_CACHE_DIR to a folder that holds o200k_base",
        )
    path = vocabulary.expected_path()
    if not path:
        raise AgentpackError("there is no home folder to keep the vocabulary in", _CHOOSE_FOLDER)
    try:
        content = _get_within(os.environ.get("AGENTPACK_VOCABULARY_URL") or vocabulary.URL, timeout)
    except TimeoutError:
        raise AgentpackError(f"the vocabulary did not arrive within {timeout:g} s", _RETRY) from None
    except (OSError, ValueError, HTTPException) as error:
        reason = one_line(str(getattr(error, "reason", error)))
        raise AgentpackError(f"cannot fetch the vocabulary: {reason}", _RETRY) from error
    if not vocabulary.is_genuine(content):
        raise AgentpackError("what was fetched is not the o200k_base vocabulary: its checksum differs", _RETRY)
    try:
        vocabulary.store(path, content)
    except OSError as error:
        raise AgentpackError(f"cannot write {path}: {error.strerror}", _CHOOSE_FOLDER) from error
    return path


def _get_within(url: str, timeout: float) -> bytes:
    """A socket's timeout covers neither name look-up nor dripping headers, so the request gets a thread to abandon."""
    outcome: Future[bytes] = Future()

    def run() -> None:
        try:
            outcome.set_result(_get(url, timeout))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result(timeout)


def _get(url: str, timeout: float) -> bytes:
    deadline = time.monotonic() + timeout
    content = bytearray()
    # A new opener, since the shared one keeps the proxy settings of its first use.
    with urllib.request.build_opener().open(url, timeout=timeout) as response:
        while chunk := response.read1(1 << 16):
            content += chunk
            if len(content) > vocabulary.SIZE_LIMIT:
                raise ValueError("the answer is too large")
            if time.monotonic() > deadline:
                raise TimeoutError
    return bytes(content)
