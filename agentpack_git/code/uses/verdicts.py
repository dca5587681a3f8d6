"""Whether a name in the code is a use of the definitions that were asked about.

A use is sure where the name was traced to such a definition, or to an override of it. It is a namesake only with proof:
all that the name can be at run time was traced, and none of it can be the definition. Everything else is unsure.
"""

import re
from collections.abc import Container, Sequence
from enum import IntEnum
from functools import cache, cached_property

from agentpack_git.code import scopes
from agentpack_git.code.outline.languages import component_name
from agentpack_git.code.parsed_file import ParsedFile
from agentpack_git.code.uses import Declared, Foreign, Lookalike, Meaning, Module, Place, Type, Unbound, Value
from agentpack_git.code.uses.dialects import ECMASCRIPT, dialect_of
from agentpack_git.code.uses.names import is_fixture, takes_a_fixture
from agentpack_git.code.uses.resolver import Resolver

_VARIANT = re.compile(r"__mocks__/|(?:\.(?:d|ios|android|native|web|browser|node|server|client))*\.\w+$")
"""The part of a path that tells the forms of one module apart: its mock, its declarations, and its platforms."""


class Verdict(IntEnum):
    """What a place with a name is. Of the places on one line, the highest counts."""

    NAMESAKE = 0
    MENTION = 1
    UNTRACED = 2
    """It is unsure because nothing is known of it."""
    RELATED = 3
    """It is unsure although it was traced, as a call through an interface is."""
    SURE = 4


class Judge:
    def __init__(
        self, resolver: Resolver, targets: Sequence[Declared], components: Container[str], *, all_bound: bool
    ) -> None:
        """`components` holds the paths of the definitions that are whole files.

        `all_bound` is false if a definition is missing from `targets`: it is gone, or no scope rule knows its form.
        """
        self._resolver, self.targets, self._components, self.all_bound = resolver, targets, components, all_bound
        self._identities = {target.identity for target in targets}
        self._verdict = cache(self._judge)

    def verdict(self, meanings: Sequence[Meaning]) -> Verdict:
        declared = [meaning for meaning in meanings if isinstance(meaning, Declared)]
        if Verdict.SURE not in map(self._verdict, declared):
            return max(map(self._verdict, meanings), default=Verdict.UNTRACED)
        # Imports that lead to several definitions, as conditional ones do, leave open which of them is used.
        has_rival = any(self._verdict(one) == Verdict.NAMESAKE and _is_a_rival(one) for one in declared)
        return Verdict.RELATED if has_rival else Verdict.SURE

    def _judge(self, meaning: Meaning) -> Verdict:
        if meaning is None:
            return Verdict.UNTRACED
        if isinstance(meaning, Unbound):
            may_be_global = not self.all_bound or any(map(_may_be_global, self.targets))
            return Verdict.UNTRACED if may_be_global else Verdict.NAMESAKE
        if isinstance(meaning, Module) and any(map(component_name, meaning.paths)):
            return Verdict.SURE if any(path in self._components for path in meaning.paths) else Verdict.NAMESAKE
        if isinstance(meaning, Declared) and (meaning.identity in self._identities or self._overrides(meaning)):
            return Verdict.SURE
        return Verdict.RELATED if self._may_be_ours(meaning) else Verdict.NAMESAKE

    @cached_property
    def _owners(self) -> list[Type]:
        return list(dict.fromkeys(filter(None, map(self._resolver.owner, self.targets))))

    @cached_property
    def _ancestors(self) -> set[Value]:
        return {ancestor for owner in self._owners for ancestor in self._resolver.ancestors(owner)}

    def _overrides(self, other: Declared) -> bool:
        lineage = self._resolver.ancestors(theirs) if (theirs := self._resolver.owner(other)) else []
        overridable = (one for one in self.targets if _can_be_overridden(one) and _can_be_confused(other, one))
        return self.all_bound and bool(lineage) and any(self._resolver.owner(one) in lineage for one in overridable)

    def _may_be_ours(self, meaning: Declared | Lookalike | Module | Foreign) -> bool:
        if isinstance(meaning, Declared):
            if meaning.is_member and not self.all_bound:
                return True
            return any(_can_be_confused(meaning, one) and self._are_related(meaning, one) for one in self.targets)
        if isinstance(meaning, Module):
            return not self.all_bound or any(target.file.path in meaning.paths for target in self.targets)
        if isinstance(meaning, Foreign):
            return not meaning.is_module and (not self.all_bound or self._may_inherit_from(meaning))
        if meaning.of:
            return any(self._resolver.fits(owner, meaning.of) for owner in self._owners)
        return any(map(_may_serve_a_library, self.targets))

    def _may_inherit_from(self, library_type: Foreign) -> bool:
        """Whether a value of a library's type may be an instance of a definition's class."""
        if any(dialect_of(target.file.language).open_types for target in self.targets):
            return True
        names = {ancestor.name for ancestor in self._ancestors if isinstance(ancestor, Foreign)}
        if library_type.name in names.union(owner.name for owner in self._owners):
            return True
        return (bool(names) or None in self._ancestors) and any(map(_may_override, self.targets))

    def _are_related(self, other: Declared, target: Declared) -> bool:
        """Whether a name that was traced to `other` may reach `target` when the code runs."""
        if not other.is_member:
            return _are_twins(other, target) or (is_fixture(target) and takes_a_fixture(other))
        ours, theirs = self._resolver.owner(target), self._resolver.owner(other)
        if theirs is None or _is_extension(target):
            return True
        if ours is None:
            return target.is_member
        lineage = self._resolver.ancestors(theirs)
        # A base that could not be traced may be the other type.
        if theirs in self._ancestors or ours in lineage or None in lineage or None in self._ancestors:
            return True
        if ours.name and ours.name == theirs.name and _are_forms_of_one_file(ours.file, theirs.file):
            return True
        if other.file.language == "rust":
            return any(map(self._resolver.is_interface, (ours, theirs))) and all(
                map(_belongs_to_a_trait, (other, target))
            )
        if self._resolver.is_interface(ours) and self._resolver.fits(theirs, ours):
            return True
        is_interface = self._resolver.is_interface(theirs)
        if not is_interface and other.file.language not in ("python", "kotlin"):
            return False
        # A third type may inherit from both, or fulfil the interface with a method that it has from ours.
        return any(
            heir is None
            or theirs in self._resolver.ancestors(heir)
            or (is_interface and self._resolver.fits(heir, theirs))
            for heir in self._resolver.descendants(ours)
        )


