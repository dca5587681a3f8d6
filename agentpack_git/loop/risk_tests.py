"""Finding weakened tests by their text, in any language. Moving, renaming or adding a test weakens nothing."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from agentpack_git.index import kinds
from agentpack_git.text import counted

_MOST_COMPARED = 50
"""How many tests with the same name or line are compared, which bounds the time for generated files."""
_DEFINITION = re.compile(
    r"(?:(?:async|public|static|pub|final) +)*(?:def|func|function|fun|void|sub) +(?:\([^)]*\) *)?([Tt]est\w*)"
    r"|(?:it|test|specify|scenario|@test|TEST_CASE|test_expect_success)(?:\.\w+)*[( ] *(?:\"(.+?)\"|'(.+?)'|`(.+?)`)"
    r"|(?:TYPED_)?TEST(?:_[FP])?\((\w+, *\w+)"
)
_ANNOTATION = re.compile(r"#\[(?:\w+::)?(?:test|rstest)\b|@(?:Test|ParameterizedTest)\b|\[(?:Fact|Theory|Test\w*)\b")
_FUNCTION = re.compile(r"(\w+|`[^`]+`) *\(")
_ASSERTION = re.compile(
    r"(?<![a-z])(?:[Aa]ssert\w*|refute\w*|XCTAssert\w*|(?:EXPECT|ASSERT|CHECK|REQUIRE)(?:_\w+)?(?= *\())"
    r"|raise AssertionError|\bexpect\w* *[({]|\b(?:raises|warns|fail|verify)\("
    r"|\b(?:t\.(?:Error|Fatal|Fail)|require\.)\w*\(|\.should\b|\.Should\("
)
_VACUOUS = re.compile(
    r"(?i)assert(?:_?true|\.ok|\.true)?!?[ (]*(?:true|1|not false)\b[ );]*(?:,.*)?$"
    r"|\bor (?:true|1)\b *(?:,.*)?$|\|\| *true\b"
    r"|assert (?:true|1) or |assert (.+) == \1$|assert\w*[!(]+(.+), *\2\);?$|expect\((.+)\)\.to\w+\(\3\)"
)
_SKIP = re.compile(
    r"\bmark\.(?:skip|xfail)|\bpytest\.(?:skip|xfail|importorskip|exit)\(|@(?:unittest\.)?(?:skip\w*|expectedFailure)\b"
    r"|@(?:SKIP|XFAIL|Disabled\w*|Ignore)\b|\b(?:skipTest|SkipTest|markTestSkipped|markTestIncomplete)\b"
    r"|\b(?:XCTSkip\w*|GTEST_SKIP)\b|\b(?:it|test|describe|context|suite|this)\.(?:skip|only|todo|failing|fails)\b"
    r"|^(?:x(?:it|test|describe)|fit|fdescribe)[( ][\"'`]|\bt\.Skip\w*\(|#\[ignore\b|\[Ignore\b|\bSkip *= *\""
    r"|^(?:skip|pending)(?:$|[( ] *[\"'])|\bDISABLED_|__test__ *= *False"
    r"|^(?:sys\.|os\._?|process\.|os\.)[Ee]xit\(0?\)|^//go:build ignore|^except \(?AssertionError"
    r"|suppress\(AssertionError|^if (?:False|0):|^if \(false\)"
)
_COMMENT = re.compile(r"#(?![\[!]|expect)|//(?!go:)|/\*|\* |--|(?:from \S+ )?import |using |use ")
_FOUND_BY_NAME = re.compile(r"(?:^|/)test[^/]*\.py$|_test\.(?:py|go)$|[._](?:test|spec)\.\w+$")


@dataclass(eq=False)
class _Test:
    name: str
    lines: list[str] = field(default_factory=list)
    body: set[str] = field(default_factory=set)
    """The lines below its definition, without those that are only a bracket or an `end`."""

    @cached_property
    def skips(self) -> int:
        return _skips(self.lines)


@dataclass(frozen=True)
class Side:
    """One side of a changed file."""

    path: str
    tests: list[_Test]
    lines: list[str]
    """The file's lines, stripped and without comments."""


def read(path: str, text: str) -> Side:
    # Rust keeps its tests among the code.
    if kinds.by_path(path) != kinds.TEST or not kinds.is_code(path):
        text = text.partition("#[cfg(test)]")[2] if path.endswith(".rs") else ""
    if path.endswith(".py"):
        text = re.sub(r'(?ms)^[ \t]*r?("""|\'\'\').*?\1', "", text)
    lines = [line for line in (line.strip()[:500] for line in text.split("\n")) if line and not _COMMENT.match(line)]
    tests, waiting, annotated = [_Test("")], [], False
    for line in lines:
        annotated = annotated or bool(_ANNOTATION.match(line))
        named = _DEFINITION.match(line)
        if not named and line.startswith(("@", "#[", "[")) and not line.endswith(("{", ",")):
            waiting.append(line)
            continue
        if named := named or (_FUNCTION.search(line) if annotated else None):
            tests.append(_Test(next(filter(None, named.groups()))))
            annotated = False
        elif len(line) > 4:
            tests[-1].body.add(line)
        tests[-1].lines += [*waiting, line]
        waiting = []
    return Side(path, tests[1:], lines)


