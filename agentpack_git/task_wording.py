"""What the wording of a text says about it: whether it asks for work, or only for something to read.

The rules know English words, and the question mark of any language. Text that they cannot place is work.
"""

import re

_EDIT = r"""(?:fix|add|implement|make|change|update|remove|delete|drop|rename|move|refactor|rewrite|write|create|replace
    |support|allow|handle|prevent|avoid|guard|improve|speed|optimi[sz]e|document|bump|upgrade|migrate|port|convert
    |extract|split|merge|revert|enable|disable|deprecate|simplify|clean|correct|repair|resolve|patch|ensure|introduce
    |switch|stop|use|set|raise|return|validate|expose|extend|reduce|skip|keep|build|test)\b"""
# A verb is an order at the start of a sentence, or after a polite opening. In "how do I add…" it is not.
_ORDER = re.compile(
    rf"""(?ix)(?: ^ | [.?!;][ ]+ | \bplease[ ] | \b(?:and|then)[ ](?=fix\b) | \blet'?s[ ]
        | ^(?:can|could|would|will)[ ](?:you|we)[ ] ){_EDIT}"""
)
_QUESTION = re.compile(
    r"""(?ix)[?\uff1f\u061f]["')!]*$
    | ^(?:please[ ])?(?:
        (?:how|where|why|what|which|who)(?:'s)?[ ](?!clause)
      | (?:when[ ])?(?:is|are|does|did)[ ] | do[ ](?:we|i|you)[ ]
      | (?:explain|describe|understand|show|see)[ ](?:how|where|why|what|which)\b(?!.*\bin[ ]the[ ](?:docs|readme))
      | (?:explain|locate|look[ ](?:up|at|for)|search[ ]for|(?:show|tell)[ ]me)[ ](?!.*\bin[ ]the[ ](?:docs|readme))
      | find[ ](?:out|where|how|the|all|every|callers|uses|usages)\b
      | (?:callers|uses|usages|definition)[ ]of[ ]
    )"""
)
_FAULT = re.compile(
    r"(?i)\b(?:bug|broken|breaks?|crash\w*|fail\w*|wrong|incorrect|missing|slow|leaks?|hangs?|flaky|typos?|regression"
    r"|ignore[sd]|should|must|not|cannot|\w+n't)\b|^[\w()/-]+!?: "
)
_MOST_SEARCH_WORDS = 4
_READ_CHARACTERS = 1000


def is_question(text: str) -> bool:
    """Whether the first line asks something, and nothing in the opening lines orders a change."""
    lines = [line.strip() for line in text[:_READ_CHARACTERS].split("\n")]
    return bool(_QUESTION.search(lines[0])) and not any(_ORDER.search(line) for line in lines)


def is_search(text: str) -> bool:
    """Whether it is a few names or words, as for a search box, that neither order a change nor report a fault."""
    if len(text) > _READ_CHARACTERS or not text.isascii() or len(text.split()) > _MOST_SEARCH_WORDS:
        return False
    return not _ORDER.search(text) and not _FAULT.search(text)
