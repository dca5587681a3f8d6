"""A task's text, read for what it asks: weighted terms, names from the code, quoted phrases and intent."""

import math
import re
from collections import Counter
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from agentpack_git import task_wording
from agentpack_git.index import kinds
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.terms import compound, terms
from agentpack_git.rank.small_talk import FILLER_WORDS
from agentpack_git.text import both_ends

READ_CHARACTERS = 40_000
"""Of a longer task the ranking reads both ends: the request is at the start, a stack trace's cause at the end."""

_LONGEST_TITLE = 300
"""The characters of the first line that count as the title. The rest of that line is prose."""
_SHORTEST_MESSAGE = 12
"""A quotation with fewer characters than this is too common to be looked for in the code."""
_MOST_TERMS, _MOST_NAMES, _MOST_PHRASES, _MOST_RUNS, _MOST_MESSAGES, _MOST_TEMPLATES = 300, 120, 120, 40, 12, 12
"""How many of each are kept, so that a very long task takes no longer to rank than an ordinary report."""
_TITLE_WEIGHT, _EXAMPLE_WEIGHT, _TRACE_WEIGHT = 3.0, 0.6, 0.25
"""What a term counts for in each part of a task, where one in the prose counts for 1."""

# The patterns that few tasks need stay strings, and so are compiled only when they are first used.
# A report's template adds headings and the reporter's versions, which would match whatever file prints them.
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
_SENTENCE = re.compile(r"[A-Za-z]+ [a-z]+ [a-z]+")
# A model to follow, as in "add a realm to X, like Y has". The task is about X, and Y is only an example.
_MODEL_TO_FOLLOW = re.compile(
    r"(?i)[,;(]? *\b(?:(?<=[,;(] )like|(?<=\()like|just like|(?:the )?same (?:way )?as|similar(?:ly)? to|the way|as in"
    r"|analogous to|mirroring|modell?ed (?:on|after)|(?:like|as)(?= \S+ (?:already )?(?:has|have|does|do)\b)) "
    r"(?:[^,;.)]|\.(?=\w)|(?<=\()\))*\)?"
)
# A rider is a closing request, such as ". Add tests." or "and update the docs".
_RIDER = (
    r"(?i)(?:[.;,] +(?:(?:and|also|then|please) )*|(?: and(?: also)?| then) )"
    r"(?:(?:add|write|update|include|extend|with|plus)(?: an?| the| some)?(?: unit| regression)? "
    r"(?:tests?|docs|documentation)(?: and (?:the )?(?:tests|docs))?(?: for (?:it|this|that|them|both))?(?: too)?"
    r"(?=\s*(?:[.;,]|$)))"
)
_WITH_TESTS = r"(?i)(\b(?:add|implement|introduce|support) .+?),? (?:and|with) (?:its |their |unit )?tests\.?$"

FILLER = frozenset(terms(FILLER_WORDS))
_INTENT_WORDS = {
    "tests": "test tests testing spec flaky coverage e2e unittest xfail fixture benchmark",
    "docs": "doc docs documentation readme guide tutorial manual changelog faq typo spelling wording contributing",
    "settings": """ci workflow workflows bump dependency dependencies deps upgrade pin release packaging docker
        dockerfile makefile build gradle maven tox pyproject yaml yml toml settings config lint""",
    "fix": "fix fixes bug crash error fail fails wrong incorrect broken regression prevent avoid handle",
    "feature": "feat feature add support allow implement new introduce enable",
    "tidy": "refactor cleanup clean simplify rename remove unused style perf chore typing comment comments docstring",
}
INTENTS = {intent: frozenset(terms(words)) for intent, words in _INTENT_WORDS.items()}
INTENT_TERMS = frozenset().union(*INTENTS.values())
"""The terms that say what sort of work a task is, and not what it is about."""
# Titles that ask for a kind of file outright. The models cannot learn these, as commit subjects seldom have them.
_ABOUT = {
    kinds.CHANGELOG: r"^(?:add|update|write|fix)(?: an?| the)? (?:change ?log|release notes?)\b",
    kinds.DOCS: r"^document (?:how|the|that|what|why|when)\b"
    r"|\b(?:in|to|update|improve) the (?:docs|documentation|faq|quick ?start|(?:\w+ )?(?:guide|tutorial))\b",
    kinds.SETTINGS: r"^(?:the )?ci \w|\b(?:in|the) ci (?:workflow|job|pipeline|config)",
}
# The scope that a title opens with: `fix(scope):`, `[scope]` or `scope:`.
_PREFIX = re.compile(r"(?:([A-Za-z]{2,12})\(([^()\n]{1,40})\)!?:|\[([^\]\n]{1,40})\]|([\w./-]{2,40}):(?= ))")
_NAME = re.compile(r"(?<!\w)[A-Za-z_]\w{0,79}+(?:(?:\.|::|#)[A-Za-z_]\w{0,79}+){0,9}")
_CODE_SHAPE = re.compile(r"[_.:#]|[a-z0-9][A-Z]|[A-Z]{2}[a-z]")
# What is set off as code: by backticks, or by the signs around it, as in `{@debug}`, `<slot>` and `--name`.
_MARKED = re.compile(r"`[^`\n]{1,80}`|(?:[{<@#$]|\B--?|\B\.)[A-Za-z][\w:-]{1,60}|\b\w{2,60}(?=\()")


