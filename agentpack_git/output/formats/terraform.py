"""The plans, applies and errors of Terraform and OpenTofu."""

import re

from agentpack_git.lazy_regex import lazy
from agentpack_git.output.fragments import Rank
from agentpack_git.output.frames import Frame
from agentpack_git.output.parsed_log import Failure, LogPage, LogReport, indent

_CHANGE = lazy(r"  # (\S.* (?:will be |must be |will no longer be |has moved to |has been deleted|has changed).*)")
_LOSS = lazy(r" (?:be (?:destroyed|replaced)|been deleted)\b")
_TOTALS = lazy(r"Plan: \d+ to |(?:Apply|Destroy) complete! |No changes\. ")
_PROGRESS = lazy(
    r"\S.*?: (?:Refreshing state|Reading|Creating|Modifying|Destroying|Still \w+)\.\.\.|\S.*?: Read complete after "
)
_DONE = lazy(r"\S.*?: (?:Creation|Modifications|Destruction) complete after ")
_BOILERPLATE = lazy(
    r"\w+ used the selected providers|plan\. Resource actions are|\w+ will perform the following|Note: You didn't use"
    r"|guarantee to take exactly|(?:  [-+~]|-/\+|\+/-| <=) (?:create|update in-place|destroy|read)\b"
)
_PLACE = lazy(r" +on (\S+) line (\d+)")
_ATTRIBUTES = 6
"""This many changed attributes are kept for each resource, so that one resource cannot crowd out the others."""


def read(page: LogPage, report: LogReport) -> None:
    """The totals come first, and then what is destroyed or replaced."""
    finished = any(line.startswith(("Apply complete! ", "Destroy complete! ")) for line in page.lines)
    for index, line in page.free():
        if _TOTALS.match(line):
            report.add_result(line, Rank.ESSENTIAL, turn=-2)
            page.claim(index)
    for index, line in page.free():
        if (change := _CHANGE.match(line)) and _LOSS.search(line):
            _loss(change[1], _body(page, index), report)
    for index, line in page.free():
        if change := _CHANGE.match(line):
            _change(change[1], _body(page, index), report)
        elif line in ("Changes to Outputs:", "Outputs:"):
            first = page.until(index + 1, bool)
            body = page.take(index, page.until(first, lambda text: not re.match(r"\s|\w+ = |[\])}]", text)))
            for turn, text in enumerate(filter(None, (line, *body))):
                report.add_result(text, Rank.MORE, turn)
        elif line.startswith(("│ Error: ", "│ Warning: ")):
            findings = report.failures if line.startswith("│ Error") else report.warnings
            findings.add(_diagnostic(page, index))
        elif _DONE.match(line) and not finished:  # How far an apply got matters if it stopped.
            report.add_result(line.partition(" after ")[0], Rank.MORE)
        elif not (_PROGRESS.match(line) or _DONE.match(line) or _BOILERPLATE.match(line)):
            continue
        page.claim(index)


def _body(page: LogPage, index: int) -> list[str]:
    end = page.until(index + 1, lambda line: _CHANGE.match(line) or (line and not re.match(r"\s|[-+]/[-+] ", line)))
    return page.take(index, end)


def _loss(change: str, body: list[str], report: LogReport) -> None:
    report.add_result(change, Rank.ESSENTIAL, turn=-1, unit="destroyed resource")
    reasons = [line for line in body if line.startswith("  # (") or line.endswith("# forces replacement")]
    for line in reasons[:_ATTRIBUTES]:
        report.add_result("  " + " ".join(line.removeprefix("  # ").split()), Rank.PLACE)


def _change(change: str, body: list[str], report: LogReport) -> None:
    report.add_result(change, Rank.IMPORTANT, unit="changed resource")
    if "be created" not in change:
        attributes = _changed_attributes(body)
        for turn, line in enumerate(attributes[:_ATTRIBUTES]):
            report.add_result(f"  {line}", Rank.MORE, turn)
        report.results_dropped += len(attributes[_ATTRIBUTES:])


def _changed_attributes(body: list[str]) -> list[str]:
    """Each changed attribute, named with the blocks that it lies in, as in `~ tags.size = 1 -> 2`."""
    found: list[tuple[int, str]] = []
    blocks: dict[int, str] = {}
    for line in body:
        depth = indent(line)
        if line.endswith("} -> (known after apply)"):
            # What the block holds is shown as removed, but will be computed anew.
            found = [
                (at, text) for at, text in found if at <= depth or not text.startswith(f"- {_path(blocks, depth)}")
            ]
        elif (change := re.match(r" {4,}([-+~]) (.*)", line)) and not line.endswith("(known after apply)"):
            blocks = {at: name for at, name in blocks.items() if at < depth}
            if line.endswith(("{", "[", "(")):
                blocks[depth] = change[2].split()[0].strip('"{[(')
            else:
                found.append((depth, f"{change[1]} {_path(blocks, depth)}{' '.join(change[2].split())}"))
    return [text for _, text in found]


def _path(blocks: dict[int, str], depth: int) -> str:
    return "".join(f"{name}." for at, name in blocks.items() if name and at < depth)


def _diagnostic(page: LogPage, index: int) -> Failure:
    body = [line[1:] for line in page.take(index, page.until(index + 1, lambda line: not line.startswith("│")))]
    failure = Failure("", page.numbers[index], [page.lines[index][2:]], label="")
    for line in body:
        if place := _PLACE.match(line):
            failure.frames = [Frame.at(place[1], place[2], f"{place[1]} line {place[2]}")]
            failure.name = failure.frames[0].text
        elif re.match(r" +\d+: ", line):
            failure.extras = [f"> {line.partition(': ')[2].strip()}"]
        else:
            failure.message.append(line)
    return failure