class _Lookalikes:
    """Finds what became of a test that was moved or renamed, without comparing every pair of tests."""

    def __init__(self, tests: Iterable[_Test]) -> None:
        self._by_name: dict[str, list[_Test]] = {}
        self._by_line: dict[str, list[_Test]] = {}
        for test in tests:
            self._by_name.setdefault(test.name, []).append(test)
            for line in test.body:
                self._by_line.setdefault(line, []).append(test)

    def of(self, old: _Test) -> Iterator[_Test]:
        """The tests that have its name, or at least half of its body."""
        yield from self._by_name.get(old.name, [])[:_MOST_COMPARED]
        # Whatever shares half of the lines shares one of the rarer half.
        rarest = sorted(old.body, key=lambda line: (len(self._by_line.get(line, ())), line))
        for line in rarest[: len(rarest) // 2 + 1]:
            for new in self._by_line.get(line, [])[:_MOST_COMPARED]:
                if 2 * len(old.body & new.body) >= len(old.body):
                    yield new


def weakened(changes: Sequence[tuple[Side, Side]]) -> Iterator[tuple[str, str, str]]:
    """The path, the code and the message of each finding, given both sides of each changed file."""
    arrived = [(new.path, test) for old, new in changes for test in _only_in(new, old)]
    anywhere = _Lookalikes(test for _, test in arrived)
    collected = _Lookalikes(test for path, test in arrived if _FOUND_BY_NAME.search(path))
    skipping = _Lookalikes(test for _, test in arrived if test.skips)
    gained_a_skip: set[_Test] = set()
    added_assertions: Counter[str] = Counter()
    for old, new in changes:
        added_assertions.update(_assertions(new.lines) - _assertions(old.lines))
        for was in _only_in(old, new):
            gained_a_skip.update(now for now in skipping.of(was) if now.skips > was.skips)

    for old, new in changes:
        if old.lines == new.lines:
            continue
        # A test that moves into a file which its runner does not collect is gone.
        homes = collected if _FOUND_BY_NAME.search(old.path) else anywhere
        if gone := [test.name for test in _only_in(old, new) if not any(homes.of(test))]:
            yield old.path, "tests_deleted", f"deletes {_names(gone)}"
        elif loss := _lost_assertions(old, new, added_assertions):
            yield old.path, *loss
        if message := _new_skips(old, new, gained_a_skip):
            yield old.path, "tests_skipped", message


def _lost_assertions(old: Side, new: Side, added_elsewhere: Counter[str]) -> tuple[str, str] | None:
    """The code and the message for the assertions that left a file and arrived in no other."""
    before, after = _assertions(old.lines), _assertions(new.lines)
    lost = +Counter({line: count - added_elsewhere[line] for line, count in (before - after).items()})
    if lost and not new.lines and not old.tests:
        return "tests_deleted", "deletes a test file"
    if emptied := [was.name for was, now in _pairs(old, new) if _is_emptied(was, now, lost)]:
        return "assertions_removed", f"leaves no assertion in {_names(emptied)}"
    if (fewer := min(lost.total(), before.total() - after.total())) > 0:
        return "assertions_removed", f"removes {counted(fewer, 'assertion')}"
    return ("assertions_changed", "changes what a test expects") if lost else None


def _new_skips(old: Side, new: Side, gained_a_skip: Collection[_Test]) -> str:
    """A message if a test that existed before, under any name, has gained a skip. A new test may come with one."""
    allowed = sum(test.skips for test in _only_in(new, old) if test not in gained_a_skip)
    if not old.lines:
        return "skips tests that it moves here" if sum(test.skips for test in new.tests) > allowed else ""
    if _skips(new.lines) - allowed <= _skips(old.lines):
        return ""
    skipped = [was.name for was, now in _pairs(old, new) if now.skips > was.skips]
    return f"skips {_names(skipped)}" if skipped else "skips tests"


def _only_in(one: Side, other: Side) -> list[_Test]:
    spare = Counter(test.name for test in one.tests) - Counter(test.name for test in other.tests)
    bodies = {frozenset(test.body) for test in other.tests if test.name in spare}
    return [test for test in one.tests if test.name in spare and frozenset(test.body) not in bodies]


def _pairs(old: Side, new: Side) -> list[tuple[_Test, _Test]]:
    """The old and the new version of each test whose name occurs once on each side."""
    counts = Counter(test.name for test in (*old.tests, *new.tests))
    now = {test.name: test for test in new.tests}
    return [(test, now[test.name]) for test in old.tests if test.name in now and counts[test.name] == 2]


def _assertions(lines: Sequence[str]) -> Counter[str]:
    return Counter(filter(_asserts, (line.partition("  # ")[0] for line in lines)))


@lru_cache(maxsize=1 << 16)
def _asserts(line: str) -> bool:
    return bool(_ASSERTION.search(line)) and not _VACUOUS.search(line)


def _is_emptied(was: _Test, now: _Test, lost: Counter[str]) -> bool:
    """Whether a test now returns before its assertions, or has lost them all other than to a helper."""
    if not (had := _assertions(was.lines)):
        return False
    if not _assertions(now.lines):
        return any(line in lost for line in had)
    first = next((line for line in now.lines if not line.startswith(("@", "#[", "[")) and now.name not in line), "")
    return first in ("return", "return;", "return None", "return True")


def _skips(lines: Sequence[str]) -> int:
    return sum(bool(_SKIP.search(line)) for line in lines)


def _names(names: list[str]) -> str:
    listed = ", ".join(name[:60] for name in names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
    return f"the test {listed}" if len(names) == 1 else f"the tests {listed}"