class TaskParts(NamedTuple):
    """A task's text, taken apart: the complaint counts for more than its examples, and its template for nothing."""

    title: str
    """The first line, without what it gives as a model ("like Z has") or asks for besides ("Add tests.")."""
    prose: str
    example: str
    """Code and output that the task quotes, and the model to follow that was taken out of the title."""
    trace: str
    """The frames of stack traces."""
    messages: tuple[str, ...]
    """What a program seems to have printed."""
    quoted: tuple[str, ...]
    """Those of the messages that follow a word such as "error", or stand in quotes."""


def take_apart(text: str, template: Collection[str] = ()) -> TaskParts:
    line, _, body = text.partition("\n")
    first, prose = line[:_LONGEST_TITLE], [line[_LONGEST_TITLE:]]
    request = _without_riders(first)
    title = _MODEL_TO_FOLLOW.sub("", request).strip() or first
    example = [match[0] for match in _MODEL_TO_FOLLOW.finditer(request)]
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
    return TaskParts(title, complaint, "\n".join(example), "\n".join(trace), _sentences([*quoted, *printed]), quoted)


def _without_riders(title: str) -> str:
    """The title without a closing request for tests or docs, which would put those files before the code."""
    if not any(word in title.lower() for word in ("test", "doc")):
        return title
    return re.sub(_WITH_TESTS, r"\1", re.sub(_RIDER, "", title))


def _sentences(lines: list[str]) -> tuple[str, ...]:
    found = (line.strip()[:300] for line in lines)
    return tuple(dict.fromkeys(filter(_SENTENCE.search, found)))[:_MOST_MESSAGES]


def template_lines(corpus: Corpus) -> frozenset[str]:
    """The lines of the project's issue templates. Every report has them, so they say nothing about this one."""
    paths = [path for path in corpus.blobs if path.startswith(".git") and "issue_template" in path.lower()]
    texts = (corpus.text(path) or "" for path in paths[:_MOST_TEMPLATES])
    return frozenset(line.strip() for text in texts for line in text.split("\n"))


class Query(NamedTuple):
    text: str
    title: str
    said: str
    """The complaint: the title and the prose, without examples and traces."""
    weights: dict[str, float]
    """Every search term, with what it counts for."""
    title_terms: frozenset[str]
    complaint: dict[str, float]
    """The same for the terms of `said` alone."""
    marked: frozenset[str]
    """The terms of the complaint that are written as code."""
    written: dict[str, float]
    """The complaint's names that are written as code, letter for letter; those of the title weigh 1."""
    runs: dict[str, float]
    """Words that stand together, in lower case with nothing between them: `popck` for `PopCk` or "pop ck"."""
    messages: tuple[str, ...]
    quoted: tuple[str, ...]
    """These two are the fields of `TaskParts` with the same names."""
    scope: frozenset[str]
    """The terms of a leading `fix(scope):`, `[scope]` or `scope:`."""
    names: dict[str, float]
    """Compound terms that may name a definition, each with how sure that is."""
    title_names: frozenset[str]
    identifiers: frozenset[str]
    """The compound terms of words that only code would write, such as `closeBundle`."""
    members: frozenset[tuple[str, str]]
    """The pairs in `Class.method`, as compound terms."""
    dotted: tuple[str, ...]
    """The names with `.`, `::` or `#` in them, which may be modules."""
    phrases: tuple[str, ...]
    """Runs of words that the code may hold letter for letter, such as a message."""
    intents: frozenset[str]
    about: str
    """The kind of file that the title says in so many words is to be edited, or ""."""
    is_question: bool
    report: float
    """0 for a bare line, rising to 1 for a whole bug report."""
    spelling: dict[str, str]
    """How the task wrote each term, for giving reasons."""


