"""Messages and frames from the stack traces of each language, for the formats of its runners and for `traces`."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath

from agentpack_git.lazy_regex import lazy
from agentpack_git.output import severity
from agentpack_git.output.frames import Frame, own
from agentpack_git.output.parsed_log import Failure, indent

PYTHON_FRAME = lazy(r'[ |]*File "(.+)", line (\d+)')
PYTHON_CHAIN = lazy(r"[ |]*(?:The above exception was the direct cause|During handling of the above exception)")
_PYTHON_NOISE = lazy(r"[ |+]*(?:(?:Exception Group )?Traceback \(most|[-+]+(?: \d+ -+)?$|\[Previous line rep)")

JS_FRAME = lazy(r"\s*(?:at|❯) (?:.*?\()?(?:\S+ )??((?:file://)?(?:[A-Za-z]:)?[^\s(][^(]*?):(\d+)(?::\d+)?\)?,?( \{)?$")
_JS_BARE_FRAME = lazy(r"\s*at (?:.*\((?:<anonymous>|native|index \d+)\)|<anonymous>|\S+)( \{)?$")
_JS_SOURCE = lazy(r"\s*(>)? *\d* ?\|(.*)")
_JS_NOISE = lazy(
    r"\s*(?:(?:generatedMessage|operator|diff|showDiff): |code: 'ERR_(?:ASSERTION|TEST)|\}$|\.\.\. \d+ lines matching"
    r"|If this is a long-running test|Add a timeout value to this test"
    r"|Jest failed to parse a|Out of the box Jest|By default \"node_modules|Here's what you can do|• (?:If you|To have)"
    r"|You'll find more details|https://jestjs\.io/docs|For information about custom|Details:$"
    r"|This usually means that you are trying to import|By default, if Jest sees a Babel)"
)

JAVA_FRAME = lazy(r"\s*at (?:\S*/)?([\w.$]+)\.[^.(]+\((?:([\w$-]+\.\w+):(\d+)|[\w .]*)\)")
_DOTNET_FRAME = lazy(r"\s*at .*\) in (.+):line (\d+)$")
_JAVA_BRIEF = lazy(r" at ([\w$-]+\.(?:java|kt|groovy|scala)):(\d+)$")
_JAVA_NOISE = lazy(r"\s*\.\.\. \d+ (?:more|common frames)")

GO_FRAME = lazy(r"\s+(\S.*\.(?:go|s)):(\d+)(?: \+0x\w+.*)?$")
RUST_PANIC = lazy(r"thread '(.*?)'(?: \(\d+\))? panicked at (?:'(.*)', )?(.*?\.rs):(\d+)(?::\d+)?:?$")
_RUST_FRAME = lazy(r"\s+at (.*\.rs):(\d+)")
_RUST_NOISE = lazy(
    r"\s+\d+: +\S|\s+at \S|\s*(?:stack backtrace:|stderr:$|note: (?:run with `RUST_BACK|Some details are omit))"
)


def _states_failure(line: str) -> bool:
    return severity.level_of(line) == severity.FAILURE


def python_frame(line: str) -> Frame | None:
    found = PYTHON_FRAME.match(line)
    return Frame.at(found[1], found[2], f"{found[1]}, line {found[2]}") if found else None


def python(failure: Failure, lines: Iterable[str]) -> Failure:
    """Fill `failure` from a traceback and those chained to it."""
    links = [Failure("", 0)]
    source_depth = None
    for line in lines:
        text = re.sub(r"^ *\|(?: |$)", "", line)  # The margin of an exception group.
        if PYTHON_CHAIN.match(line):
            links.append(Failure("", 0))
        elif frame := python_frame(text):
            links[-1].frames.append(frame)
            source_depth = indent(text)
        elif source_depth is not None and indent(text) > source_depth:
            if text.strip(" ^~") and not links[-1].frames[-1].foreign:
                links[-1].extras = [f"> {text.strip()}"]
        elif text and not _PYTHON_NOISE.match(line):
            source_depth = None
            if not re.match(r"\? [ ^+-]*$", text):
                links[-1].message.append(text)
    return chained(failure, links[::-1])


def chained(failure: Failure, links: list[Failure]) -> Failure:
    """Fill `failure` from an exception and then its causes, each of which gets one line."""
    failure.message += links[0].message
    failure.frames += links[0].frames
    failure.extras += links[0].extras
    causes = links[1:]
    for cause in causes if len(causes) <= 3 else [causes[0], *causes[-2:]]:
        if cause.message:
            deepest = [frame for frame in own(cause.frames)[-1:] if frame not in failure.frames]
            place = "".join(f" ({frame.text})" for frame in deepest)
            failure.message.append(f"caused by {cause.message[0].strip()}{place}")
    failure.message += (line for cause in causes for line in cause.message[1:] if _states_failure(line))
    return failure


def javascript(failure: Failure, lines: Iterable[str]) -> Failure:
    """Fill `failure` from an error as V8 and the test runners print it: message, code frame, stack and properties."""
    frames: list[Frame] = []
    properties = diffed = False
    for line in lines:
        if found := JS_FRAME.match(line):
            # Vitest puts no brackets between a function and its file.
            frames.append(Frame.at(found[1].rpartition(" ")[2] if "❯" in line else found[1], found[2]))
            properties |= bool(found[3])
        elif found := _JS_BARE_FRAME.match(line):
            properties |= bool(found[1])
        elif found := _JS_SOURCE.match(line):
            if found[1] and not failure.extras:
                failure.extras.append(f"> {found[2].strip()}")
        elif line.strip() == "+ expected - actual" and diffed:
            properties = True  # Mocha repeats the diff of Node's assert, with the signs swapped.
        elif properties and not re.search(r"Error|cause|^\s*code: '(?!ERR_ASS|ERR_TEST)|^[^ ]", line):
            continue
        elif not _JS_NOISE.match(line):
            diffed |= line.strip().startswith("+ actual - expected")
            failure.message.append(re.sub(r" // (?:Object\.is|deep) equality|(?<=Error) \[Error\]", "", line))
    failure.frames += frames[::-1]
    return failure


def with_places(failure: Failure, lines: list[str], place: re.Pattern[str]) -> Failure:
    """Like `javascript`, for a runner that writes frames in its own way. `place` gives a frame's path and line."""
    failure.frames = [Frame.at(found[1], found[2]) for line in lines[::-1] if (found := place.match(line))]
    return javascript(failure, (line for line in lines if not place.match(line)))


