"""The pack for "give me an overview": a folder's map, since no few files answer that."""

from collections.abc import Iterator

from agentpack_git.compiler import Compiled, Layer, Trim, fit
from agentpack_git.index import kinds
from agentpack_git.pack.brief import Brief
from agentpack_git.pack.builder import PackMaker
from agentpack_git.pack.registry import Registry
from agentpack_git.pack.sections import folder_sizes
from agentpack_git.store.records.pack import STRONG
from agentpack_git.style import Style
from agentpack_git.task_wording import overview_subject
from agentpack_git.text import quote_path

_TITLE_TOKENS = 30
"""The room that a map leaves for its heading."""


def folder_asked_for(brief: Brief) -> str | None:
    """The folder whose overview the task asks for, by its path, its name or the project's. None for any other task."""
    corpus, subject = brief.corpus, overview_subject(brief.task)
    if subject is None or not corpus.blobs:
        return None
    name = subject.removeprefix("./").strip("/")
    if name.lower() in ("", ".", corpus.repo.root.name.lower()):
        return ""
    folders = folder_sizes(corpus)
    ending = (one for one in folders if one.endswith(f"/{name}") and kinds.role(f"{one}/") != kinds.TEST)
    named = [name] if name in folders else list(ending)
    return f"{named[0]}/" if len(named) == 1 else None


def layer(brief: Brief, folder: str, style: Style, room: int) -> Layer:
    def forms() -> Iterator[str]:
        from agentpack_git.pack import maps  # Every pack imports this module, and few need a map.

        budget = (room if brief.filled else min(room, maps.BUDGET)) - _TITLE_TOKENS
        yield style.section(f"Map of {quote_path(folder or './')}", maps.of_folder(brief.corpus, folder, budget))
        yield ""

    return Layer("map", forms(), Trim.MAP)


class Overview(PackMaker):
    def __init__(self, brief: Brief, folder: str) -> None:
        super().__init__(brief, brief.task)
        self._folder = folder

    def _compile(self, style: Style) -> Compiled:
        fixed = self._fixed(self._sections(style))
        room = self._limit - fit(fixed, self._limit, self._count).tokens
        return fit([*fixed, layer(self._brief, self._folder, style, room)], self._limit, self._count)

    def _registry(self, shown: Compiled) -> Registry:
        return Registry(self._record(shown, (), (), STRONG), {}, {}, {})