def parse(task: str, template: Collection[str] = ()) -> Query:
    """`template` holds the lines to ignore, as `template_lines` gives them."""
    task = both_ends(task, READ_CHARACTERS)
    # Issue templates leave their instructions in comments.
    text = re.sub(r"(?s)<!--.{0,2000}?-->", " ", task).strip() or task.strip()
    parts = take_apart(re.sub(r"https?://[^/\s]*", " ", text), template)
    title, body = parts.title, "\n".join((parts.prose, parts.example, parts.trace))
    whole, said = f"{title}\n{body}", f"{title}\n{parts.prose}"
    prefix = _PREFIX.match(title)
    title_terms, joined = set(terms(title)), _joined_words(title)

    complaint, weights = _term_weights(parts, title_terms, joined)

    in_title = _names(title)
    names = dict(sorted(_names(body).items(), key=lambda item: -item[1])[:_MOST_NAMES])
    for name, sure in (dict.fromkeys(joined, 0.5) | in_title).items():
        names[name] = names.get(name, 0.0) + 2 * sure
    dotted = tuple(dict.fromkeys(word for word in _NAME.findall(whole) if re.search("[.:#]", word)))[:_MOST_NAMES]
    pairs = (pair for word in dotted for pair in pairwise(map(compound, name_parts(word))))

    written = dict.fromkeys(_code_words(title), 1.0)
    for word in _code_words(parts.prose)[:_MOST_NAMES]:
        written.setdefault(word, 0.5)
    marked = terms(" ".join((*written, *_MARKED.findall(said))))
    words = {word: terms(word) for word in re.findall(r"\w+", whole)}
    return Query(
        text=text,
        title=title,
        said=said,
        weights=weights,
        title_terms=frozenset(title_terms - FILLER),
        complaint=complaint,
        marked=frozenset(marked) - FILLER,
        written=written,
        runs=_runs(joined, written),
        messages=parts.messages,
        quoted=parts.quoted,
        scope=frozenset(terms(prefix[2] or prefix[3] or prefix[4] or "") if prefix else ()) - FILLER,
        names=_without_filler(names),
        title_names=frozenset((*in_title, *joined)) - FILLER,
        identifiers=frozenset(found[-1] for found in words.values() if len(found) > 1),
        members=frozenset(pairs),
        dotted=dotted,
        phrases=_phrases(f"{said}\n{parts.example}"),
        intents=_intents(title, title_terms, prefix),
        about=next((kind for kind, pattern in _ABOUT.items() if re.search(pattern, title, re.IGNORECASE)), ""),
        is_question=task_wording.is_question(text),
        report=min(len(body.strip()) / 400, 1.0),
        spelling=_spelling(whole, words, joined),
    )


def name_parts(name: str) -> list[str]:
    """`Cart.total`, `Cart::total` and `Cart#total` each give `Cart` and `total`."""
    return re.split(r"[.:#]+", name)


