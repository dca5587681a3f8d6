"""What a file defines, and on which lines: definitions for code, headings for prose, windows for the rest.

An outline is syntax only: no macro is expanded and no import resolved. Importing this package loads no parser.
"""

import os
from functools import lru_cache

from agentpack_git.code.outline.languages import COMPONENTS, PARSED, language_of, refine, scripts_of
from agentpack_git.code.outline.model import Definition, Outline
from agentpack_git.code.outline.prose import markdown, restructured_text, windows

__all__ = ["RECENT", "VERSION", "Definition", "Outline", "is_worth_parsing", "language_of", "outline"]

VERSION = 8
"""Raise it whenever the same file would get another outline: it keys the cache."""

MAX_CHARS = 1_000_000
"""Longer text only gets windows. It is data or generated, and its syntax tree could take hundreds of megabytes."""

MAX_MEAN_LINE = 1000
"""Characters. A longer average line means minified code, where line numbers locate nothing."""

RECENT = 24
"""How many outlines stay in memory. A pack and an impact both ask for those of the changed files, again and again."""


@lru_cache(maxsize=RECENT)
def outline(path: str, text: str) -> Outline:
    """The outline of `text`, which has LF line ends. Never raises: what yields no definitions gets windows."""
    language = refine(path, language_of(path, text[:200].partition("\n")[0]), text)
    found = Outline(language, (), (), "")
    if is_worth_parsing(text):
        try:
            found = _structure(language, text) or found
        except Exception:
            # One odd file must not fail a whole index.
            if os.environ.get("AGENTPACK_DEBUG"):
                raise
    return found if found.definitions else found._replace(definitions=windows(text))


def is_worth_parsing(text: str) -> bool:
    return len(text) <= min(MAX_CHARS, MAX_MEAN_LINE * (text.count("\n") + 10))


def _structure(language: str, text: str) -> Outline | None:
    if language == "markdown":
        return markdown(text)
    if language == "rst":
        return restructured_text(text)
    if language == "sql":
        from agentpack_git.code.outline.sql import outline_sql

        return outline_sql(text)
    grammar = language
    if language in COMPONENTS:
        grammar, text = scripts_of(language, text)
    if grammar in PARSED:
        from agentpack_git.code.outline.syntax import outline_code

        return outline_code(grammar, text)._replace(language=language)
    return None
