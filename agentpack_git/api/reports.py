"""Seeing whether it helps."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from agentpack_git.errors import StateError
from agentpack_git.git.repo import discover
from agentpack_git.reports import stats as figures
from agentpack_git.reports.stats import Perf, Stats
from agentpack_git.store import places
from agentpack_git.store.state import State

if TYPE_CHECKING:
    from agentpack_git.reports.dashboard.page import Facts

_Place = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Dashboard:
    html: str
    path: str | None
    """Absolute. None if it was not written."""
    facts: "Facts"


def stats(*, cwd: _Place = None) -> Stats:
    """The hit rate, the latest pack by layer and view, and the tokens that were sent."""
    return figures.summarise(figures.gather(discover(cwd)))


def perf(history: int = 10, *, cwd: _Place = None) -> Perf:
    """The last `history` packs, retrievals and compressions, with their tokens and time."""
    return figures.perf(figures.gather(discover(cwd)), history)


def dashboard(output: _Place = None, *, write: bool = True, cwd: _Place = None) -> Dashboard:
    """One self-contained page, written to `output`, by default `.agentpack/dashboard.html`."""
    from agentpack_git.reports.dashboard import page

    repo = discover(cwd)
    found = page.gather(repo)
    html = page.render(found)
    if not write:
        return Dashboard(html, None, found)
    if output is None:
        return Dashboard(html, str(State(repo.root).write(places.DASHBOARD, html)), found)
    path = Path(cwd or ".", output).absolute()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(html, encoding="utf-8")
    except OSError as error:
        raise StateError(f"cannot write {output}: {error.strerror}", "name another file with `-o`") from error
    return Dashboard(html, str(path), found)