def _term_weights(
    parts: TaskParts, title_terms: set[str], joined: Collection[str]
) -> tuple[dict[str, float], dict[str, float]]:
    """The weights of the complaint's terms, and those of the whole task's."""
    complaint = _weights(parts.prose)
    for term in title_terms:
        complaint[term] = complaint.get(term, 0.0) + _TITLE_WEIGHT
    for term in joined:
        complaint.setdefault(term, _TITLE_WEIGHT / 2)
    weights = dict(complaint)
    for passage, share in ((parts.example, _EXAMPLE_WEIGHT), (parts.trace, _TRACE_WEIGHT)):
        for term, weight in _weights(passage).items():
            weights[term] = weights.get(term, 0.0) + weight * share
    for term in terms(" ".join(parts.messages)):
        weights[term] = max(weights.get(term, 0.0), 1.0)
    return _without_filler(complaint), _without_filler(weights)


def _without_filler(weights: dict[str, float]) -> dict[str, float]:
    return {term: weight for term, weight in weights.items() if term not in FILLER}


def _weights(passage: str) -> dict[str, float]:
    return {term: min(1 + math.log(times), 3.0) for term, times in Counter(terms(passage)).most_common(_MOST_TERMS)}


def _spelling(text: str, words: dict[str, list[str]], joined: dict[str, str]) -> dict[str, str]:
    spelling = dict(joined)
    for word in reversed(words):
        spelling |= dict.fromkeys(words[word][-1:], word)
    for part in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text):
        spelling.setdefault(compound(part), part)
    return spelling


def _code_words(text: str) -> list[str]:
    """The names that are shaped or set off as code, in order."""
    found = [match[0] for match in _NAME.finditer(text) if _is_code(match) and len(match[0]) > 3]
    return list(dict.fromkeys(found))


def _is_code(name: re.Match[str]) -> bool:
    before, after = name.string[name.start() - 1 : name.start()], name.string[name.end() : name.end() + 1]
    return before == "`" or after in ("(", "`") or bool(_CODE_SHAPE.search(name[0]))


def _runs(joined: dict[str, str], written: dict[str, float]) -> dict[str, float]:
    runs = {
        "".join(words.lower().split()): 0.5 for words in joined.values() if compound(words.split()[0]) not in FILLER
    }
    for word, weight in written.items():
        for name in name_parts(word):
            if len(terms(name)) > 1:
                runs.setdefault(name.lower().replace("_", ""), weight)
    return dict(sorted(runs.items(), key=lambda run: -run[1])[:_MOST_RUNS])


def _intents(title: str, title_terms: set[str], prefix: re.Match[str] | None) -> frozenset[str]:
    """A title that opens with a fix or a feature, as in `fix: …` or `Add …`, also has the intent `change`."""
    opening = set(terms(prefix[0] if prefix else " ".join(title.split()[:3])))
    found = {intent for intent, words in INTENTS.items() if words & title_terms}
    return frozenset(found | {"change"} if opening & (INTENTS["fix"] | INTENTS["feature"]) else found)


def _joined_words(title: str) -> dict[str, str]:
    """People write "content length" for `content_length`."""
    words = re.findall(r"[A-Za-z][A-Za-z0-9]*", title)
    runs = (words[start : start + length] for length in (2, 3) for start in range(len(words) - length + 1))
    return {compound("".join(run)): " ".join(run) for run in runs if compound(run[-1]) not in FILLER}


def _names(text: str) -> dict[str, float]:
    found: dict[str, float] = {}
    for match in _NAME.finditer(text):
        word = match[0]
        sure = 1.0 if _is_code(match) else 0.5 if word[0].isupper() else 0.2
        for part in name_parts(word):
            if len(name := compound(part)) > 1:
                found[name] = max(found.get(name, 0.0), sure)
    return found


def _phrases(text: str) -> tuple[str, ...]:
    quoted = (one or other for one, other in re.findall(r"[\"`]([^\"`\n]{6,100})[\"`]|'([^'\n]{6,100})'", text))
    found = [phrase for phrase in quoted if re.search(r"\w\W+\w", phrase)]
    # Messages come first: a long report has more lines than we look for.
    for line in sorted(text.split("\n"), key=lambda line: not re.search(r"(?i)error|warning|exception|panic", line)):
        words = line[:300].split()
        found += [" ".join(words[start : start + 4]) for start in range(0, max(len(words) - 3, 1), 2)][:8]
    return tuple(dict.fromkeys(phrase for phrase in found if len(phrase) >= _SHORTEST_MESSAGE))[:_MOST_PHRASES]
