"""`git agentpack sync`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from agentpack_git.cli.commands._setup import agrees, can_ask
from agentpack_git.cli.terminal import emit, emit_json, json_option, note
from agentpack_git.text import counted

if TYPE_CHECKING:
    from agentpack_git.memory.sharing import Synced, Transfer

GROUP = "Memory"

_SHOWN_WHEN_ASKING = 10


@click.command("sync")
@click.argument("remote", required=False)
@click.option("-y", "--yes", is_flag=True, help="Publish without asking, even for the first time.")
@click.option("--fetch-only", is_flag=True, help="Take the remote's notes, and publish nothing.")
@click.option("-n", "--dry-run", is_flag=True, help="Show what would come, and in full what would go. Change nothing.")
@json_option
def command(remote: str | None, yes: bool, fetch_only: bool, dry_run: bool, as_json: bool) -> None:
    """Share packs, lessons and loops with a remote.

    Only records about commits that the remote has are published, exactly as --dry-run shows them. They hold facts, task
    titles, paths and figures, never file content.
    """
    from agentpack_git.api.memory import sync
    from agentpack_git.store.records.codec import dump

    done = sync(remote, yes=yes or _ask, fetch_only=fetch_only, dry_run=dry_run)
    received, sent = counted(len(done.received), "record"), counted(len(done.sent), "record")
    if as_json:
        emit_json(dump(done))
    elif dry_run:
        lines = [f"Would receive {received} from {done.remote}.", *_lines(done.received)]
        emit("\n".join([*lines, f"Would send {sent} to {done.remote}.", *_lines(done.sent, whole=True)]), page=True)
    else:
        emit(f"Received {received} from {done.remote}" + ("." if fetch_only else f", and sent {len(done.sent):,}."))
    if done.unpushed:
        note(f"Kept back {counted(done.unpushed, 'record')} about work that is not pushed to {done.remote}.")


def _ask(planned: "Synced") -> bool:
    if can_ask():
        note(f"Notes have not gone to {planned.remote} before. Whoever can read it will see records like these:")
        note("\n".join(_lines(planned.sent[:_SHOWN_WHEN_ASKING])))
    return agrees(f"Publish {counted(len(planned.sent), 'record')}?")


def _lines(transfers: "Sequence[Transfer]", *, whole: bool = False) -> list[str]:
    return [
        f"  {one.commit[:10]}  {one.topic:7}  {one.id}  {one.summary}" + (f"\n    {one.line}" if whole else "")
        for one in transfers
    ]
