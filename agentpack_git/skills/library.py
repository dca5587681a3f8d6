"""The skill packs of a repository. A pack's skills are looked at only when someone asks for them."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from typing import Any

from agentpack_git import yamlfile
from agentpack_git.config import Settings
from agentpack_git.errors import AgentpackError, SettingsError, TargetError, UsageError
from agentpack_git.git.repo import Repo
from agentpack_git.index.cache import with_cache
from agentpack_git.redact import redact
from agentpack_git.skills import LOOSE, PACKS, manifest, skill
from agentpack_git.skills.fields import Field, Problem, plain
from agentpack_git.skills.manifest import Manifest, Prose, Reference
from agentpack_git.skills.skill import Skill
from agentpack_git.skills.skill_files import PastSkillFiles, SkillFiles
from agentpack_git.text import fold, nearest, one_line, quote_path

DEFAULT = "default"
_GROUPING_DEPTH = 2
"""The most folders that may stand between a skills folder and a skill, as in `skills/writing/changelog/`."""
_SOULS = ("soul.md", "memory/soul.md", "SOUL.md", "soul-additions.md")
_CACHE_TOPIC = "skills 3"
"""Raise the number whenever `skill.parse` returns something else, so that old entries are not read."""
_MOST_PARSED = 10_000
"""The most files that are remembered for one work tree. Entries of deleted files would otherwise pile up."""
_LIST = "see `git agentpack skill list`"


class SkillPack:
    def __init__(self, library: "InstalledSkills", root: Field, folder_name: str, folder: str = "") -> None:
        """`root` is the manifest. `folder` is empty for the default pack, which gathers the loose skills."""
        self.library, self.files, self.folder = library, library.files, folder
        self.path, self.problems = root.file, root.problems
        self.manifest = Manifest(root, folder_name, library.settings)
        self.name = self.manifest.name

    @cached_property
    def skills(self) -> list[Skill]:
        found: dict[str, Skill] = {}
        for name, folder, path, stamp in self._places():
            with self.noting_errors(path):
                parse = partial(skill.parse, self.files, path, name)
                card, problems = self.library.parsed.get(path, f"{stamp} {name}", parse)
                self.problems += [Problem(*problem) for problem in problems]
                if card:
                    new = Skill(self.name, folder, path, *card)
                    if (first := found.setdefault(new.aliases[0], new)).path != path:
                        self.problems.append(Problem(path, 1, f"shadowed by {quote_path(first.path)}", "warning"))
        return list(found.values())

    def skill(self, name: str) -> Skill | None:
        folded = fold(name)
        called = [skill for skill in self.skills if folded in skill.aliases]
        return min(called, key=lambda skill: skill.aliases.index(folded), default=None)

    def card(self) -> str:
        about = self.manifest.description or self.manifest.display_name
        return f"{self.name}: {about or one_line(', '.join(skill.name for skill in self.offered()), 200)}"

    def offered(self) -> list[Skill]:
        return [skill for skill in self.skills if not skill.manual]

    def locate(self, named: Reference | None, *usual: str) -> str | None:
        """The real path of a file that the manifest names, or else of the first of `usual` that exists."""
        if not self.folder:
            return None
        paths = [named.text] if named else usual
        found = (None if path[0] == "/" else self.files.real(f"{self.folder}/{path}", self.folder) for path in paths)
        real = next(filter(None, found), None)
        if named and not real:
            self.report(named.line, f"'{named.text}' is missing, hidden, or outside the pack's folder")
        return real

    def read(self, path: str | None) -> str:
        """A located file, masked. One that cannot be read is a problem, and empty."""
        if path:
            with self.noting_errors(path):
                return redact(self.files.text(path)).strip()
        return ""

    @contextmanager
    def noting_errors(self, path: str) -> Iterator[None]:
        """An error in reading this file ends the block, and becomes one of the pack's problems."""
        try:
            yield
        except AgentpackError as error:
            self.problems.append(Problem.of(error, path))

    def data(self, path: str, *, with_lines: bool = False) -> Field:
        """A menu or translation file, in JSON or YAML. What is wrong with it becomes one of the pack's problems.

        Finding the line of each value in JSON is slow, so it is done only `with_lines`.
        """
        value: Any = None
        lines: dict[tuple[str | int, ...], int] = {}
        try:
            if path.lower().endswith(".json"):
                value = json.loads(self.files.text(path))
                with suppress(AgentpackError):
                    lines = _read_yaml(self.files, path)[1] if with_lines else {}
            else:
                value, lines = _read_yaml(self.files, path)
        except AgentpackError as error:
            self.problems.append(Problem.of(error, path))
        except (ValueError, RecursionError) as error:
            why = getattr(error, "msg", "nested too deeply, or a number is too long")
            self.problems.append(Problem(path, getattr(error, "lineno", 1), f"not valid JSON: {why}"))
        return Field(path, value, lines, self.problems)

    def prose(self, prose: Prose) -> str:
        return self.read(self.locate(prose.file)) if prose.file else redact(prose.text)

    def soul(self) -> str:
        soul = self.prose(self.manifest.soul) if self.manifest.soul else self.read(self.locate(None, *_SOULS))
        return "\n\n".join(filter(None, (soul, self.read(self.locate(None, "rules-additions.md")))))

    def report(self, line: int, message: str, severity: str = "error") -> None:
        self.problems.append(Problem(self.path, line, one_line(redact(message), 400), severity))

    def present(self) -> Iterator[tuple[str, str, str, str]]:
        """(folder's name, folder, SKILL.md, stamp) for each skill on disk, whether or not the manifest lists it."""
        for top in (f"{self.folder}/skills",) if self.folder else LOOSE:
            if real := self.files.real(top):
                yield from self._search(real, _GROUPING_DEPTH)

    def _places(self) -> Iterator[tuple[str, str, str, str]]:
        if self.manifest.skills is None:
            yield from self.present()
            return
        present = {fold(place[0]): place for place in reversed(list(self.present()))}
        for named in self.manifest.skills:
            if place := present.get(fold(named.text)):
                yield place
            else:
                close = nearest(named.text, (place[0] for place in present.values()))
                self.report(named.line, f"no skills/{named.text}/SKILL.md{close}")

    def _search(self, top: str, depth: int) -> Iterator[tuple[str, str, str, str]]:
        for name, folder, is_folder in self.files.listing(top):
            if is_folder:
                for file in skill.FILES:
                    if found := self.files.stamped(f"{folder}/{file}"):
                        yield name, folder, *found
                        break
                else:
                    if depth and name != "node_modules":
                        yield from self._search(folder, depth - 1)


