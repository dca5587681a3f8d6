"""A pack's menus and translations, which answer the press of a button without a model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from agentpack_git.errors import TargetError, UsageError
from agentpack_git.redact.nested import masked
from agentpack_git.skills.fields import Field
from agentpack_git.skills.library import InstalledSkills, SkillPack
from agentpack_git.text import nearest, one_line

_LOCALE = re.compile(r"[a-z]{2,3}(?:-[a-z0-9]{2,8}){0,3}")
_SURE_LOCALE = re.compile(r"[a-z]{2}(?:-[a-z0-9]{2,8}){0,3}")
_MAX_DEPTH = 8
"""Levels of nested keys that are followed in a translation file."""


@dataclass(frozen=True)
class Button:
    text: str
    callback: str


@dataclass(frozen=True)
class MenuPage:
    id: str
    title: str
    rows: tuple[tuple[Button, ...], ...]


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

    def answer(self, callback: str) -> tuple[str, MenuPage | None] | None:
        """The text for `nav:PAGE`, `menu`, `i18n:KEY`, or a bare key or page; and the page, if it is one."""
        if not callback.startswith(("nav:", "i18n:")) and callback != "menu":
            return self.answer(f"i18n:{callback}") or self.answer(f"nav:{callback}")
        if callback.startswith("i18n:"):
            text = self.translations.get(callback[5:], self._locale)
            return None if text is None else (masked(text), None)
        homes = ("menu", "main", *self.pages)
        page = next(filter(None, map(self.pages.get, homes if callback == "menu" else [callback[4:]])), None)
        if not page:
            return None
        rows = tuple(tuple(Button(self._label(one.text), one.callback) for one in row) for row in page.rows)
        lines = (" | ".join(f"{one.text} [{masked(one.callback)}]" for one in row) for row in rows)
        title = self._label(page.title)
        return "\n".join((title, *lines)), MenuPage(page.id, title, rows)

    def label_of(self, callback: str) -> str | None:
        """The text of the button that sends `callback`."""
        buttons = (button for page in self.pages.values() for row in page.rows for button in row)
        return next((self._label(one.text) for one in buttons if one.callback == callback), None)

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


def _normalise(locale: str) -> str:
    """`pt_BR.UTF-8` is `pt-br`."""
    return re.split("[.@]", locale.strip())[0].replace("_", "-").lower()


class Translations:
    """Each key falls back on its own: `pt-BR`, `pt`, another `pt-*`, the default, English."""

    def __init__(self, pack: SkillPack) -> None:
        self._pack = pack
        self._own = ""
        """The locale of the file that the manifest names."""
        self.table = cache(self._table)

    def get(self, key: str, locale: str | None) -> str | None:
        return next((table[key] for name in self._order(locale) if key in (table := self.table(name))), None)

    def keys(self) -> list[str]:
        return [key for name in self._sources for key in self.table(name)]

    def _order(self, locale: str | None) -> list[str]:
        known, order = list(self._sources), []
        for wanted in (locale or "", self._pack.manifest.default_locale or self._own, "en"):
            parts = _normalise(wanted).split("-")
            order += ["-".join(parts[:length]) for length in range(min(len(parts), 4), 0, -1) if parts[0]]
            order += [name for name in known if name and name.partition("-")[0] == parts[0]]
        return [name for name in dict.fromkeys((*order, *known)) if name in known]

    def _table(self, locale: str) -> dict[str, str]:
        source = self._sources[locale]
        return dict(_flatten(self._pack.data(source) if isinstance(source, str) else source))

    @cached_property
    def _sources(self) -> dict[str, str | Field]:
        """By locale: a file that is not yet read, or a part of the one file that holds them all."""
        pack = self._pack
        place = pack.locate(pack.manifest.i18n, "i18n")
        if not place:
            return {}
        if pack.files.stamped(place):
            folder, _, name = place.rpartition("/")
            # Three letters may be a language, or a word such as `all` or `nav`.
            if not _SURE_LOCALE.fullmatch(_normalise(name)):
                whole = pack.data(place)
                parts = {_normalise(key): part for key, part in whole.pairs()}
                tables = all(_LOCALE.fullmatch(key) and isinstance(part.value, dict) for key, part in parts.items())
                if tables and any(map(_SURE_LOCALE.fullmatch, parts)):
                    return {**parts}
                if not _LOCALE.fullmatch(_normalise(name)):
                    return {"": whole}
            place, self._own = folder, _normalise(name)
        return {
            _normalise(name): real
            for name, real, _ in pack.files.listing(place)
            if name.lower().endswith((".json", ".yml", ".yaml"))
            and _LOCALE.fullmatch(_normalise(name))
            and real.startswith(f"{pack.folder}/")
        }


def _flatten(table: Field, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.pairs():
        if isinstance(value.value, dict) and len(value.keys) < _MAX_DEPTH:
            yield from _flatten(value, f"{prefix}{key}.")
        elif text := "\n".join(value.texts()):
            yield prefix + key, text
