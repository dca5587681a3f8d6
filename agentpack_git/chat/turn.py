"""Compiling one turn: a fast path if there is one, then the quota, routing, and only the layers that the turn needs."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Any

from agentpack_git import tokens
from agentpack_git.chat import quota
from agentpack_git.chat.layers import HISTORY_SHARE, Forms, Parts, ShrinkingLayer, arrange
from agentpack_git.errors import AgentpackError, StateError, UsageError
from agentpack_git.redact import redact
from agentpack_git.skills import menus, pack_memory, queries, routing, sessions
from agentpack_git.skills.library import InstalledSkills, SkillPack
from agentpack_git.skills.manifest import Mode
from agentpack_git.skills.menus import Menu, MenuPage
from agentpack_git.skills.sessions import SessionState
from agentpack_git.skills.skill import Skill
from agentpack_git.store import events
from agentpack_git.store.records.pack import LayerCost
from agentpack_git.store.state import State
from agentpack_git.text import fold, nearest, one_line

if TYPE_CHECKING:
    from agentpack_git.chat.history import Compressed, Summariser

_COMMAND = re.compile(r"(?s)/([^\s/@]+)(?:@\w+)?(?:\s+(.*))?")
_KEY = re.compile(r"(?:nav|i18n):\S+|\w+(?:\.[\w-]+)+")
"""Matches a message that can only be meant as a callback, such as `nav:help` or `menu.title`."""
_LESSONS = 3
"""The most lessons that one turn quotes."""
_MOST_WARNINGS = 5
"""The most problems that one turn repeats. `skill check` lists them all."""


@dataclass(frozen=True)
class Turn:
    """What is asked for."""

    message: str = ""
    """Clean and masked."""
    skill_pack: str | None = None
    mode: str | None = None
    session: str | None = None
    history: str | os.PathLike[str] | Sequence[Mapping[str, Any]] | None = None
    callback: str | None = None
    locale: str | None = None
    allow: frozenset[str] | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    max_tokens: int | None = None
    summariser: "Summariser | None" = None


@dataclass(frozen=True)
class Prompt:
    skill_pack: str | None
    """None where no pack clearly wins."""
    text: str
    """The whole prompt; on a fast path, the answer."""
    fast_path: str | None = None
    """`menu` or `translation` where no model is needed."""
    messages: tuple[dict[str, Any], ...] = ()
    """The same prompt for a chat API, which takes `tools` beside it."""
    tools: tuple[dict[str, Any], ...] = ()
    tokens: int = 0
    layers: tuple[LayerCost, ...] = ()
    max_tokens: int = 0
    tokenizer: str = ""
    mode: str | None = None
    active_skill: str | None = None
    skills: tuple[str, ...] = ()
    """The pack's skills, the likeliest for the message first."""
    menu: MenuPage | None = None
    session: str | None = None
    warnings: tuple[str, ...] = ()


def compile_turn(library: InstalledSkills, turn: Turn) -> Prompt:
    return _Compilation(library, turn).run()