def java(failure: Failure, lines: Iterable[str]) -> Failure:
    """Fill `failure` from an exception of the JVM, or of .NET, and its causes."""
    links = [Failure("", 0)]
    for line in lines:
        if found := _DOTNET_FRAME.match(line):
            links[-1].frames.append(Frame.at(found[1], found[2], f"{found[1]}:line {found[2]}"))
        elif found := JAVA_FRAME.match(line):
            if found[2]:
                folders = found[1].split(".")[:-1]
                links[-1].frames.append(Frame.at("/".join([*folders, found[2]]), found[3], f"{found[2]}:{found[3]}"))
        elif line.strip() and not _JAVA_NOISE.match(line):
            if line.lstrip().startswith("Caused by:"):
                links.append(Failure("", 0))
            if brief := _JAVA_BRIEF.search(line):
                links[-1].frames.append(Frame.at(brief[1], brief[2]))
            if text := line.replace("Caused by:", "", 1).rstrip():
                links[-1].message.append(text)
    home = _package_of_test(failure.name, [frame for link in links for frame in link.frames])
    for link in links:
        link.frames = [replace(frame, beside_the_test=frame.path.startswith(home)) for frame in reversed(link.frames)]
    return chained(failure, links)


def _package_of_test(name: str, frames: Iterable[Frame]) -> tuple[str, ...]:
    """The first three parts of the package of the class that a test's name gives, as folders."""
    words = set(re.findall(r"\w+", name))
    paths = (PurePosixPath(frame.path) for frame in frames)
    return tuple(f"{'/'.join(path.parts[:3])}/" for path in paths if path.stem in words and len(path.parts) > 3)


def ends_go_panic(line: str) -> bool:
    return bool(line) and not re.match(
        r"\s|goroutine \d|created by |\[signal |panic|runtime stack|\S+\(.*\)$|\.\.\.", line
    )


def go(failure: Failure, lines: Iterable[str]) -> Failure:
    """Fill `failure` from a panic. Of many goroutines, the first in the project's code counts."""
    stacks: list[list[Frame]] = []
    for line in lines:
        if line.startswith(("goroutine ", "runtime stack")):
            stacks.append([])
        elif not stacks:
            failure.message.append(re.sub(r" \[recovered.*\]$", "", line))
        elif found := GO_FRAME.match(line):
            stacks[-1].append(Frame.at(found[1], found[2]))
    failure.message = list({line.strip(): line for line in failure.message}.values())
    failure.frames += next(filter(None, map(own, stacks)), [])[::-1]
    return failure


def go_race(failure: Failure, lines: list[str]) -> Failure:
    """Fill `failure` from the race detector's report: where each of the two accesses was."""
    failure.message = ["WARNING: DATA RACE"]
    access = ""
    for line in lines:
        if line and not indent(line):
            access = line.partition(" at 0x")[0] if " at 0x" in line else ""
        elif access and (found := GO_FRAME.match(line)) and not (frame := Frame.at(found[1], found[2])).foreign:
            failure.message.append(f"{access} at {frame.text}")
            failure.frames.insert(0, frame)
            access = ""
    return failure


def ends_rust_panic(line: str) -> bool:
    return (
        not line or line.startswith(("test ", "thread '", "failures:", "---- ", "error: ")) or line in ("ok", "FAILED")
    )


def rust(failure: Failure, lines: Iterable[str]) -> Failure:
    """Fill `failure` from a test's output. What it printed before a panic is shown only if there is room."""
    site: list[Frame] = []
    trace: list[Frame] = []
    printed: list[str] = []
    for line in lines:
        if panic := RUST_PANIC.search(line):
            if not site:
                printed, failure.message = [text for text in failure.message if text], []
            site.append(Frame.at(panic[3], panic[4]))
            failure.message += [panic[2]] if panic[2] else []
        elif found := _RUST_FRAME.match(line):
            trace.append(Frame.at(found[1].removeprefix("./"), found[2]))
        elif not _RUST_NOISE.match(line):
            failure.message.append(line)
    failure.message += filter(_states_failure, printed)
    failure.extras += (f"printed: {text.strip()}" for text in printed[-2:] if not _states_failure(text))
    failure.frames += [frame for frame in trace[::-1] if frame not in site] + site[::-1]
    return failure
