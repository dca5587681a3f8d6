"""A task's text, read for what it asks: weighted terms, names from the code, quoted phrases and intent."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from agentpack_git.index import kinds
from agentpack_git.index.terms import compound, terms
from agentpack_git.text import both_ends

READ_CHARACTERS = 40_000
"""Of a longer task the ranking reads both ends: the request is at the start, a stack trace's cause at the end."""

_TITLE_WEIGHT = 3.0
_MOST_TERMS, _MOST_NAMES, _MOST_PHRASES = 300, 120, 120
_FILLER_WORDS = """
    a about above after again also am an and any are as at be because been before being below between both but by can
    cannot could did didn do does doesn doing don during each even few for from further had has have having he her here
    hi him his how however i if in instead into is isn it its itself just let like ll may maybe me might more most much
    must my no nor not now of on once one only or other our out over own please quite rather re really same seem seems
    she should since so some still such than thank thanks that the their them then there these they think this those
    though through to too under until up us ve very via was wasn we well were what when where whether which while who
    why will with within without won would you your fix fixes feat chore bug issue make use using want need
"""
FILLER = frozenset(terms(_FILLER_WORDS))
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
# Commit subjects, which the weights are fitted on, seldom put it the way people do.
_ABOUT = {
    kinds.CHANGELOG: r"^(?:add|update|write|fix)(?: an?| the)? (?:change ?log|release notes?)\b",
    kinds.DOCS: r"^document (?:how|the|that|what|why|when)\b"
    r"|\b(?:in|to|update|improve) the (?:docs|documentation|faq|quick ?start|(?:\w+ )?(?:guide|tutorial))\b",
    kinds.SETTINGS: r"^(?:the )?ci \w|\b(?:in|the) ci (?:workflow|job|pipeline|config)",
}
_PREFIX = re.compile(r"(?:([A-Za-z]{2,12})\(([^()\n]{1,40})\)!?:|\[([^\]\n]{1,40})\]|([\w./-]{2,40}):(?= ))")
# What a report's template adds: its headings, and the reporter's versions, which match whatever file prints them.
_SETUP = re.compile(
    r"""(?imx)^[ \t]*+(?:
        [-*>"]*+[ ]?[\w./ ()-]{1,32}"?(?::[ ]*+|==|[ ]++)["\[(]?(?:v?\d+\.\d+[^\n]{0,100}|None|null|not[ ]installed)
      | (?:\#+[ ]|\*\*)?(?:describe[ ]the|(?:steps[ ]|how[ ])?to[ ]reproduce
          |(?:expected|actual|current)[ ](?:behav|res|out)
          |environment|additional[ ]context|your[ ]project|screenshots|what[ ](?:happened|did[ ]you|you[ ]exp)
          |anything[ ]else|installed[ ]versions|system[ ]information|minimal[ ]complete|problem[ ]description
          |is[ ]your[ ]feature|output[ ]of)[^\n]{0,40}
      | -[ ]\[[ x]\][^\n]*
    ),?[ \t]*$"""
)
_NAME = re.compile(r"(?<!\w)[A-Za-z_]\w{0,79}+(?:(?:\.|::|#)[A-Za-z_]\w{0,79}+){0,9}")
_CODE_SHAPE = re.compile(r"[_.:#]|[a-z0-9][A-Z]|[A-Z]{2}[a-z]")


@dataclass(frozen=True)
class Query:
    text: str
    title: str
    weights: dict[str, float]
    """Every search term."""
    title_terms: frozenset[str]
    scope: frozenset[str]
    """The terms of a leading `fix(scope):`, `[scope]` or `scope:`."""
    names: dict[str, float]
    """Compound terms that may name a definition, by how sure that is."""
    title_names: frozenset[str]
    identifiers: frozenset[str]
    """The compound terms of words that only code would write, such as `closeBundle`."""
    members: frozenset[tuple[str, str]]
    """The pairs in `Class.method`, as compound terms."""
    dotted: tuple[str, ...]
    phrases: tuple[str, ...]
    """Runs of words that the code may hold letter for letter, such as a message."""
    intents: frozenset[str]
    about: str
    """The kind of file that the title says in so many words is to be edited, or ""."""
    report: float
    """0 for a bare line, rising to 1 for a whole bug report."""
    spelling: dict[str, str]
    """How the task wrote each term, for giving reasons."""


def parse(task: str) -> Query:
    task = both_ends(task, READ_CHARACTERS)
    # Issue templates leave their instructions in comments.
    text = re.sub(r"(?s)<!--.{0,2000}?-->", " ", task).strip() or task.strip()
    prose = re.sub(r"https?://[^/\s]*", " ", text)
    title = prose.partition("\n")[0][:300]
    body = _SETUP.sub("", prose[len(title) :])
    prose = title + body
    prefix = _PREFIX.match(title)
    title_terms = set(terms(title))
    joined = _joined_words(title)

    weights = {term: min(1 + math.log(times), 3.0) for term, times in Counter(terms(body)).most_common(_MOST_TERMS)}
    for term in title_terms:
        weights[term] = weights.get(term, 0.0) + _TITLE_WEIGHT
    for term in joined:
        weights.setdefault(term, _TITLE_WEIGHT / 2)

    in_title, in_body = _names(title), _names(body)
    names = dict(sorted(in_body.items(), key=lambda item: -item[1])[:_MOST_NAMES])
    for name, sure in (dict.fromkeys(joined, 0.5) | in_title).items():
        names[name] = names.get(name, 0.0) + 2 * sure
    dotted = tuple(dict.fromkeys(word for word in _NAME.findall(prose) if re.search("[.:#]", word)))[:_MOST_NAMES]
    pairs = (pair for word in dotted for pair in pairwise(map(compound, re.split(r"[.:#]+", word))))

    spelling = dict(joined)
    written = {word: terms(word) for word in re.findall(r"\w+", prose)}
    for word in reversed(written):
        spelling |= dict.fromkeys(written[word][-1:], word)
    for part in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", prose):
        spelling.setdefault(compound(part), part)
    return Query(
        text=text,
        title=title,
        weights={term: weight for term, weight in weights.items() if term not in FILLER},
        title_terms=frozenset(title_terms - FILLER),
        scope=frozenset(terms(prefix[2] or prefix[3] or prefix[4] or "") if prefix else ()) - FILLER,
        names={name: sure for name, sure in names.items() if name not in FILLER},
        title_names=frozenset((*in_title, *joined)) - FILLER,
        identifiers=frozenset(parts[-1] for parts in written.values() if len(parts) > 1),
        members=frozenset(pairs),
        dotted=dotted,
        phrases=_phrases(prose),
        intents=_intents(title, title_terms, prefix),
        about=next((kind for kind, pattern in _ABOUT.items() if re.search(pattern, title, re.IGNORECASE)), ""),
        report=min(len(body) / 400, 1.0),
        spelling=spelling,
    )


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
        word, before, after = match[0], text[match.start() - 1 : match.start()], text[match.end() : match.end() + 1]
        is_code = before == "`" or after in ("(", "`") or _CODE_SHAPE.search(word)
        sure = 1.0 if is_code else 0.5 if word[0].isupper() else 0.2
        for part in re.split(r"[.:#]+", word):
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
    return tuple(dict.fromkeys(phrase for phrase in found if len(phrase) >= 12))[:_MOST_PHRASES]