class InstalledSkills:
    def __init__(self, files: SkillFiles, settings: Settings) -> None:
        self.files = files
        self.settings = settings
        self.broken: dict[str, Problem] = {}
        """By folder name, why a pack could not be loaded."""
        self.parsed = _ParsedFiles(files.repo, "past" if isinstance(files, PastSkillFiles) else ascii(files.repo.root))
        self.loose = SkillPack(self, Field("", None, {}), DEFAULT)

    @cached_property
    def declared(self) -> list[SkillPack]:
        """The packs that have a manifest."""
        found: dict[str, SkillPack] = {}
        top = self.files.real(PACKS)
        for name, folder, is_folder in self.files.listing(top) if top else ():
            pack = self._load(name, folder) if is_folder and not name.startswith(".") else None
            if pack and (first := found.setdefault(fold(pack.name), pack)).path != pack.path:
                self.broken[name] = Problem(pack.path, 1, f"{quote_path(first.path)} has the name '{pack.name}' too")
        if default := found.get(DEFAULT):  # The loose skills must stay within reach.
            self.loose = SkillPack(self, Field("", None, {}), f"{default.name}-loose")
        return list(found.values())

    @cached_property
    def packs(self) -> list[SkillPack]:
        return [*self.declared, *([self.loose] if self.loose.skills else [])]

    def find(self, name: str) -> SkillPack | None:
        folded = fold(name)
        named = [pack for pack in self.declared if fold(pack.name) == folded]
        named += [pack for pack in self.declared if fold(pack.folder.rpartition("/")[2]) == folded]
        return named[0] if named else self.loose if fold(self.loose.name) == folded else None

    def pack(self, name: str) -> SkillPack:
        if pack := self.find(name):
            return pack
        if name in self.broken:
            raise SettingsError(str(self.broken[name]), "correct it, then run `git agentpack skill check`")
        close = nearest(name, (pack.name for pack in self.packs))
        raise UsageError(f"no skill pack is named '{one_line(name, 60)}'{close}", _LIST)

    def called(self, name: str, first: SkillPack | None = None) -> list[Skill]:
        """The skills that `name` or `pack:name` may mean. One in the pack `first` is the only one."""
        prefix, colon, rest = name.partition(":")
        if colon and (pack := self.find(prefix)) and (found := pack.skill(rest)):
            return [found]
        if first and (found := first.skill(name)):
            return [found]
        return [found for pack in self.packs if (found := pack.skill(name))]

    def skill(self, name: str, first: SkillPack | None = None) -> Skill:
        found = self.called(name, first)
        if len(found) > 1:
            raise UsageError(
                f"several skill packs have a skill named '{one_line(name, 60)}'",
                f"say which: {', '.join(skill.id for skill in found[:8])}",
            )
        if found:
            return found[0]
        for problem in self.problems(self.packs):
            if problem.severity == "error" and problem.file.split("/")[-2] == name.rpartition(":")[2]:
                raise TargetError(str(problem), "correct it, then run `git agentpack skill check`")
        names = (skill.id if ":" in name else skill.name for pack in self.packs for skill in pack.skills)
        raise TargetError(f"no skill is named '{one_line(name, 60)}'{nearest(name, names)}", _LIST)

    def problems(self, packs: Sequence[SkillPack]) -> list[Problem]:
        """What was found wrong so far, in `packs` and in whatever could not be loaded at all."""
        found = [*self.broken.values(), *self.loose.problems, *(problem for pack in packs for problem in pack.problems)]
        return sorted(set(found), key=lambda problem: (problem.file, problem.line, problem.message))

    @contextmanager
    def remembering(self) -> Iterator["InstalledSkills"]:
        """Afterwards, what was parsed goes to the cache."""
        try:
            yield self
        finally:
            self.parsed.save()

    def _load(self, name: str, folder: str) -> SkillPack | None:
        found = next(filter(None, (self.files.stamped(f"{folder}/{file}") for file in manifest.FILES)), None)
        path = found[0] if found else f"{folder}/{manifest.FILES[0]}"
        try:
            if not found:
                raise SettingsError("missing, so the folder is not a skill pack")
            value, lines = self.parsed.get(path, found[1], lambda: _read_yaml(self.files, path))
            if not isinstance(value, dict):
                raise SettingsError("the file must hold `key: value` pairs")
        except AgentpackError as error:
            self.broken[name] = Problem.of(error, path)
            return None
        return SkillPack(self, Field(path, value, lines), name, folder)


