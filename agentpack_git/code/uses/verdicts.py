"""Whether a name in the code is a use of the symbol that was asked about.

A use is sure where the name was traced to the symbol, or to an override of it. It is a namesake only where the name
was traced to something that has nothing to do with the symbol. All else is unsure: a call through an interface or a
base class, and a receiver of unknown type.
"""

import re
from collections.abc import Container, Sequence
from enum import IntEnum
from functools import cached_property

from agentpack_git.code.outline.components import component_name
from agentpack_git.code.scopes import model
from agentpack_git.code.uses.dialects import dialect_of
from agentpack_git.code.uses.meanings import Declared, Foreign, Meaning, Module, Type, Unbound
from agentpack_git.code.uses.resolver import Resolver


class Relation(IntEnum):
    """Of the things that a name may stand for, the highest counts."""

    NAMESAKE = 0
    UNTRACED = 1
    RELATED = 2
    SURE = 3


class Judge:
    def __init__(
        self, resolver: Resolver, targets: Sequence[Declared], components: Container[str], *, all_bound: bool
    ) -> None:
        """`all_bound` is false where a symbol has no binding: it is gone, or is declared in a way without a rule."""
        self._resolver = resolver
        self._targets = targets
        self._components = components
        """The paths of the symbols that are whole files."""
        self._all_bound = all_bound
        self._owners = [owner for target in targets if (owner := resolver.owner(target))]
        self._verdicts: dict[Meaning, Relation] = {}

    def verdict(self, meanings: Sequence[Meaning]) -> Relation:
        for meaning in meanings:
            if meaning not in self._verdicts:
                self._verdicts[meaning] = self._verdict(meaning)
        return max((self._verdicts[meaning] for meaning in meanings), default=Relation.UNTRACED)

    def _verdict(self, meaning: Meaning) -> Relation:
        if meaning is None:
            return Relation.UNTRACED
        if isinstance(meaning, Declared):
            return self._of_declared(meaning)
        if isinstance(meaning, Unbound):
            may_be_global = not self._all_bound or any(map(_may_be_global, self._targets))
            return Relation.UNTRACED if may_be_global else Relation.NAMESAKE
        if isinstance(meaning, Module) and any(map(component_name, meaning.paths)):
            return Relation.SURE if any(path in self._components for path in meaning.paths) else Relation.NAMESAKE
        if isinstance(meaning, Module):
            is_home = not self._all_bound or any(target.file.path in meaning.paths for target in self._targets)
            return Relation.RELATED if is_home else Relation.NAMESAKE
        return Relation.RELATED if self._may_be_ours(meaning) else Relation.NAMESAKE

    def _may_be_ours(self, receiver: Foreign) -> bool:
        """Whether a value of a library's type may be an instance of the symbol's class."""
        if receiver.is_module:
            return False
        if not self._all_bound or any(dialect_of(target.file.language).open_types for target in self._targets):
            return True
        foreign = [ancestor.name for ancestor in self._ancestors if isinstance(ancestor, Foreign)]
        if receiver.name in (*foreign, *(owner.name for owner in self._owners)):
            return True
        return bool(foreign) and any(map(_may_override, self._targets))

    @cached_property
    def _ancestors(self) -> list[Type | Module | Foreign | None]:
        return [ancestor for owner in self._owners for ancestor in self._resolver.ancestors(owner)]

    def _of_declared(self, other: Declared) -> Relation:
        targets = [target for target in self._targets if _can_be_confused(other, target)]
        if any(other.identity == target.identity for target in targets):
            return Relation.SURE
        if self._all_bound and not targets:
            return Relation.NAMESAKE
        if not other.is_member:
            return Relation.RELATED if any(_are_twins(other, target) for target in targets) else Relation.NAMESAKE
        theirs = self._resolver.owner(other)
        if theirs is None or not self._all_bound:
            return Relation.RELATED
        lineage = self._resolver.ancestors(theirs)
        inherited = [target for target in targets if (owner := self._resolver.owner(target)) and owner in lineage]
        if any(map(_can_be_overridden, inherited)):
            return Relation.SURE
        is_related = any(self._are_related(other, theirs, target) for target in targets)
        return Relation.RELATED if is_related else Relation.NAMESAKE

    def _are_related(self, other: Declared, theirs: Type, target: Declared) -> bool:
        ours = self._resolver.owner(target)
        if ours is None:
            return target.is_member
        lineage = self._resolver.ancestors(theirs)
        if theirs in self._ancestors or ours in lineage:
            return True
        # A base that could not be traced may be the other type.
        if None in lineage or None in self._ancestors:
            return True
        if other.file.language == "rust":
            return any(map(self._is_interface, (ours, theirs))) and all(map(_belongs_to_a_trait, (other, target)))
        return self._fits(ours, theirs) or self._fits(theirs, ours)

    def _fits(self, candidate: Type, interface: Type) -> bool:
        """Whether one type can stand for another without saying so."""
        file = interface.file
        if not dialect_of(file.language).structural or not self._is_interface(interface):
            return False
        required = [
            name
            for name, binding in file.bound()
            if binding.scope == interface.body
            and binding.role != model.GENERIC
            and file.code[binding.offset + len(name)] != "?"
        ]
        is_literal = candidate.body >= 0 and candidate.file.scopes[candidate.body].kind == model.OBJECT
        return is_literal or all(self._resolver.may_have(candidate, name) for name in required)

    def _is_interface(self, candidate: Type) -> bool:
        if candidate.body >= 0 and candidate.file.scopes[candidate.body].kind == model.INTERFACE:
            return True
        return any(isinstance(base, Foreign) and base.name == "Protocol" for base in self._resolver.bases(candidate))


