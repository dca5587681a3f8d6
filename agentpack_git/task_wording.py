"""What the wording of a text says about it: whether it asks for work, or only for something to read.

The rules know English words, and the question mark of any language. Text that they cannot place is work.
"""

import re

# The patterns are compiled when first used: every pack imports this module, and few need them all.
_EDIT = r"""(?:fix|add|implement|make|change|update|remove|delete|drop|rename|move|refactor|rewrite|write|create|replace
    |support|allow|handle|prevent|avoid|guard|improve|speed|optimi[sz]e|document|bump|upgrade|migrate|convert|extract
    |split|revert|enable|disable|deprecate|simplify|clean|correct|repair|resolve|ensure|introduce|stop|raise|validate
    |expose|extend|reduce|skip|keep|test|build|merge|patch|port|return|set|switch|use)(?![\w(-]|[ ]of\b)"""
_POLITE = r"(?:can|could|would|will)[ ](?:you|we)[ ]"
# A verb is an order at the start of a sentence, or after a polite opening. In "how do I add…" it is not.
_ORDER = rf"(?ix)(?: ^(?:{_POLITE})? | ;[ ] | \b(?:please|let'?s)[ ] | \b(?:and|then)[ ](?=fix\b) ){_EDIT}"
_ABOUT_THE_ANSWER = r"(?i)\b(?:keep|make) (?:it|the answer|your answer) (?:short|brief)|\bmake no\b"

_MARK = r"[?\uff1f\u061f][!)]*$|^\u00bf"
_WH = r"(?:how|where|why|what|which|who|whether)(?:'s)?"
_DOES = r"(?:is|are|was|were|do|does|did|can|should)"
_LEAD_IN = r"(?:(?:so|ok|okay|hey|hi|and|but|also|btw|now|just|first|please),?[ ])*"
_QUESTION = rf"""(?ix) [,:][ ]{_WH}[ ]{_DOES}[ ](?:the|an?|it|this|we|i)[ ] | ^{_LEAD_IN}(?:
        {_WH}[ ](?!clause) | when[ ]{_DOES}[ ] | (?:is|are|does|did)[ ] | (?:can|has|was)[ ](?:the|an?|this|it|i)[ ]
      | (?:do|should)[ ](?:i|we|you)[ ] | any[ ]idea | i(?:'m|[ ]am|[ ]was)?[ ](?:wonder|curious)
      | (?:a[ ]|quick[ ])*questions?(?:[ ]about|[ ]on|:|$) | (?:callers|uses|usages|definition|overview)[ ]of[ ]
      | (?:the[ ])?(?:code|function|place)[ ](?:that|which|where)[ ]
    )"""
_READ = r"(?:explain|describe|summari[sz]e|understand|locate|look[ ](?:up|at|for)|search[ ]for|(?:show|tell)[ ]me)"
_REQUEST_TO_READ = rf"""(?ix) ^{_LEAD_IN}(?:{_POLITE}|help[ ]me[ ]|i(?:[ ]want|[ ]need|'d[ ]like)[ ]to[ ])?(?:
        (?:{_READ}|show|see|know|learn|check|trace|investigate|find|(?:find|figure|work)[ ]out)[ ]{_WH}[ ]
      | {_READ}[ ](?:the|this|all|about|an?)[ ] | find[ ](?:all|every|callers|uses|usages)\b
      | walk[ ]me[ ]through[ ] | give[ ]me[ ]an?[ ](?:overview|tour|summary)
      | (?:{_READ}|find[ ]the)[ ](?!.*\b(?:is|are|returns|raises|throws|fails?|crash\w*|bug|leak)\b)
    )(?!.*\bin[ ]the[ ](?:docs|readme))"""
_REPORT = r"(?i)\bto reproduce\b|\bbug report\b|\bexpected(?: behaviou?r| result|:)"
_FAULT = (
    r"(?i)\b(?:bug|broken|breaks?|crash\w*|fail\w*|wrong|incorrect|missing|slow|leaks?|hangs?|flaky|typos?|regression"
    r"|ignore[sd]|drops|loses|raises|throws|returns|should|must|not|cannot|\w+n't)\b"
)
_COMMIT_TYPE = r"[\w()/-]+!?: "
_NAME = r"[a-z][A-Z]|\w[_./]\w|::"
_MOST_SEARCH_WORDS = 4
"""With more ordinary words than this, a text reads as a sentence and not as a search."""
_READ_CHARACTERS = 1000
"""Only the opening of a text decides, since a pasted log may hold any wording."""


def is_question(text: str) -> bool:
    """Whether the first line asks something, and the opening lines neither order a change nor report a fault."""
    text = text[:_READ_CHARACTERS]
    lines = [_sentences(line) for line in text.split("\n")]
    if not any(re.search(_MARK, sentence) or _asks(sentence) for sentence in lines[0]):
        return False
    opening = lines[0][0]
    # "Login crashes?" and "Login crashes. Is that intended?" are reports.
    if (re.search(_FAULT, opening) and not _asks(opening)) or re.search(_REPORT, text.partition("\n")[2]):
        return False
    return not any(_orders(sentence) for line in lines for sentence in line)


def is_search(text: str) -> bool:
    """Whether it is some names and a few words, as for a search box, that neither order a change nor report a fault."""
    if len(text) > _READ_CHARACTERS or not text.isascii() or re.search(_FAULT, text) or re.match(_COMMIT_TYPE, text):
        return False
    words = text.split()
    plain = [word for word in words if not re.search(_NAME, word)]
    if len(words) > _MOST_SEARCH_WORDS and len(plain) > min(_MOST_SEARCH_WORDS, len(words) // 3):
        return False
    return not any(map(_orders, _sentences(text)))


def _sentences(line: str) -> list[str]:
    """The sentences of a line, without the quotes and the Markdown around them."""
    pieces = re.split(r"(?<=[.?!])\s+|(?<=[\uff1f\u3002])", " ".join(line.replace("\u2019", "'").split()))
    return [sentence for piece in pieces if (sentence := piece.strip("#>*_`\"' -"))]


def _asks(sentence: str) -> bool:
    """Whether a sentence asks something, going by its words and not by a question mark."""
    return bool(re.search(_QUESTION, sentence) or re.search(_REQUEST_TO_READ, sentence))


def _orders(sentence: str) -> bool:
    """Whether a sentence orders a change. A label, as in "Test client: how does it keep cookies?", does not."""
    sentence = re.sub(rf"(?i)^[^:]*: (?={_WH} )", "", sentence)
    return bool(re.search(_ORDER, sentence)) and not re.search(_ABOUT_THE_ANSWER, sentence)
