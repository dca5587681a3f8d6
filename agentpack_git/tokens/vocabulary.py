"""The vocabulary on disk: where it is kept, the table that is derived from it, and its one download."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from zlib import crc32

from agentpack_git.errors import AgentpackError
from agentpack_git.files import replace_file
from agentpack_git.text import one_line
from agentpack_git.tokens.exact import RankTable

URL = "https://openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken"
SHA256 = "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"
FILE_NAME = "fb374d419588a4632f3f557e76b4b70aebbca790"
"""The SHA-1 of the URL, which is tiktoken's name for the file."""
SIZE_LIMIT = 8 << 20
"""The most bytes that are read or downloaded. The real file has 3.6 MB."""

_TABLE_NAME = f"o200k_base-1-{sys.byteorder}.table"
_LABEL_BYTES = 256
"""The stored table begins with a label of this size: its checksum, and the stamp of the vocabulary that it is from."""
_RETRY = "run `git agentpack init` again, or set AGENTPACK_VOCABULARY_URL to a mirror; until then tokens are estimated"
_CHOOSE_FOLDER = "set TIKTOKEN_CACHE_DIR to a folder you can write, then run `git agentpack init`"


def cache_folder() -> Path | None:
    """The user's lasting cache. A relative path would land in some repository, so it is ignored."""
    for base in (os.environ.get("XDG_CACHE_HOME", ""), os.path.expanduser("~/.cache")):
        if os.path.isabs(base):
            return Path(base, "agentpack")
    return None


def expected_path() -> Path | None:
    folder = os.environ.get("TIKTOKEN_CACHE_DIR") or cache_folder()
    return Path(folder, FILE_NAME) if folder else None


def locate() -> tuple[Path, str] | None:
    """The file that should be the vocabulary, and a stamp that changes whenever the file does."""
    with suppress(OSError):
        if (path := expected_path()) and S_ISREG((status := path.stat()).st_mode) and status.st_size <= SIZE_LIMIT:
            return path, f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    return None


def load(path: Path, stamp: str) -> RankTable | None:
    """The ranks, or None if the file is damaged. It is read and hashed only when its stamp is new."""
    folder = cache_folder()
    table, verified = _read_table(folder / _TABLE_NAME) if folder else (None, "")
    if table and verified == stamp:
        return table
    try:
        content = path.read_bytes()
    except OSError:
        return None
    if not is_genuine(content):
        return None
    table = table or RankTable.from_vocabulary(content)
    if folder:
        # Without a writable cache each run derives the table, which is still quicker than loading tiktoken.
        with suppress(OSError):
            store(folder / _TABLE_NAME, _label(table.data, stamp) + table.data)
    return table


def is_genuine(content: bytes) -> bool:
    import hashlib

    return hashlib.sha256(content).hexdigest() == SHA256


def store(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, content)


def _label(data: bytes, stamp: str) -> bytes:
    return f"{SHA256} {crc32(data)} {stamp}".encode().ljust(_LABEL_BYTES)


def _read_table(path: Path) -> tuple[RankTable | None, str]:
    """The stored table if it is intact, and the stamp of the vocabulary that was last verified."""
    try:
        # Read rather than mapped: a mapped file that is cut short kills the process.
        with open(path, "rb", buffering=0) as file:
            label, data = file.read(_LABEL_BYTES), file.read()
        stamp = label.decode("ascii").rstrip().rpartition(" ")[2]
    except (OSError, ValueError):
        return None, ""
    return (RankTable(data), stamp) if label == _label(data, stamp) else (None, "")


def download(timeout: float) -> Path:
    """Fetch the vocabulary within `timeout` seconds, and store it only if its checksum is right."""
    from http.client import HTTPException

    if os.environ.get("AGENTPACK_OFFLINE", "").lower() not in ("", "0", "false", "no", "off"):
        raise AgentpackError(
            "AGENTPACK_OFFLINE forbids fetching the vocabulary",
            "unset it and run `git agentpack init`, or set TIKTOKEN_CACHE_DIR to a folder that holds o200k_base",
        )
    path = expected_path()
    if not path:
        raise AgentpackError("there is no home folder to keep the vocabulary in", _CHOOSE_FOLDER)
    try:
        content = _get_within(os.environ.get("AGENTPACK_VOCABULARY_URL") or URL, timeout)
    except TimeoutError:
        raise AgentpackError(f"the vocabulary did not arrive within {timeout:g} s", _RETRY) from None
    except (OSError, ValueError, HTTPException) as error:
        reason = one_line(str(getattr(error, "reason", error)))
        raise AgentpackError(f"cannot fetch the vocabulary: {reason}", _RETRY) from error
    if not is_genuine(content):
        raise AgentpackError("what was fetched is not the o200k_base vocabulary: its checksum differs", _RETRY)
    try:
        store(path, content)
    except OSError as error:
        raise AgentpackError(f"cannot write {path}: {error.strerror}", _CHOOSE_FOLDER) from error
    return path


def _get_within(url: str, timeout: float) -> bytes:
    """A socket's timeout covers neither name look-up nor dripping headers, so the request gets a thread to abandon."""
    import threading
    import urllib.request
    from concurrent.futures import Future

    outcome: Future[bytes] = Future()

    def get() -> None:
        try:
            # A new opener, since the shared one keeps the proxy settings of its first use.
            with urllib.request.build_opener().open(url, timeout=timeout) as response:
                outcome.set_result(response.read(SIZE_LIMIT + 1))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=get, daemon=True).start()
    if len(content := outcome.result(timeout)) > SIZE_LIMIT:
        raise ValueError("the answer is too large")
    return content
