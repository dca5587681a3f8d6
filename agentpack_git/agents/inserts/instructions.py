"""The marked block in an instruction file. It is the same for every agent, since several may read one file."""

import re
from dataclasses import dataclass

from agentpack_git.agents.inserts import INSTRUCTIONS, Insert, UneditableError, paragraphs
from agentpack_git.agents.inserts.paragraphs import LINE_END, LINE_START

BEGIN, END = "<!-- git agentpack: begin -->", "<!-- git agentpack: end -->"

# It is ASCII, so that it is right in any encoding. No text suits the Markdown rules of every project, so the comments
# tell formatters and linters to pass over it.
_TEXT = """\
<!-- markdownlint-disable -->
<!-- prettier-ignore-start -->

## git agentpack

If installed, use its tools or commands before grep:

- `find NAME "TEXT"...`: definitions, code and uses
- `trace FROM [TO]`: call chains
- `pack "TASK"`: likely code, if you have no name
- `retrieve PATH:10-40 Class.method FOLDER`: that code, or a map
- `impact`: after edits, callers and tests
- `run -- COMMAND`: only a log's failures
- `why PATH::name`: before undoing odd code
- `remember "FACT" --about PATH`: a hidden trap

<!-- prettier-ignore-end -->
<!-- markdownlint-restore -->
"""
_MARK = re.compile(rf"{LINE_START}[ \t]*({BEGIN}|{END})[ \t]*{LINE_END}")


@dataclass(frozen=True)
class Instructions(Insert):
    role = INSTRUCTIONS
    front_matter: str = ""
    """What a file opens with if we are the ones to create it."""
    imports: str = ""
    """A file to import, because the agent no longer reads it by itself once this one exists."""
    read_bytes: int | None = None
    """How many bytes of the file the agent reads."""

    def is_in(self, text: str) -> bool:
        return bool(_blocks(text))

    def add(self, text: str) -> str:
        body = _TEXT.replace("## ", f"@{self.imports}\n\n## ", 1) if self.imports else _TEXT
        block = f"{BEGIN}\n{body}{END}"
        if blocks := _blocks(text):
            start, stop = blocks[0]
            # A formatter may have wrapped it, and another agent may need its import.
            if [word for word in text[start:stop].split() if word[0] != "@" or self.imports] == block.split():
                return text
            return text[:start] + block.replace("\n", paragraphs.newline(text)) + text[stop:]
        longer = paragraphs.append(text or self.front_matter, block)
        if self.read_bytes and len(longer.encode(errors="replace")) > self.read_bytes:
            return paragraphs.prepend(text, block)
        return longer

    def remove(self, text: str, original: str) -> str:
        if not self.is_in(text):
            return text
        text = without_block(text)
        return "" if self.front_matter and text.split() == self.front_matter.split() and not original else text


def without_block(text: str) -> str:
    while blocks := _blocks(text):
        text = paragraphs.cut(text, *blocks[-1])
    return text


def _blocks(text: str) -> list[tuple[int, int]]:
    marks = list(_MARK.finditer(text))
    if [mark[1] for mark in marks] != [BEGIN, END] * (len(marks) // 2):
        raise UneditableError(f"its `{BEGIN}` and `{END}` lines do not pair up")
    return [(begin.start(), end.end()) for begin, end in zip(marks[::2], marks[1::2], strict=True)]
