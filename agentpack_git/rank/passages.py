"""A task's text, taken apart: the complaint counts for more than its examples, and those for more than its template."""

import re
from collections.abc import Collection
from typing import NamedTuple

from agentpack_git.index.corpus import Corpus

_LONGEST_TITLE = 300
_MOST_MESSAGES = 12
_MOST_TEMPLATES = 12

# Patterns that few tasks need are compiled when first used.

# What a report's template adds: its headings, and the reporter's versions, which match whatever file prints them.
_SETUP = r"""(?ix)[ \t]*+(?:
        [-*>"]*+[ ]?[\w./ ()-]{1,32}"?(?::[ ]*+|==|[ ]++)["\[(]?(?:v?\d+\.\d+.{0,100}|None|null|not[ ]installed)
      | (?:\#+[ ]|\*\*)?(?:describe[ ]the|(?:steps[ ]|how[ ])?to[ ]reproduce
          |(?:expected|actual|current)[ ](?:behav|res|out)
          |environment|additional[ ]context|your[ ]project|screenshots|what[ ](?:happened|did[ ]you|you[ ]exp)
          |anything[ ]else|installed[ ]versions|system[ ]information|minimal[ ]complete|problem[ ]description
          |is[ ]your[ ]feature|output[ ]of).{0,40}
      | -[ ]\[[ x]\].*
    ),?\s*"""
_HEADING = r"\s*(?:#+ |\*\*)(?:[A-Za-z][a-z']*[ /?:.!]*){1,5}(?:\*\*)?:?\s*"
_FENCE = r"\s*(?:```|~~~)(?!.*```)"
_FRAME = r"""\s*(?:at \S.*(?::\d+|\))|File ".*, line \d+|\S+:\d+: in \S|#\d+ +\S.*:\d+|from \S+:\d+:in )"""
_CODE_LINE = r"(?: {4}|\t)\s*[^\s*-]|\s*(?:>>> |\.\.\. |\$ |In \[|Out\[|</?\w+[ >])|.*[;{}]\s*$"
_ERROR = re.compile(r"(?i)(?:error|exception|warning|panic|fatal)\w*\]?(?::| -) +(\S.{10,300})")
# Short quotations are matched too, or the text between two of them would pass for one.
_QUOTED = re.compile(r"""["“]([^"”\n]{1,200})["”]|`([^`\n]{1,200})`|\*\*([^*\n]{1,200})\*\*|\B'([^'\n]{1,200})'\B""")
_SHORTEST_MESSAGE = 12
_SENTENCE = re.compile(r"[A-Za-z]+ [a-z]+ [a-z]+")
_LIKENESS = re.compile(
    r"(?i)[,;(]? *\b(?:(?<=[,;(] )like|(?<=\()like|just like|(?:the )?same (?:way )?as|similar(?:ly)? to|the way|as in"
    r"|analogous to|mirroring|modell?ed (?:on|after)|(?:like|as)(?= \S+ (?:already )?(?:has|have|does|do)\b)) "
    r"(?:[^,;.)]|\.(?=\w)|(?<=\()\))*\)?"
)
_RIDER = (
    r"(?i)(?:[.;,] +(?:(?:and|also|then|please) )*|(?: and(?: also)?| then) )"
    r"(?:(?:add|write|update|include|extend|with|plus)(?: an?| the| some)?(?: unit| regression)? "
    r"(?:tests?|docs|documentation)(?: and (?:the )?(?:tests|docs))?(?: for (?:it|this|that|them|both))?(?: too)?"
    r"(?=\s*(?:[.;,]|$)))"
)
_WITH_TESTS = r"(?i)(\b(?:add|implement|introduce|support) .+?),? (?:and|with) (?:its |their |unit )?tests\.?$"


class Passages(NamedTuple):
    title: str
    """The first line, without what it gives as a model ("like Z has") or asks for besides ("Add tests.")."""
    prose: str
    example: str
    """Code and output that the task quotes, and the title's model."""
    trace: str
    """The frames of stack traces."""
    messages: tuple[str, ...]
    """What a program seems to have printed."""
    quoted: tuple[str, ...]
    """Those of the messages that follow a word such as "error", or stand in quotes."""


def split(text: str, template: Collection[str] = ()) -> Passages:
    """`template` holds lines that every report of the project has."""
    line, _, body = text.partition("\n")
    first, prose = line[:_LONGEST_TITLE], [line[_LONGEST_TITLE:]]
    request = _without_riders(first)
    title = _LIKENESS.sub("", request).strip() or first
    example = [match[0] for match in _LIKENESS.finditer(request)]
    trace, printed = [], []
    fenced = False
    for line in body.split("\n") if body else ():
        if re.match(_FENCE, line):
            fenced = not fenced
        elif re.match(_FRAME, line):
            trace.append(line)
        elif line.strip() in template or re.fullmatch(_SETUP, line) or (not fenced and re.fullmatch(_HEADING, line)):
            continue
        elif fenced or re.match(_CODE_LINE, line):
            example.append(line)
            if not re.search(r"[=;#]|//|\"\"\"", line):
                printed.append(line)
        else:
            prose.append(line)
            if line.startswith(">"):
                printed.append(line[1:])
    complaint = "\n".join(prose)
    in_quotes = ("".join(groups) for groups in _QUOTED.findall(f"{first}\n{complaint}"))
    quoted = _sentences([*_ERROR.findall(text), *(one for one in in_quotes if len(one) >= _SHORTEST_MESSAGE)])
    return Passages(title, complaint, "\n".join(example), "\n".join(trace), _sentences([*quoted, *printed]), quoted)


def _without_riders(title: str) -> str:
    """Without the tests or the docs that it asks for besides."""
    if not any(word in title.lower() for word in ("test", "doc")):
        return title
    return re.sub(_WITH_TESTS, r"\1", re.sub(_RIDER, "", title))


def _sentences(lines: list[str]) -> tuple[str, ...]:
    found = (line.strip()[:300] for line in lines)
    return tuple(dict.fromkeys(filter(_SENTENCE.search, found)))[:_MOST_MESSAGES]


def template_lines(corpus: Corpus) -> frozenset[str]:
    """The lines of the project's issue templates."""
    paths = [path for path in corpus.blobs if path.startswith(".git") and "issue_template" in path.lower()]
    texts = (corpus.text(path) or "" for path in paths[:_MOST_TEMPLATES])
    return frozenset(line.strip() for text in texts for line in text.split("\n"))
