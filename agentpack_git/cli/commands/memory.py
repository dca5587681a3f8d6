"""`git agentpack memory`."""

from typing import TYPE_CHECKING

import click

from agentpack_git.cli.commands._memory import lesson_lines, paths, warn_if_waiting
from agentpack_git.cli.terminal import bounded, emit, emit_json, json_option, note
from agentpack_git.text import counted, date, one_line

if TYPE_CHECKING:
    from agentpack_git.api.memory import Memory
    from agentpack_git.memory.recall import PastTask

GROUP = "Memory"

_MOST_COMMITS = 20
"""In the text, unless a limit is given."""


@click.command("memory")
@click.argument("words", metavar="[QUERY]", nargs=-1)
@click.option(
    "--task",
    metavar="[TEXT|ID]",
    is_flag=False,
    flag_value="auto",
    help="Only what bears on this task; with no value, on the saved one.",
)
@click.option("--timeline", is_flag=True, help="Tasks and lessons together, by date.")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="The most of each. Default: 100.")
@click.option("--prune", is_flag=True, help="Forget the lessons that are retired, or whose code was deleted.")
@click.option("--forget", "target", metavar="ID", help="Hide a lesson or a task, in every clone after `sync`.")
@json_option
def command(
    words: tuple[str, ...],
    task: str | None,
    timeline: bool,
    limit: int | None,
    prune: bool,
    target: str | None,
    as_json: bool,
) -> None:
    """List recent tasks and lessons, or search them and commit messages."""
    from agentpack_git.api.memory import forget, prune_memory, search_memory
    from agentpack_git.store.records.codec import dump

    hiding = prune or target is not None
    if hiding and (words or task or (prune and target is not None)):
        raise click.UsageError("Give --prune or --forget on its own.", click.get_current_context())
    hidden = {}
    if hiding:
        receipt = prune_memory() if target is None else forget(target)
        hidden = {"forgotten": list(receipt.ids)}
        said = f"Forgot {', '.join(receipt.ids)}, here now and in other clones after `git agentpack sync`."
        said += " The notes' history still holds the text, so change any secret that was in it."
        (note if as_json else emit)(said if receipt.ids else "Nothing to prune.")
        warn_if_waiting(receipt.waiting)
        if not as_json:
            return
    found = search_memory(" ".join(words), task=task, limit=limit or 100)
    if as_json:
        emit_json(dump(found) | hidden | ({"timeline": _events(found)} if timeline else {}))
    elif found.tasks or found.lessons or found.commits:
        text = "\n".join(_timeline(found) if timeline else _listing(found, limit or _MOST_COMMITS))
        emit(bounded(text, "--json"), page=True)
    elif words or task:
        note("Nothing matches. `git agentpack memory` lists the newest.")
    else:
        note("Nothing is remembered yet. Note a fact with `git agentpack remember`, or seed with `learn --since REV`.")
    if found.notice:
        note(found.notice)


def _listing(found: "Memory", most_commits: int) -> list[str]:
    from agentpack_git.memory.messages import lines_of

    sections = {
        "Tasks": [line for task in found.tasks for line in _task_lines(task)],
        "Lessons": [line for lesson in found.lessons for line in lesson_lines(lesson)],
        "Commits": [line for commit in found.commits[:most_commits] for line in lines_of(commit)],
    }
    if len(found.commits) > most_commits:
        sections["Commits"].append("[There are more. `--limit N` lists them.]")
    return ["\n  ".join((title, *lines)) for title, lines in sections.items() if lines]


def _task_lines(task: "PastTask") -> list[str]:
    edited = len(task.held) + len(task.missed)
    facts = [counted(len(task.commits), "commit")]
    facts += [f"the pack held {len(task.held)} of {counted(edited, 'edited file')}"] if edited else []
    facts += [f"missed {paths(task.missed)}"] if task.missed else []
    return [f"{one_line(task.id, 64)}  {_date(task.time)}  {task.text}", f"    {'; '.join(facts)}"]


def _events(found: "Memory") -> list[dict[str, str]]:
    events = [(task.time, "task", one_line(task.id, 64), task.text) for task in found.tasks]
    events += [(lesson.time, lesson.kind, lesson.id, lesson.text) for lesson in found.lessons]
    events += [(commit.time, "commit", commit.id[:10], commit.subject) for commit in found.commits]
    return [{"date": _date(when), "kind": kind, "id": id, "text": text} for when, kind, id, text in sorted(events)]


def _timeline(found: "Memory") -> list[str]:
    return ["{date}  {kind:8}  {id}  {text}".format_map(event) for event in _events(found)]


def _date(seconds: float) -> str:
    return date(seconds, "%Y-%m-%d %H:%M")
