"""Fast paths: what a callback means, settled without a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from agentpack_git.errors import TargetError, UsageError
from agentpack_git.redact.nested import masked
from agentpack_git.skills.fields import Field
from agentpack_git.skills.library import InstalledSkills, SkillPack
from agentpack_git.skills.translations import Translations
from agentpack_git.text import nearest, one_line


@dataclass(frozen=True)
class Button:
    text: str
    callback: str


@dataclass(frozen=True)
class MenuPage:
    id: str
    title: str
    rows: tuple[tuple[Button, ...], ...]


@dataclass(frozen=True)
class FastAnswer:
    kind: str
    """`menu` or `translation`."""
    text: str
    page: MenuPage | None = None


class Menu:
    """One pack's pages and translations."""

    def __init__(self, pack: SkillPack, locale: str | None) -> None:
        self.pack = pack
        self.path = pack.locate(pack.manifest.menu, "menu.json")
        self.translations = Translations(pack)
        self._locale = locale

    @cached_property
    def pages(self) -> dict[str, MenuPage]:
        found = pages_in(self.pack.data(self.path)) if self.path else ()
        return {page.id: page for page, _ in found}

    def answer(self, callback: str) -> FastAnswer | None:
        """For `nav:PAGE`, `menu`, `i18n:KEY`, or a bare key or page."""
        if not callback.startswith(("nav:", "i18n:")) and callback != "menu":
            return self.answer(f"i18n:{callback}") or self.answer(f"nav:{callback}")
        if callback.startswith("i18n:"):
            text = self.translations.get(callback[5:], self._locale)
            return None if text is None else FastAnswer("translation", masked(text))
        homes = ("menu", "main", *self.pages)
        page = next(filter(None, map(self.pages.get, homes if callback == "menu" else [callback[4:]])), None)
        if not page:
            return None
        rows = tuple(tuple(Button(self._label(one.text), one.callback) for one in row) for row in page.rows)
        lines = (" | ".join(f"{one.text} [{masked(one.callback)}]" for one in row) for row in rows)
        title = self._label(page.title)
        return FastAnswer("menu", "\n".join((title, *lines)), MenuPage(page.id, title, rows))

    def label_of(self, callback: str) -> str | None:
        """The text of the button that sends `callback`."""
        return next((self._label(one.text) for one in self.buttons() if one.callback == callback), None)

    def buttons(self) -> list[Button]:
        return [button for page in self.pages.values() for row in page.rows for button in row]

    def _label(self, text: str) -> str:
        return str(masked(self.translations.get(text.removeprefix("i18n:"), self._locale) or text))


def pages_in(root: Field) -> Iterator[tuple[MenuPage, list[Field]]]:
    """Each page, with the field of each of its callbacks."""
    for page in (root["pages"] or root).items():
        if not (id := page["id"].text()):
            page.report("a menu page needs an `id`, a `title` and `rows`")
            continue
        rows, callbacks = [], []
        for row in page["rows"].items():
            whole = [one for one in row.items() if one["text"].text() and one["callback"].text()]
            if len(whole) < len(row.items()):
                row.report(f"each button of the page '{id}' needs `text` and `callback`")
            rows.append(tuple(Button(one["text"].text(), one["callback"].text()) for one in whole))
            callbacks += [one["callback"] for one in whole]
        yield MenuPage(id, page["title"].text() or id, tuple(filter(None, rows))), callbacks


def one_of(menus: Sequence[Menu], callback: str) -> Menu | None:
    """The one menu that knows a callback. If several do, the caller has to name a skill pack."""
    if len(menus) > 1:
        raise UsageError(
            f"several skill packs know the callback '{one_line(callback, 60)}'",
            f"add `--skill-pack` with one of {', '.join(menu.pack.name for menu in menus[:8])}",
        )
    return menus[0] if menus else None


def unknown(library: InstalledSkills, menus: Sequence[Menu], callback: str) -> TargetError:
    known = [name for menu in menus for name in (*(f"nav:{id}" for id in menu.pages), *menu.translations.keys())]
    broken = [problem for problem in library.problems([menu.pack for menu in menus]) if problem.severity == "error"]
    missing = f"no menu page, button or translation is named '{one_line(callback, 60)}'"
    if broken:
        return TargetError(f"{missing}; {broken[0]}", "correct that, then run `git agentpack skill check`")
    return TargetError(
        missing + nearest(callback, known), "see the buttons with `git agentpack compile --callback menu`"
    )