def _read_yaml(files: SkillFiles, path: str) -> tuple[Any, dict[tuple[str | int, ...], int]]:
    """A file's plain value, and the line of each key."""
    text = files.text(path)
    if len(text) > yamlfile.MAX_BYTES:
        raise SettingsError(f"larger than the limit of {yamlfile.MAX_BYTES >> 10} KB")
    document = yamlfile.parse(text, quote_path(path))
    return plain(document), document.lines


class _ParsedFiles:
    """Parsed front matter and manifests, cached in one record for a work tree so that 300 skills cost one look-up."""

    def __init__(self, repo: Repo, key: str) -> None:
        self._repo, self._key = repo, key
        self._known: dict[str, tuple[str, Any, str]] | None = None
        self._changed = False

    def get(self, name: str, stamp: str, parse: Callable[[], Any]) -> Any:
        """What `parse` returns, in plain values. Its `SettingsError` is remembered too."""
        if self._known is None:
            stored = with_cache(self._repo, lambda cache: cache.recall(_CACHE_TOPIC, [self._key]))
            self._known = stored.get(self._key, {})
        if name not in self._known or self._known[name][0] != stamp:
            try:
                self._known[name] = stamp, parse(), ""
            except SettingsError as error:
                self._known[name] = stamp, None, error.message
            self._changed = True
        _, value, refusal = self._known[name]
        if refusal:
            raise SettingsError(refusal)
        return value

    def save(self) -> None:
        if self._changed and self._known:
            newest = dict(list(self._known.items())[-_MOST_PARSED:])
            with_cache(self._repo, lambda cache: cache.remember(_CACHE_TOPIC, {self._key: newest}, keep=16))
            self._changed = False
