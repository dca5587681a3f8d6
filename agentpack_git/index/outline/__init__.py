"""What a file defines, and on which lines: definitions for code, headings for prose, windows for the rest.

An outline is syntax only: no macro is expanded and no import resolved. Importing this package loads no parser.
"""

from agentpack_git.index.outline.languages import PARSED, language_of, refine
from agentpack_git.index.outline.model import Definition, Outline
from agentpack_git.index.outline.prose import markdown, restructured_text
from agentpack_git.index.outline.windows import windows

__all__ = ["VERSION", "Definition", "Outline", "language_of", "outline"]

VERSION = 1
"""Raise it whenever the same file would get another outline: it keys the cache."""

MAX_CHARS = 2_000_000
"""Longer text gets windows. A syntax tree takes about 30 bytes for each byte of source."""

MAX_MEAN_LINE = 1000
"""Longer lines mean minified code, where line numbers locate nothing."""


def outline(path: str, text: str) -> Outline:
    """The outline of `text`, which has LF line ends. Never raises: what yields no definitions gets windows."""
    language = refine(path, language_of(path, text[:200].partition("\n")[0]), text)
    found = Outline(language, (), (), "")
    if len(text) <= min(MAX_CHARS, MAX_MEAN_LINE * (text.count("\n") + 10)):
        if language == "markdown":
            found = markdown(text)
        elif language == "rst":
            found = restructured_text(text)
        elif language in PARSED:
            from agentpack_git.index.outline.syntax import outline_code

            found = outline_code(language, text)
    return found if found.definitions else found._replace(definitions=windows(text))
