"""Did a change weaken the tests? By their text, in any language: moving, renaming or adding a test is no weakening."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from agentpack_git.index import kinds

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


@dataclass
class _Test:
    name: str
    lines: list[str] = field(default_factory=list)
    body: set[str] = field(default_factory=set)
    """The lines below its definition that say something."""


@dataclass(frozen=True)
class Version:
    """One side of a changed file."""

    path: str
    tests: list[_Test]
    lines: list[str]
    """Stripped, and without comments."""


def read(path: str, text: str) -> Version:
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
    return Version(path, tests[1:], lines)


def weakened(changes: Sequence[tuple[Version, Version]]) -> Iterator[tuple[str, str, str]]:
    """(path, code, message) for the old and the new side of each changed file."""
    arrived = [(new.path, test) for old, new in changes for test in _only_in(new, old)]
    left = [test for old, new in changes for test in _only_in(old, new)]
    elsewhere = Counter(
        line for old, new in changes for line in (_assertions(new.lines) - _assertions(old.lines)).elements()
    )
    for old, new in (pair for pair in changes if pair[0].lines != pair[1].lines):
        # A test that moves into a file which its runner does not collect is gone.
        homes = [test for path, test in arrived if _FOUND_BY_NAME.search(path) or not _FOUND_BY_NAME.search(old.path)]
        names = {test.name for test in homes}
        unnamed = (test for test in _only_in(old, new) if test.name not in names)
        gone = [test.name for test in unnamed if not any(_alike(test, other) for other in homes)]
        lost = _assertions(old.lines) - _assertions(new.lines) - elsewhere
        shrunk = _assertions(old.lines).total() - _assertions(new.lines).total()
        pairs = _pairs(old, new)
        emptied = [
            was.name for was, now in pairs if _assertions(was.lines) and not _reached(now) and _is_lost(was, now, lost)
        ]
        if gone:
            yield old.path, "tests_deleted", f"deletes {_names(gone)}"
        elif old.lines and not new.lines and not old.tests and lost:
            yield old.path, "tests_deleted", "deletes a test file"
        elif emptied:
            yield old.path, "assertions_removed", f"leaves no assertion in {_names(emptied)}"
        elif lost and shrunk > 0:
            count = min(lost.total(), shrunk)
            yield old.path, "assertions_removed", f"removes {count} assertion{'s' * (count != 1)}"
        elif lost:
            yield old.path, "assertions_changed", "changes what a test expects"
        # A new test may come with a condition. One that was there, under any name, may not gain one.
        brought = sum(
            count
            for test in _only_in(new, old)
            if (count := _skips(test.lines))
            and not any(_alike(was, test) and _skips(was.lines) < count for was in left)
        )
        skipped = [was.name for was, now in pairs if _skips(now.lines) > _skips(was.lines)]
        if old.lines and _skips(new.lines) - brought > _skips(old.lines):
            yield old.path, "tests_skipped", f"skips {_names(skipped)}" if skipped else "skips tests"
        elif not old.lines and new.tests and sum(_skips(test.lines) for test in new.tests) > brought:
            yield old.path, "tests_skipped", "skips tests that it moves here"


def _only_in(one: Version, other: Version) -> list[_Test]:
    spare = Counter(test.name for test in one.tests) - Counter(test.name for test in other.tests)
    bodies = [test.body for test in other.tests if test.name in spare]
    return [test for test in one.tests if test.name in spare and test.body not in bodies]


def _pairs(old: Version, new: Version) -> list[tuple[_Test, _Test]]:
    """The tests whose name says which is which."""
    counts = Counter(test.name for test in (*old.tests, *new.tests))
    now = {test.name: test for test in new.tests}
    return [(test, now[test.name]) for test in old.tests if test.name in now and counts[test.name] == 2]


def _alike(old: _Test, new: _Test) -> bool:
    return old.name == new.name or (bool(old.body) and 2 * len(old.body & new.body) >= len(old.body))


def _assertions(lines: Sequence[str]) -> Counter[str]:
    return Counter(filter(_asserts, (line.partition("  # ")[0] for line in lines)))


@lru_cache(maxsize=1 << 16)
def _asserts(line: str) -> bool:
    return bool(_ASSERTION.search(line)) and not _VACUOUS.search(line)


def _reached(test: _Test) -> bool:
    """Whether it has an assertion, and does not simply return at its top."""
    first = next((line for line in test.lines if not line.startswith(("@", "#[", "[")) and test.name not in line), "")
    return bool(_assertions(test.lines)) and first not in ("return", "return;", "return None", "return True")


def _is_lost(was: _Test, now: _Test, lost: Counter[str]) -> bool:
    """Its assertions are cut off or gone, and did not move into a helper."""
    return bool(_assertions(now.lines)) or any(line in lost for line in _assertions(was.lines))


def _skips(lines: Sequence[str]) -> int:
    return sum(bool(_SKIP.search(line)) for line in lines)


def _names(names: list[str]) -> str:
    listed = ", ".join(name[:60] for name in names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
    return f"the test{'s' * (len(names) != 1)} {listed}"