def _is_a_rival(other: Declared) -> bool:
    """Whether this is a top-level definition in its own right, rather than the fallback for an import in its file."""
    is_definition = not other.is_member and other.binding.role != scopes.VARIABLE
    return is_definition and all(binding.role != scopes.IMPORT for binding in other.file.bindings(other.name))


def _can_be_confused(one: Declared, other: Declared) -> bool:
    """In some languages a method and a variable of one name have nothing to do with each other."""
    is_alike = (one.binding.role == scopes.CALLABLE) == (other.binding.role == scopes.CALLABLE)
    return is_alike or one.name != other.name or not dialect_of(one.file.language).calls_apart or has_accessors(other)


def has_accessors(field: Declared) -> bool:
    """Whether Java makes methods for this field: it is part of a record, or Lombok is at work in its file."""
    file, _, binding = field
    is_field = file.language == "java" and field.is_member and binding.role == scopes.VARIABLE
    return is_field and (binding.offset < field.scope.start or "lombok" in file.code)


def _can_be_overridden(member: Declared) -> bool:
    """In Go, a method only hides that of an embedded type."""
    return member.is_member and member.file.language != "go" and not member.place.follows(r"\bprivate\b[^;{}\n]*")


def _belongs_to_a_trait(member: Declared) -> bool:
    body = Place(member.file, *member.scope[:2])
    return member.scope.kind == scopes.INTERFACE or bool(body.follows(r"\bimpl\b[^{]*\bfor\b[^{]*", 500))


def _is_extension(function: Declared) -> bool:
    """Whether this is called like a member of a type that does not declare it, as Kotlin and C# allow."""
    place = function.place
    is_marked = place.precedes(r"(?:<[^()]*>)?\(\s*this\b") or place.follows(r"\.", 1)
    return function.file.language in ("kotlin", "csharp") and bool(is_marked)


def _may_be_global(target: Declared) -> bool:
    dialect = dialect_of(target.file.language)
    is_top_level = not target.is_member and target.binding.scope == 0
    return dialect.implicit_self or dialect.open_types or (not dialect.static and is_top_level)


def _may_override(target: Declared) -> bool:
    """Whether a member may implement one of a library's. Java may leave `@Override` out, but seldom only in places."""
    if target.file.language != "java":
        return not dialect_of(target.file.language).static
    is_unmarked = "@Override" not in target.file.code and _can_be_overridden(target)
    return is_unmarked or bool(target.place.follows(r"@Override\b[^;{}]*"))


def _may_serve_a_library(target: Declared) -> bool:
    """Whether a member may help to fulfil a library's interface. In Go that takes an exported method."""
    is_exported_method = target.name[0].isupper() and target.binding.role == scopes.CALLABLE
    return target.is_member and (target.file.language != "go" or is_exported_method)


def _are_twins(one: Declared, other: Declared) -> bool:
    """Whether these are two forms of one top-level definition."""
    body = Place(one.file, *one.scope[:2])
    if one.file.language in ECMASCRIPT and body.follows(r"\bdeclare (?:module|global)\b[^;{}]*"):
        return not other.is_member
    is_top_level = not (one.binding.scope or other.binding.scope or other.is_member)
    return is_top_level and _are_forms_of_one_file(one.file, other.file)


def _are_forms_of_one_file(one: ParsedFile, other: ParsedFile) -> bool:
    """Whether a name in both may be one thing: in `a.js` and `a.d.ts`, on two platforms, or in a partial class."""
    if one is other:
        return False
    if one.language in ("csharp", "kotlin") or (is_plain_script(one) and is_plain_script(other)):
        return True
    variant = re.compile(r"[^/]*$") if one.language == "go" else _VARIANT
    return variant.sub("", one.path) == variant.sub("", other.path)


def is_plain_script(file: ParsedFile) -> bool:
    """Whether this JavaScript is no module, so that it shares its top-level names with the other scripts of a page."""
    return file.language in ECMASCRIPT and not re.search(r"\b(?:import|exports?|require)\b", file.code)
