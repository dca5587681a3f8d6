"""Token counts: exact when the o200k_base vocabulary is on disk, else an estimate that errs high."""

import os
from pathlib import Path
from typing import Protocol

from agentpack_git.errors import AgentpackError


class TokenCounter(Protocol):
    name: str
    exact: bool

    def count(self, text: str) -> int: ...


class _Estimate:
    name = "estimate"
    exact = False

    def count(self, text: str) -> int:
        return (len(text.encode("utf-8", "replace")) + 2) // 3


class _Exact:
    name = "o200k_base"
    exact = True

    def count(self, text: str) -> int:
        import tiktoken

        return len(tiktoken.get_encoding("o200k_base").encode_ordinary(text))


def vocabulary_path() -> Path | None:
    folder = os.environ.get("TIKTOKEN_CACHE_DIR")
    path = Path(folder or "", "fb374d419588a4632f3f557e76b4b70aebbca790")
    return path if folder and path.is_file() else None


def counter() -> TokenCounter:
    return _Exact() if vocabulary_path() else _Estimate()


def fetch_vocabulary(timeout: float = 30) -> Path:
    raise AgentpackError("the vocabulary cannot be fetched", "set TIKTOKEN_CACHE_DIR")