def _can_be_confused(one: Declared, other: Declared) -> bool:
    is_callable = {declared.binding.role == model.CALLABLE for declared in (one, other)}
    return len(is_callable) == 1 or not dialect_of(one.file.language).calls_apart


def _can_be_overridden(member: Declared) -> bool:
    """In Go, a method only hides that of an embedded type."""
    before = member.file.code[max(member.binding.offset - 200, 0) : member.binding.offset]
    return member.file.language != "go" and not re.search(r"\bprivate\b[^;{}\n]*$", before)


def _belongs_to_a_trait(member: Declared) -> bool:
    scope = member.file.scopes[member.binding.scope]
    header = member.file.code[max(scope.start - 500, 0) : scope.start]
    return scope.kind == model.INTERFACE or bool(re.search(r"\bimpl\b[^{]*\bfor\b[^{]*$", header))


def _may_be_global(target: Declared) -> bool:
    dialect = dialect_of(target.file.language)
    return (
        dialect.implicit_self
        or dialect.open_types
        or (not dialect.static and not target.is_member and target.binding.scope == 0)
    )


def _may_override(target: Declared) -> bool:
    """Where a check can narrow a library's type to ours, any member may be meant."""
    if not dialect_of(target.file.language).static:
        return True
    offset = target.binding.offset
    return bool(re.search(r"(?i)\boverride\b[^;{}]*$", target.file.code[max(offset - 300, 0) : offset]))


def _are_twins(one: Declared, other: Declared) -> bool:
    """Two forms of one definition: `a.js` and `a.d.ts`, two platforms, the parts of a partial class, or overloads."""
    start = one.file.scopes[one.binding.scope].start
    if re.search(r"\bdeclare (?:module|global)\b[^;{}]*$", one.file.code[max(start - 200, 0) : start]):
        return not other.is_member
    if one.binding.scope or other.binding.scope or other.is_member or one.file is other.file:
        return False
    if one.file.language in ("csharp", "kotlin"):
        return True
    ending = r"[^/]*$" if one.file.language == "go" else r"(?:\.d)?\.\w+$"
    return re.sub(ending, "", one.file.path) == re.sub(ending, "", other.file.path)
