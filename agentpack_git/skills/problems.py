"""Everything that is wrong with the installed skills. Unlike a turn, this opens every file."""

import os
from contextlib import suppress

from agentpack_git.skills import LOOSE, PACKS, pack_memory, queries
from agentpack_git.skills.fields import Problem
from agentpack_git.skills.library import InstalledSkills, SkillPack
from agentpack_git.skills.menus import Menu, pages_in
from agentpack_git.text import fold, nearest


def check(library: InstalledSkills) -> list[Problem]:
    for pack in library.packs:
        for skill in pack.skills:
            with pack.noting_errors(skill.path):
                if not skill.body(pack.files):
                    pack.problems.append(Problem(skill.path, 1, "the skill has no body", "warning"))
        if pack.folder:
            _check_files(pack)
            _check_manifest_names(pack)
            _check_skill_names(pack)
            _check_owners(pack)
            _check_menu(pack)
    tops = (*LOOSE, *(f"{pack.folder}/skills" for pack in library.declared))
    return [
        *library.problems(library.packs),
        *(found for top in (PACKS, *tops) for found in _passed_over(library, top)),
    ]


def _passed_over(library: InstalledSkills, top: str) -> list[Problem]:
    """The folders and links under `top` that look like skills but are not loaded."""
    files, paths, found = library.files, [top], []
    if real := files.real(top):
        with suppress(OSError):
            for name in sorted(os.listdir(files.repo.root / real)):
                paths += [f"{real}/{name}", f"{real}/{name}/SKILL.md"]
        for _, folder, is_folder in files.listing(real) if top != PACKS else ():
            if is_folder and not any(name.lower().endswith("skill.md") for name in files.below(folder, 2)):
                found.append(Problem(folder, 1, "the folder has no SKILL.md that may be shown", "warning"))
    links = [path for path in paths if files.escapes(path)]
    links = [path for path in links if path.rpartition("/")[0] not in links]
    return found + [Problem(path, 1, "the link is broken, or leads out of the repository") for path in links]


def _check_files(pack: SkillPack) -> None:
    pack.soul()
    for mode in pack.manifest.modes.values():
        pack.prose(mode.prose)
    for path in (*pack_memory.paths(pack), pack.locate(pack.manifest.digest)):
        pack.read(path)
    queries.fetch(pack, pack.manifest.queries, queries.turn_values("check"))


def _check_manifest_names(pack: SkillPack) -> None:
    declared, names = pack.manifest, [skill.name for skill in pack.skills]
    users = (*declared.modes.values(), *declared.tools, *declared.queries)
    for named in (named for user in users for named in getattr(user, "skills", ())):
        if not pack.skill(named.text):
            pack.report(named.line, f"no skill is named '{named.text}'{nearest(named.text, names)}")
    for tool in declared.tools:
        for need in tool.permissions:
            if not declared.grants(need):
                pack.report(tool.line, f"the tool '{tool.name}' needs '{need}', which is not granted", "warning")


def _check_skill_names(pack: SkillPack) -> None:
    """The queries and tools that skills ask for, and whether the manifest lists each skill."""
    declared = pack.manifest
    query_names = [query.name for query in declared.queries]
    tools = [tool.name for tool in declared.tools]
    for skill in pack.skills:
        for name in skill.queries:
            if fold(name) not in map(fold, query_names):
                pack.problems.append(Problem(skill.path, 1, f"no query is named '{name}'{nearest(name, query_names)}"))
        for name in skill.tools:
            # A skill may also name its agent's own tools.
            if fold(name) not in map(fold, tools) and (close := nearest(name, tools, 0.8)):
                pack.problems.append(Problem(skill.path, 1, f"no tool is named '{name}'{close}", "warning"))
    if declared.skills is not None:
        listed = {fold(named.text) for named in declared.skills}
        for name, _, path, _ in pack.present():
            if fold(name) not in listed:
                pack.problems.append(Problem(path, 1, "not among `provided_skills`, so it is left out", "warning"))


def _check_owners(pack: SkillPack) -> None:
    """A tool or a query that belongs to no skill never reaches a prompt."""
    declared = pack.manifest
    used = [*declared.tools_of(pack.skills), *declared.queries_of(pack.skills)]
    for noun, listed in (("tool", declared.tools), ("query", declared.queries)):
        for one in listed:
            if one not in used and not one.skills:
                pack.report(one.line, f"no skill uses the {noun} '{one.name}'; give it `skills: [NAME]`", "warning")


def _check_menu(pack: SkillPack) -> None:
    menu = Menu(pack, None)
    keys = menu.translations.keys()
    pages = list(pages_in(pack.data(menu.path, with_lines=True))) if menu.path else []
    known = {"nav": [page.id for page, _ in pages], "i18n": keys, "skill": [skill.name for skill in pack.skills]}
    for callback in (callback for _, callbacks in pages for callback in callbacks):
        kind, _, name = callback.text().partition(":")
        if kind in known and name not in known[kind] and not (kind == "skill" and pack.library.called(name, pack)):
            callback.report(f"the callback '{kind}:{name}' leads nowhere{nearest(name, known[kind])}")
