"""The commands that read, write and share what is noted: `memory`, `remember`, `forget`, `sync` and others."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agentpack_git.cli.terminal import (
    agrees,
    bounded,
    can_ask,
    emit,
    emit_json,
    json_option,
    note,
    output_option,
    progress_line,
)
from agentpack_git.git.repo import discover
from agentpack_git.store.records.codec import dump
from agentpack_git.text import counted, date, one_line, quote_path

if TYPE_CHECKING:
    from agentpack_git.api.memory import Memory
    from agentpack_git.memory.feedback import Receipt
    from agentpack_git.memory.recall import CommitNotes, PastTask
    from agentpack_git.memory.sharing import Synced, Transfer

_MOST_COMMITS = 20
"""In the text, unless a limit is given."""
_SHOWN_WHEN_ASKING = 10


@click.command("memory")
@click.argument("words", metavar="[QUERY]", nargs=-1)
@click.option(
    "--task",
    metavar="[TEXT|ID]",
    is_flag=False,
    flag_value="auto",
    help="Only what bears on this task; with no value, on the saved one.",
)
@click.option("--timeline", is_flag=True, help="Tasks and facts together, by date.")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="The most of each. Default: 100.")
@click.option("--prune", is_flag=True, help="Forget the facts that are retired, or whose code was deleted.")
@click.option("--forget", "target", metavar="ID", help="The same as `forget ID`.")
@json_option
def memory_command(
    words: tuple[str, ...],
    task: str | None,
    timeline: bool,
    limit: int | None,
    prune: bool,
    target: str | None,
    as_json: bool,
) -> None:
    """List or search facts, tasks, commits and conversations."""
    from agentpack_git.api.memory import search_memory
    from agentpack_git.memory.feedback import forget
    from agentpack_git.memory.feedback import prune as prune_memory

    hiding = prune or target is not None
    if hiding and (words or task or (prune and target is not None)):
        raise click.UsageError("Give --prune or --forget on its own.", click.get_current_context())
    hidden = {}
    if hiding:
        hidden = _forgotten(prune_memory(discover()) if target is None else forget(discover(), target), as_json)
        if not as_json:
            return
    found = search_memory(" ".join(words), task=task, limit=limit or 100)
    if as_json:
        emit_json(dump(found) | hidden | ({"timeline": _events(found)} if timeline else {}))
    elif found.tasks or found.lessons or found.commits or found.conversations:
        text = "\n".join(_timeline(found) if timeline else _listing(found, limit or _MOST_COMMITS))
        emit(bounded(text, "--json"), page=True)
    elif words or task:
        note("Nothing matches. `git agentpack memory` lists the newest.")
    else:
        note("Nothing is remembered yet. Note a fact with `git agentpack remember`, or seed with `learn --since REV`.")
    if found.notice:
        note(found.notice)


def _listing(found: "Memory", most_commits: int) -> list[str]:
    from agentpack_git.memory.facts import lesson_lines
    from agentpack_git.memory.messages import lines_of
    from agentpack_git.transcripts.search import TITLE

    sections = {
        "Tasks": [line for task in found.tasks for line in _task_lines(task)],
        "Facts": [line for lesson in found.lessons for line in lesson_lines(lesson)],
        "Commits": [line for commit in found.commits[:most_commits] for line in lines_of(commit)],
        TITLE: [line for said in found.conversations for line in said.lines()],
    }
    if len(found.commits) > most_commits:
        sections["Commits"].append("[There are more. `--limit N` lists them.]")
    return ["\n  ".join((title, *lines)) for title, lines in sections.items() if lines]


def _task_lines(task: "PastTask") -> list[str]:
    edited = len(task.held) + len(task.missed)
    facts = [counted(len(task.commits), "commit")]
    facts += [f"the pack held {len(task.held)} of {counted(edited, 'edited file')}"] if edited else []
    facts += [f"missed {', '.join(map(quote_path, task.missed))}"] if task.missed else []
    return [f"{one_line(task.id, 64)}  {_date(task.time)}  {task.text}", f"    {'; '.join(facts)}"]


def _events(found: "Memory") -> list[dict[str, str]]:
    events = [(task.time, "task", one_line(task.id, 64), task.text) for task in found.tasks]
    events += [(lesson.time, lesson.kind, lesson.id, lesson.text) for lesson in found.lessons]
    events += [(commit.time, "commit", commit.id[:10], commit.subject) for commit in found.commits]
    events += [(said.time, said.speaker, said.agent, one_line(said.text)) for said in found.conversations]
    return [{"date": _date(when), "kind": kind, "id": id, "text": text} for when, kind, id, text in sorted(events)]


def _timeline(found: "Memory") -> list[str]:
    return ["{date}  {kind:8}  {id}  {text}".format_map(event) for event in _events(found)]


def _date(seconds: float) -> str:
    return date(seconds, "%Y-%m-%d %H:%M")


@click.command("remember")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option(
    "--about",
    "targets",
    metavar="TARGET",
    multiple=True,
    help="Its code: PATH, PATH::Class.method or PATH:10-40. Repeat it for more. Default: the project.",
)
@click.option("--replaces", metavar="ID", help="The fact that this one corrects.")
@json_option
def remember_command(words: tuple[str, ...], targets: tuple[str, ...], replaces: str | None, as_json: bool) -> None:
    """Note a short fact about some code, for whoever works on it next.

    Keep what the code does not show: a constraint, a trap, why the obvious fix is wrong, how to run something. The same
    words again confirm a fact. It stays in this clone until `sync`.
    """
    from agentpack_git.memory.remembering import remember, remembered_lines

    noted = remember(discover(), " ".join(words), targets, Path.cwd(), replaces)
    if as_json:
        emit_json(noted)
    else:
        emit("\n".join(remembered_lines(noted)))
    warn_if_waiting(noted.waiting)


@click.command("forget")
@click.argument("target", metavar="ID")
@json_option
def forget_command(target: str, as_json: bool) -> None:
    """Take back a fact that is wrong or out of date.

    No agent is shown it again. Its id stands beside it in a pack and in `memory`, and the first four characters will
    do. A task's id forgets that task. To correct a fact instead, use `remember TEXT --replaces ID`.
    """
    from agentpack_git.memory.feedback import forget

    forgotten = _forgotten(forget(discover(), target), as_json)
    if as_json:
        emit_json(forgotten)


def _forgotten(receipt: "Receipt", as_json: bool) -> dict[str, list[str]]:
    """Say what was forgotten, and return that for the JSON."""
    said = f"Forgot {', '.join(receipt.ids)}, here now and in other clones after `git agentpack sync`."
    said += " The notes' history still holds the text, so change any secret that was in it."
    (note if as_json else emit)(said if receipt.ids else "Nothing to prune.")
    warn_if_waiting(receipt.waiting)
    return {"forgotten": list(receipt.ids)}


@click.group("learn", invoke_without_command=True)
@click.option("--since", metavar="REV", help="Learn from every commit after REV, as when seeding a repository.")
@json_option
@output_option
@click.pass_context
def learn_command(ctx: click.Context, since: str | None, as_json: bool, output: Path | None) -> None:
    """Learn from the work in progress, or from past commits.

    The hooks do this at each commit. Most work teaches nothing, and a second run notes nothing more.
    """
    from agentpack_git.memory.facts import lesson_lines

    if ctx.invoked_subcommand is not None:
        return
    from agentpack_git.learning.on_demand import learn

    with progress_line() as progress:
        learned = learn(discover(), since, progress)
    if as_json:
        emit_json(learned, output)
    else:
        emit("\n".join(line for lesson in learned.lessons for line in lesson_lines(lesson)), output, page=True)
    warn_if_waiting(learned.waiting)
    source = counted(learned.commits, "commit") if since else "this work"
    if learned.lessons:
        note(f"{counted(len(learned.lessons), 'fact')} from {source}, {len(learned.new)} new.")
    else:
        note(f"Nothing to learn from {source}. To note a fact, end a commit message with `Fact: TEXT`.")


@learn_command.command("feedback")
@click.argument("verdict", type=click.Choice(["helpful", "not-helpful"]))
@click.option("--target", "targets", metavar="ID", multiple=True, help="The fact. Default: the latest `learn`'s.")
@click.option("--note", "reason", metavar="TEXT", default="", help="Why. It is noted, and shared by `sync`.")
@json_option
def feedback(verdict: str, targets: tuple[str, ...], reason: str, as_json: bool) -> None:
    """Retire a fact from future packs, or bring it back."""
    from agentpack_git.api.memory import lesson_feedback

    receipt = lesson_feedback(verdict == "helpful", targets, note=reason)
    if as_json:
        emit_json(receipt)
    else:
        done = "Marked as helpful" if verdict == "helpful" else "Retired"
        emit("\n".join(f"{done} {lesson.id}: {lesson.text}" for lesson in receipt.lessons))
    warn_if_waiting(receipt.waiting)
    if verdict != "helpful":
        note("To bring one back: `git agentpack learn feedback helpful --target ID`.")


@click.command("show")
@click.argument("revision", metavar="[REV]", default="HEAD")
@json_option
def show_command(revision: str, as_json: bool) -> None:
    """Explain a commit: its cost, its task, its pack, its facts and its loop."""
    from agentpack_git.memory.recall import on_commit

    repo = discover()
    noted = on_commit(repo, repo.resolve(revision))
    if as_json:
        emit_json(noted)
    else:
        emit(bounded("\n".join(_noted_lines(noted)), "--json"), page=True)


def _noted_lines(noted: "CommitNotes") -> list[str]:
    from agentpack_git.memory.facts import lesson_lines
    from agentpack_git.store.records.cost import Tokens

    lines = []
    if costs := noted.conversations:
        tokens = sum((cost.tokens for cost in costs), Tokens())
        steps, talks = counted(sum(cost.steps for cost in costs), "step"), len({cost.id for cost in costs})
        dollars = f", ${sum(cost.dollars for cost in costs):,.2f}" if all(cost.dollars for cost in costs) else ""
        lines += [
            "",
            f"Cost: {tokens.weighted:,.0f} weighted tokens{dollars}, in {steps} of {counted(talks, 'conversation')}",
        ]
        lines.append(f"  {tokens}")
    for pack in noted.packs:
        size = f"{counted(len(pack.files), 'file')}, {pack.tokens:,} of {pack.budget:,} tokens"
        lines += ["", f"Task: {pack.task}", f"Pack {one_line(pack.id, 64)}: {size}"]
        edited = {"held": pack.held, "missed": pack.missed, "retrieved": pack.retrieved}
        lines += [f"  {name}: {', '.join(map(quote_path, names))}" for name, names in edited.items() if names]
        if not pack.held and not pack.missed:
            lines.append("  no edit counts: the files are new, were counted or dirty before, or the commit is sweeping")
    if noted.lessons:
        lines += ["", "Facts", *(f"  {line}" for lesson in noted.lessons for line in lesson_lines(lesson))]
    for loop in noted.loops:
        facts = f"Loop {loop['id']}: {loop.get('stop_reason')}; iterations: {loop.get('iterations')}"
        risk = loop.get("risk")
        lines += ["", one_line(facts + (f"; risk: {risk.get('level')}" if isinstance(risk, dict) else ""))]
    nothing = ["", "Nothing is noted on this commit. `git agentpack sync` fetches what others noted."]
    return [f"commit {noted.commit}", f"    {noted.subject}", *(lines or nothing)]


@click.command("sync")
@click.argument("remote", required=False)
@click.option("-y", "--yes", is_flag=True, help="Publish without asking, even for the first time.")
@click.option("--fetch-only", is_flag=True, help="Take the remote's notes, and publish nothing.")
@click.option("-n", "--dry-run", is_flag=True, help="Show what would come, and in full what would go. Change nothing.")
@json_option
def sync_command(remote: str | None, yes: bool, fetch_only: bool, dry_run: bool, as_json: bool) -> None:
    """Share facts and other notes with a remote.

    Only records about commits that the remote has are published, exactly as --dry-run shows them. They hold facts, task
    titles, paths and figures, never file content.
    """
    from agentpack_git.memory.sharing import sync

    done = sync(discover(), remote, lambda plan: yes or _ask(plan), fetch_only=fetch_only, dry_run=dry_run)
    received, sent = counted(len(done.received), "record"), counted(len(done.sent), "record")
    if as_json:
        emit_json(done)
    elif dry_run:
        lines = [f"Would receive {received} from {done.remote}.", *_transfer_lines(done.received)]
        emit(
            "\n".join([*lines, f"Would send {sent} to {done.remote}.", *_transfer_lines(done.sent, whole=True)]),
            page=True,
        )
    else:
        emit(f"Received {received} from {done.remote}" + ("." if fetch_only else f", and sent {len(done.sent):,}."))
    if done.unpushed:
        note(f"Kept back {counted(done.unpushed, 'record')} about work that is not pushed to {done.remote}.")


def _ask(planned: "Synced") -> bool:
    if can_ask():
        note(f"Notes have not gone to {planned.remote} before. Whoever can read it will see records like these:")
        note("\n".join(_transfer_lines(planned.sent[:_SHOWN_WHEN_ASKING])))
    return agrees(f"Publish {counted(len(planned.sent), 'record')}?")


def _transfer_lines(transfers: "Sequence[Transfer]", *, whole: bool = False) -> list[str]:
    return [
        f"  {one.commit[:10]}  {one.topic:7}  {one.id}  {one.summary}" + (f"\n    {one.line}" if whole else "")
        for one in transfers
    ]


def warn_if_waiting(reason: str) -> None:
    if reason:
        note(f"warning: {reason}; this waits in .agentpack/ and is noted as soon as it can be")
