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
_SURVEY = r"""(?ix)\b(?: overview | tour | architecture | structured? | organi[sz]ed | la(?:y|id)[ ]?out | big[ ]picture
    | orient(?:ed)? | onboard | rundown | lay[ ]of[ ]the[ ]land | show[ ]me[ ]around | entry[ ]points
    | where[ ](?:do|should)[ ]i[ ](?:start|begin)
    | (?:main|key|major)[ ](?:parts|components|modules|packages) )\b"""
_WHOLE = r"(?i)\b(?:repo|repository|code ?base|project|monorepo)\b"
_EXPLAIN = r"(?i)\b(?:what|how|explain|describe|summar\w+|understand|explore|analy[sz]e|tell|walk|familiar\w*|map)\b"
_SURVEY_WORDS = """
    a about all am an and app application are around as at base big brief briefly can code could d directory do does
    doing everything files fit fits focus focusing folder folders for general get give go help here hey hi high
    high-level i in into is it its just land level library like look m me module my myself need new of on overall
    package please provide purpose quick quickly read rough s set should short show so take thanks the their them there
    they this through to together top-level understanding up us want was we where whole with work works would you
    yourself
"""
"""Beside the words of the three patterns above, a request for an overview may have these and still name no subject."""
_REACHES = r"""(?:reach(?:es)? | calls? | invokes? | triggers? | becomes?
    | (?:ends?[ ]up|lands?|arrives?)[ ](?:in|at|on|calling)
    | (?:gets?|go(?:es)?|flows?|leads?|travels?|turns?|makes?[ ]it(?:s[ ]way)?|propagates?)[ ](?:down[ ])?(?:in)?to
    | (?:gets?[ ])?(?:passed|sent|written|saved|stored|routed|dispatched|turned|delivered|wired)[ ](?:to|into|in|as))"""
_WAY = r"(?:flows?|paths?|way|chain|journey|calls?|trace|follow|walk|happens|gets?|go(?:es)?|travels?|passed|moves?)"
_CARRIED_OUT = r"(?:handled|processed|routed|dispatched|executed|served|parsed|rendered|resolved)"
_FLOWS = (
    rf"\b{_WAY}\b.*?\b(?:from|between)[ ](.+?)[ ](?:(?:all[ ]the[ ]way|down|through)[ ])?(?:to|into|until|and)[ ](.+)",
    r"\bwhat[ ]happens[ ](?:when|after|if)[ ](?:i|we|you)[ ](?:call|run|invoke)[ ](.+)",
    rf"\b(?:how|when|why)[ ](?:{_DOES}[ ])?(.+?)[ ](?:eventually[ ]|finally[ ]|ever[ ])?{_REACHES}[ ](.+)",
    rf"^{_LEAD_IN}(?:does|can)[ ](.+?)[ ](?:ever[ ])?(?:reach|call|end[ ]up[ ]calling)[ ](.+)",
    r"\bwhat[ ]happens[ ](?:when|after|on|during|if)[ ](.+)",
    r"\b(?:walk[ ]me[ ]through|(?:flow|life[ ]?cycle|call[ ](?:chain|path|graph))[ ](?:of|for))[ ](.+)",
    rf"\bhow[ ](?:{_DOES}[ ])?(.+?)[ ](?:works?|flows?|(?:is[ ]|are[ ]|gets?[ ])?{_CARRIED_OUT})\b",
    r"\bwhere[ ]does[ ].+?[ ]go[ ](?:after|from)[ ](.+)",
    r"^(?:explain|describe|trace)[ ](.+?)[ ]flow\b",
)
"""The questions about a flow. Their groups are its ends."""
_HOW_TO = r"(?i)\bhow (?!do we get from)(?:to|(?:do|can|should|would) (?:i|we|you))\b"
_MOST_OTHER_WORDS = 8
"""A text with more words beyond those asks for more than an overview, and is spared the patterns."""
_MOST_SEARCH_WORDS = 4
"""With more ordinary words than this, a text reads as a sentence and not as a search."""
_READ_CHARACTERS = 1000
"""Only the opening of a text decides, since a pasted log may hold any wording."""


def is_question(text: str) -> bool:
    """Whether the first line asks something, and the opening lines neither order a change nor report a fault."""
    text = text[:_READ_CHARACTERS]
    if overview_subject(text) == "":
        return True
    lines = [_sentences(line) for line in text.split("\n")]
    if not any(re.search(_MARK, sentence) or _asks(sentence) for sentence in lines[0]):
        return False
    opening = lines[0][0]
    # "Login crashes?" and "Login crashes. Is that intended?" are reports.
    if (re.search(_FAULT, opening) and not _asks(opening)) or re.search(_REPORT, text.partition("\n")[2]):
        return False
    return not any(_orders(sentence) for line in lines for sentence in line)


def overview_subject(text: str) -> str | None:
    """What a text wants an overview of: one word, or "" for the whole project. None if it asks for anything else."""
    if len(text) > _READ_CHARACTERS or text.lower().startswith("the "):  # "The layout is rough" is a report.
        return None
    known = set(_SURVEY_WORDS.split())
    words = re.findall(r"[\w./-]*[\w/]", text)
    if sum(word.lower() not in known for word in words) > _MOST_OTHER_WORDS:
        return None
    rest = re.sub(_SURVEY, "", re.sub(_WHOLE, "", re.sub(_EXPLAIN, "", text)))
    subject, *others = [word for word in re.findall(r"[\w./-]*[\w/]", rest) if word.lower() not in known] or [""]
    # "Layout" alone is a search, and "how does login work in this repo?" is about login.
    is_survey = re.search(_SURVEY, text) and (
        len(words) > 2 or re.search(r"(?i)overview", text) or re.search(_WHOLE, text)
    )
    is_about_all = "/" in subject or (not subject and re.search(_WHOLE, text))
    is_asked = is_survey or (is_about_all and re.search(_EXPLAIN, text))
    return subject if is_asked and not others and not _orders(text) else None


def flow_ends(text: str) -> tuple[str, ...]:
    """For a question about a flow, the words for where it starts and perhaps for where it ends. Else it is empty."""
    if not (is_question(text) or re.match(r"(?i)(?:trace|follow) ", text)):
        return ()
    for sentence in _sentences(text[:_READ_CHARACTERS].partition("\n")[0]):
        for pattern in () if re.search(_HOW_TO, sentence) else _FLOWS:
            if found := re.search(f"(?ix){pattern}", sentence.rstrip("?.!")):
                return found.groups()
    return ()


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
