"""A pack's translations. Each key falls back on its own: `pt-BR`, `pt`, another `pt-*`, the default, English."""

import re
from collections.abc import Iterator
from functools import cache, cached_property

from agentpack_git.skills.fields import Field
from agentpack_git.skills.library import SkillPack

_LOCALE = re.compile(r"[a-z]{2,3}(?:-[a-z0-9]{2,8}){0,3}")
_SURE_LOCALE = re.compile(r"[a-z]{2}(?:-[a-z0-9]{2,8}){0,3}")
_MAX_DEPTH = 8
"""Levels of nested keys that are followed in a translation file."""


def normalise(locale: str) -> str:
    """`pt_BR.UTF-8` is `pt-br`."""
    return re.split("[.@]", locale.strip())[0].replace("_", "-").lower()


class Translations:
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
            parts = normalise(wanted).split("-")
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
            if not _SURE_LOCALE.fullmatch(normalise(name)):
                whole = pack.data(place)
                parts = {normalise(key): part for key, part in whole.pairs()}
                tables = all(_LOCALE.fullmatch(key) and isinstance(part.value, dict) for key, part in parts.items())
                if tables and any(map(_SURE_LOCALE.fullmatch, parts)):
                    return {**parts}
                if not _LOCALE.fullmatch(normalise(name)):
                    return {"": whole}
            place, self._own = folder, normalise(name)
        return {
            normalise(name): real
            for name, real, _ in pack.files.listing(place)
            if name.lower().endswith((".json", ".yml", ".yaml"))
            and _LOCALE.fullmatch(normalise(name))
            and real.startswith(f"{pack.folder}/")
        }


def _flatten(table: Field, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.pairs():
        if isinstance(value.value, dict) and len(value.keys) < _MAX_DEPTH:
            yield from _flatten(value, f"{prefix}{key}.")
        elif text := "\n".join(value.texts()):
            yield prefix + key, text