class _Compilation:
    def __init__(self, library: InstalledSkills, turn: Turn) -> None:
        self.library, self.turn, self.repo = library, turn, library.files.repo
        self.state = State(self.repo.root)
        self.stored = sessions.read(self.state, turn.session)
        self.named = None if turn.skill_pack is None else library.pack(turn.skill_pack)
        self.usual = self.named or (library.find(self.stored.skill_pack) if self.stored.skill_pack else None)
        """The pack to try first."""
        self.warnings = list(library.settings.warnings)

    def run(self) -> Prompt:
        prompt = self._fast_path()
        if not prompt:
            quota.check(self.repo, self.library.settings, self.turn.session)
            prompt = self._turn() if self.turn.callback is None else self._button(self.turn.callback)
            try:
                quota.record(self.repo, self.turn.session, prompt.tokens, "estimate")
            except StateError as error:
                self.warnings.append(f"{error.message}; this prompt is not counted against the quota")
        events.log(
            self.state,
            events.PromptCompiled(skill_pack=prompt.skill_pack, fast_path=prompt.fast_path, tokens=prompt.tokens),
        )
        used = [pack for pack in self.library.declared if pack.name == prompt.skill_pack or not prompt.skill_pack]
        errors = [str(problem) for problem in self.library.problems(used) if problem.severity == "error"]
        if len(errors) > _MOST_WARNINGS:
            errors[_MOST_WARNINGS:] = [f"{len(errors) - _MOST_WARNINGS} more; see `git agentpack skill check`"]
        return replace(prompt, session=self.turn.session, warnings=(*self.warnings, *errors))

    def _menus(self) -> Iterator[list[Menu]]:
        """The menus to look in: the usual pack's, and failing that everyone's."""
        if self.usual:
            yield [Menu(self.usual, self.turn.locale)]
        if not self.named:
            yield [Menu(pack, self.turn.locale) for pack in self.library.declared]

    def _fast_path(self) -> Prompt | None:
        callback, message = self.turn.callback, self.turn.message
        if callback is None and (message == "/menu" or _KEY.fullmatch(message)):
            callback = message.removeprefix("/")
        if callback is None or callback.startswith(("skill:", "pack:")):
            return None
        for group in self._menus():
            answers = {menu: answer for menu in group if (answer := menu.answer(callback))}
            if menu := menus.one_of(list(answers), callback):
                text, page = answers[menu]
                return Prompt(menu.pack.name, text, "menu" if page else "translation", menu=page)
        return None

    def _button(self, callback: str) -> Prompt:
        """A callback that needs a model."""
        kind, _, name = callback.partition(":")
        if kind == "pack":
            pack = self.library.pack(name)
            self._remember(SessionState(pack.name))
            return self._scoped(pack, None, self.turn.message)
        groups = list(self._menus())
        owners = ([menu for menu in group if menu.label_of(callback)] for group in groups)
        menu = menus.one_of(next(filter(None, owners), []), callback)
        self.turn = replace(self.turn, message=self.turn.message or (menu and menu.label_of(callback)) or "")
        if kind == "skill":
            pack, skill, body = self._promote(self._skill(name, menu.pack if menu else self.usual))
            self.turn = replace(self.turn, message=self.turn.message or f"/{skill.name}")
            forms = self._forms(pack)
            parts = {
                "soul": ShrinkingLayer(forms.prose(pack.soul())),
                "skill_body": ShrinkingLayer(forms.body(skill, body)),
            }
            return replace(self._finish(pack, forms, parts), active_skill=skill.name)
        if not menu or kind in ("nav", "i18n"):
            raise menus.unknown(self.library, groups[-1], callback)
        # Any other button is as if its words had been typed.
        self.named = self.usual = menu.pack
        return self._turn()

    def _turn(self) -> Prompt:
        message = self.turn.message
        if command := _COMMAND.fullmatch(message):
            if self.named and not self.named.skill(command[1].removeprefix(f"{self.named.name}:")):
                self._no_command(command[1], [self.named])
            elif self.library.called(command[1], self.usual):
                pack, skill, body = self._promote(self._skill(command[1], self.usual))
                return self._scoped(pack, (skill, body), command[2] or "")
            else:
                self._no_command(command[1], self.library.packs)
        if self.usual and self.usual.name == self.stored.skill_pack and self.stored.skill:
            if active := self._still_active(self.usual):
                return self._scoped(self.usual, active, message)
            self.warnings.append(f"the session's skill '{self.stored.skill}' is gone or broken")
        return self._routed(message)

    def _routed(self, message: str) -> Prompt:
        packs = [self.named] if self.named else self.library.packs
        if not packs:
            self.warnings.append("no skills could be loaded from .agents/packs, .agents/skills or .claude/skills")
            return replace(self._scoped(self.library.loose, None, message), skill_pack=None)
        winner, likeliest = routing.route(packs, message)
        # "Yes, go on" names no pack, and belongs to the one before.
        if not (pack := winner or self.usual):
            forms = self._forms(None)
            cards = forms.pack_cards([one.card() for one in packs], [one.card() for one in likeliest])
            return self._finish(None, forms, {"pack_cards": ShrinkingLayer(cards)})
        prompt = self._scoped(pack, None, message)
        if not self.stored.skill:
            self._remember(SessionState(pack.name))
        return prompt

    def _skill(self, name: str, first: SkillPack | None) -> Skill:
        skill = self.library.skill(name, first)
        if self.named and skill.pack != self.named.name:
            raise UsageError(
                f"the skill '{skill.name}' is in {skill.pack}, not {self.named.name}", "drop `--skill-pack`"
            )
        return skill

    def _no_command(self, name: str, packs: Sequence[SkillPack]) -> None:
        close = nearest(name, (skill.name for pack in packs for skill in pack.skills))
        self.warnings.append(f"no skill is named '{one_line(name, 60)}', so the message is plain text{close}")

    def _promote(self, skill: Skill) -> tuple[SkillPack, Skill, str]:
        pack = self.library.pack(skill.pack)
        self._mode(pack)  # A call that will be refused must not change the session.
        return pack, skill, sessions.view(self.library.files, skill, self.turn.session).text

    def _still_active(self, pack: SkillPack) -> tuple[Skill, str] | None:
        with suppress(AgentpackError):
            if skill := pack.skill(self.stored.skill):
                return skill, skill.body(pack.files)
        return None

    def _remember(self, session: SessionState) -> None:
        with suppress(StateError):
            sessions.write(self.state, self.turn.session, session)

    def _mode(self, pack: SkillPack) -> Mode | None:
        modes, asked = pack.manifest.modes, self.turn.mode
        found = next(
            (mode for name, mode in modes.items() if fold(name) == fold(asked or pack.manifest.default_mode)), None
        )
        if asked is not None and not found:
            raise UsageError(
                f"the skill pack {pack.name} has no mode named '{one_line(asked, 60)}'{nearest(asked, modes)}",
                f"use one of {', '.join(modes)}" if modes else "leave `--mode` out",
            )
        return found

    def _forms(self, pack: SkillPack | None) -> Forms:
        context = pack.manifest.context if pack else self.library.settings
        return Forms(context.budget(self.turn.max_tokens, None), cache(tokens.counter().count))

    def _scoped(self, pack: SkillPack, active: tuple[Skill, str] | None, words: str) -> Prompt:
        """`words` is the message without its `/command`."""
        forms, mode, skill = self._forms(pack), self._mode(pack), active[0] if active else None
        offered = pack.offered()
        if mode and mode.skills:
            offered = [one for one in offered if any(one.answers_to(named.text) for named in mode.skills)]
        (ranked, matched), stable = routing.ranked(offered, words), forms.all_cards(offered)
        parts = {
            "soul": ShrinkingLayer(forms.prose(pack.soul())),
            "skill_cards": ShrinkingLayer(chain(filter(None, [stable]), forms.ranked_cards(ranked, matched))),
            "memory": ShrinkingLayer(forms.memory(pack_memory.recall(pack, words), self._lessons(words))),
        }
        if mode:
            parts["mode"] = ShrinkingLayer(forms.prose(pack.prose(mode.prose), f"Mode: {one_line(mode.name)}"))
        eager = pack.manifest.context.skill_loading == "eager"
        if eager:
            parts["skill_bodies"] = self._bodies(pack, forms, [one for one in offered if one is not skill], ranked)
        if active:
            parts["skill_body"] = ShrinkingLayer(forms.body(*active))
            values = queries.turn_values(words, self.turn.session, self.turn.locale) | dict(self.turn.params)
            parts["rows"] = ShrinkingLayer(
                forms.rows(queries.fetch(pack, pack.manifest.queries_of([active[0]]), values))
            )
        schemas = self._tools(pack, [skill] if skill else offered if eager else [])
        parts["tools"] = ShrinkingLayer((schemas[:shown] for shown in range(len(schemas), -1, -1)), forms.tool_section)
        prompt = self._finish(pack, forms, parts, stable)
        names = tuple(one.name for one in ranked)
        return replace(
            prompt, mode=mode.name if mode else None, active_skill=skill.name if skill else None, skills=names
        )

    def _bodies(self, pack: SkillPack, forms: Forms, skills: list[Skill], ranked: list[Skill]) -> ShrinkingLayer:
        bodies = dict.fromkeys((skill.path for skill in skills), "")

        def read(skill: Skill) -> str:
            with pack.noting_errors(skill.path):
                bodies[skill.path] = bodies[skill.path] or skill.body(pack.files)
            return bodies[skill.path]

        part = ShrinkingLayer(forms.bodies(skills, [skill for skill in ranked if skill.path in bodies], read))
        if not all(f"Skill: {skill.name}\n" in part.text for skill in skills):
            self.warnings.append(f"not every body fits {forms.budget:,} tokens, so the least likely are left out")
        return part

    def _tools(self, pack: SkillPack, skills: Sequence[Skill]) -> list[dict[str, Any]]:
        """The schemas of the tools that these skills need and the permissions allow. We never run a tool."""
        declared, allow = pack.manifest, self.turn.allow
        for name in sorted(allow or ()):
            if name != "none" and not declared.grants(name) and not declared.grants(f"tools:{name}"):
                lacks = f"{pack.name} does not have the permission '{one_line(name, 60)}'"
                self.warnings.append(f"{lacks}; `--allow` only narrows")
        return [tool.schema() for tool in declared.tools_of(skills) if declared.permits(tool, allow)]

    def _lessons(self, words: str) -> list[str]:
        from agentpack_git.memory import recall

        try:
            found = recall.lessons(self.repo, words[:4000], _LESSONS, live=True) if words else []
        except AgentpackError as error:
            self.warnings.append(f"facts are left out: {error.message}")
            return []
        return [f"Fact {one_line(lesson.id, 20)}: {one_line(redact(lesson.text), 400)}" for lesson in found]

    def _history(self, pack: SkillPack, forms: Forms, taken: int) -> Iterator["Compressed"]:
        from agentpack_git.chat import messages
        from agentpack_git.chat.history import ChatHistory

        given = self.turn.history
        said = messages.read(given) if isinstance(given, str | os.PathLike) else messages.checked(list(given or ()))
        if said and said[0].get("role") in ("system", "developer"):
            self.warnings.append("the history's opening system message gives way to the compiled one")
            said = said[1:]
        conversation = ChatHistory(said, pack.manifest.context.history_window, self.turn.summariser)
        limit = max(forms.budget - taken - 8, int(forms.budget * HISTORY_SHARE))
        while True:
            yield (form := conversation.within(limit))
            if not form.tokens:
                return
            limit = int(form.tokens * 0.9)

    def _finish(self, pack: SkillPack | None, forms: Forms, parts: Parts, stable: str = "") -> Prompt:
        parts["message"] = ShrinkingLayer(forms.message(self.turn.message), forms.message_section)
        # Only a whole turn, which is the one kind of prompt that has cards, gets the history.
        if pack and "skill_cards" in parts and self.turn.history is not None:
            history_forms = self._history(pack, forms, sum(forms.count(part.text) for part in parts.values()))
            parts["history"] = ShrinkingLayer(
                history_forms, lambda form: form.text and forms.style.section("History", form.text)
            )
        whole = {name: part.text for name, part in parts.items()}
        compiled = arrange(parts, forms.budget, forms.count, stable)
        if lost := _losses(parts, whole):
            self.warnings.append(f"cut to fit {forms.budget:,} tokens: {', '.join(lost)}; `--max-tokens` allows more")

        history = parts["history"].value if "history" in parts else None
        system = "".join(text for name, text in compiled.parts.items() if name not in ("tools", "history", "message"))
        system = (system + (history.summary if history else "")).strip()
        said = parts["message"].value
        return Prompt(
            skill_pack=pack.name if pack else None,
            text=compiled.text,
            messages=(
                *([{"role": "system", "content": system}] if system else []),
                *(history.recent if history else ()),
                *([{"role": "user", "content": said}] if said else []),
            ),
            tools=tuple(parts["tools"].value) if "tools" in parts else (),
            tokens=compiled.tokens,
            layers=tuple(LayerCost(name, forms.count(text)) for name, text in compiled.parts.items()),
            max_tokens=forms.budget,
            tokenizer=tokens.counter().name,
        )


def _losses(parts: Parts, whole: dict[str, str]) -> list[str]:
    """What the budget cut that the turn needed. `whole` has each layer's text from before the cuts."""
    lost = [
        name.replace("_", " ")
        for name in ("soul", "mode", "skill_bodies", "skill_body", "tools", "message")
        if name in parts and (parts[name].text != whole[name] or "\n[… cut" in whole[name])
    ]
    if "history" in parts and parts["history"].value.condensed and not parts["history"].text:
        lost.append("all of the history")
    return lost
