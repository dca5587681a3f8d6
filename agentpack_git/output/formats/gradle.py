"""Gradle. Compiler errors are read by `diagnostics`."""

import re

from agentpack_git.output.formats import stacks
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, LogPage, LogReport

_TEST = lazy(r"([^\s>].* > .*) (FAILED|PASSED|SKIPPED|STANDARD_OUT|STANDARD_ERROR)$")
_TASK = lazy(r"(?:> Task )?(:\S+)(?: ([A-Z-]+))?$")
_ADVICE = lazy(r"FAILURE: Build (?:failed|completed)|\d+: Task failed with an exception|Deprecated Gradle feat")


def read(page: LogPage, report: LogReport) -> None:
    tasks: dict[str, Failure] = {}
    for index, line in page.free():
        number = page.numbers[index]
        if test := _TEST.match(line):
            stop = page.under(index)
            if test[2] == "FAILED":
                report.failures.add(stacks.java(Failure(test[1], number), page.take(index, stop)))
            else:
                page.quote(index + 1, stop)
        elif task := _TASK.match(line):
            report.notice("gradle")
            if task[2] == "FAILED":
                tasks[task[1]] = Failure(task[1], number)
        elif re.match(r"\d+ tests? completed, ", line):
            report.end("gradle", line, failed="failed" in line)
        elif build := re.match(r"BUILD (FAILED|SUCCESSFUL)\b", line):
            report.end("gradle", build[0], failed=build[1] == "FAILED")
        elif line == "* What went wrong:":
            said = page.take(index, page.until(index + 1, lambda text: not text or text.startswith("* ")))
            named = re.match(r"Execution failed for task '(.*)'", said[0]) if said else None
            name = named[1] if named else "build"
            tasks[name] = Failure(
                name, number, [text.partition(" See the report at")[0] for text in said[bool(named) :]]
            )
        elif line == "* Try:":
            page.claim(index, page.until(index + 1, lambda text: not text.startswith(("> ", "Run with"))))
        elif not _ADVICE.match(line):
            continue
        page.claim(index)
    report.failures.extend(tasks.values())
