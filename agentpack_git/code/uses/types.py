"""What a written type stands for, and which members a type has. This is the resolver's second layer."""

import re
from collections.abc import Sequence

from agentpack_git.code import scopes
from agentpack_git.code.parsed_file import ParsedFile
from agentpack_git.code.scopes import Span
from agentpack_git.code.uses import (
    Declared,
    Foreign,
    Lookalike,
    Meaning,
    Module,
    Place,
    Type,
    Unbound,
    Value,
    expressions,
)
from agentpack_git.code.uses.dialects import dialect_of
from agentpack_git.code.uses.expressions import TypeName
from agentpack_git.code.uses.names import ANY, TYPES, Names, Roles

NOTHING = ("None", "null", "undefined", "nil", "void", "never", "false")
_ANYTHING = ("Any", "any", "unknown", "object", "Object", "dynamic", "var", "Function", "Callable", "_")
_PARTS = ("Omit", "Partial", "Pick")
_MAPS = re.compile(r"(?i)map|dict|record|table")
_COLLECTIONS = re.compile(r"(?i)(?:map|mapping|dict|record|set|list|array|tuple|sequence|iterable|iterator|\[\])$")
_BUILT_IN = re.compile(
    r"\[\]|str|string|bytes|int|float|number|bool|boolean|(?i:list|dict|set|frozenset|tuple)|(?:Readonly|Weak)?(?:Array|Map|Set)"
)
"""The library types that no class of the repository stands in for, unless it inherits from them."""
_DERIVING = re.compile(r"\b(?:class|interface|object|record|struct|extends|implements)\b|^\s*\*?[\w.]*\Z|^\s*\) :")
"""Matches the start of a line that may go on to name a base."""
_IMPLEMENTING = re.compile(r"\b(?:impl|for)\b")
_MAX_DESCENDANTS = 30
"""Named subtypes whose own subtypes are looked for. Each takes a search of the repository."""


class Types(Names):
    def _members(self, receivers: Sequence[Value], name: str, roles: Roles) -> list[Meaning]:
        found: list[Meaning] = []
        lacking = []
        for receiver in receivers:
            if isinstance(receiver, Type):
                found += (own := self._own_members(receiver, name, roles))
                lacking += [] if own else [receiver]
            elif isinstance(receiver, Module):
                found += self._exported(receiver, name, roles) or [None]
            else:
                found.append(receiver)
        if lacking and not any(isinstance(meaning, Declared) for meaning in found):
            found += map(self._source_of_the_rest, lacking)
        return found or [None]

    def _source_of_the_rest(self, owner: Type) -> Meaning:
        """The library type that gives a type a member which it does not declare. Only Java and Go can be held to it."""
        foreign = next((ancestor for ancestor in self.ancestors(owner) if isinstance(ancestor, Foreign)), None)
        if foreign and owner.file.language == "go":  # What a struct embeds may be an interface.
            return Lookalike(None)
        return foreign if owner.file.language == "java" else None

    def _own_members(self, owner: Type, name: str, roles: Roles) -> list[Meaning]:
        def work() -> list[Meaning]:
            own = self._all_followed(self._declared(owner.file, name, owner.body, roles))
            if not own or dialect_of(owner.file.language).calls_apart:
                own += self._outside_its_body(owner, name, roles)
            if own:
                return own
            is_open = False
            for base in self.bases(owner):
                found = self._own_members(base, name, roles) if isinstance(base, Type) else []
                if any(found):
                    return [*found, None] if is_open else found
                is_open |= base is None or None in found
            return [None] if is_open else []

        return self._once(("member", owner, name, roles), work, [])

    def _outside_its_body(self, owner: Type, name: str, roles: Roles) -> list[Meaning]:
        """Go's methods stand anywhere in their type's package, and Rust's anywhere at all."""
        if not owner.name or owner.file.language not in ("go", "rust"):
            return []
        if owner.file.language == "go":
            files = self.matching(self.folders.beside(owner.file.path), re.compile(rf"\) {re.escape(name)}[(\[]"))
        else:
            files = self.naming(owner.name, _IMPLEMENTING, ".rs")
        members = (member for file in files for member in self._declared(file, name, owner.name, roles))
        return [member for member in members if self.owner(member) == owner]

    def bases(self, derived: Type) -> list[Value]:
        def work() -> list[Value]:
            code = derived.file.code
            # The grammar gives the type arguments of a base as a base of their own.
            spans = [span for span in derived.bases if code[span[0]] != "<"]
            return [value for span in spans for value in self._type_of(derived.file, span)]

        return self._once(("bases", derived), work, [])

    def ancestors(self, derived: Type) -> list[Value]:
        """The type itself, and all that it inherits from."""
        found: list[Value] = [derived]
        for ancestor in found:
            if isinstance(ancestor, Type):
                found += [base for base in self.bases(ancestor) if base not in found]
        return found

    def descendants(self, base: Type) -> list[Type | None]:
        """The types that inherit from or embed a type. None stands for the rest, where there are too many."""

        def work() -> list[Type | None]:
            found, names = dict.fromkeys([base]), [base.name]
            for name in names:
                for file in self.naming(name, _DERIVING, dialect_of(base.file.language).endings) if name else ():
                    types = (Type.at(file, index) for index, scope in enumerate(file.scopes) if scope.bases)
                    found |= dict.fromkeys(one for one in types if base in self.ancestors(one))
                names += {one.name for one in found}.difference(names)
                if len(names) > _MAX_DESCENDANTS:
                    return [*found, None]
            return list(found)

        return self._once(("descendants", base), work, [None])

    def required(self, declared: Type) -> list[str]:
        """The names of the members that an object needs in order to pass for a type."""
        if declared.file not in self._required:
            by_scope = self._required[declared.file] = {}
            for name, binding in declared.file.bound():
                place = Declared(declared.file, name, binding).place
                is_needless = name == "constructor" or place.precedes(r"\?") or place.follows(r"\bstatic\b[\w ]*", 30)
                if binding.role != scopes.GENERIC and not is_needless:
                    by_scope.setdefault(binding.scope, []).append(name)
        return self._required[declared.file].get(declared.body, [])

    def may_have(self, owner: Type, name: str) -> bool:
        """Whether a type has a member of this name, or may inherit one from a library's class."""
        own = [ancestor for ancestor in self.ancestors(owner) if isinstance(ancestor, Type)]
        bases = (Place(one.file, *span) for one in own for span in one.bases)
        extended = (base for base in bases if base.name[0] != "<" and not base.follows(r"\bimplements\b[^{]*"))
        values = (value for file, start, end in extended for value in self._type_of(file, (start, end)))
        return any(isinstance(value, Foreign) for value in values) or bool(self._own_members(owner, name, ANY))

    def fits(self, candidate: Type, declared: Type) -> bool:
        """Whether one type can stand for another without saying so."""
        language = declared.file.language
        if not dialect_of(language).structural or (language == "go" and not self.is_interface(declared)):
            return False
        is_literal = candidate.body >= 0 and candidate.file.scopes[candidate.body].kind == scopes.OBJECT
        return is_literal or all(self.may_have(candidate, name) for name in self.required(declared))

    def is_interface(self, candidate: Type) -> bool:
        if candidate.body >= 0 and candidate.file.scopes[candidate.body].kind == scopes.INTERFACE:
            return True
        bases = self.bases(candidate)
        if candidate.body < 0:  # Go's `type Store Saver` is an interface if `Saver` is one.
            return any(isinstance(base, Type) and base.body >= 0 and self.is_interface(base) for base in bases)
        return any(isinstance(base, Foreign) and base.name == "Protocol" for base in bases)

    def owner(self, member: Declared) -> Type | None:
        if not member.binding.owner:
            return Type.at(member.file, member.binding.scope) if member.is_member else None
        found = self._lookup(member.file, member.owner_name, member.binding.offset, TYPES)
        return next((value for value in self._as_type(found[0]) if isinstance(value, Type)), None)

    def _type_of(self, file: ParsedFile, span: Span) -> list[Value]:
        def work() -> list[Value]:
            names = expressions.type_names(file.code, span)
            return [value for name in names for value in self._named_type(file, name)] or [None]

        return self._once(("type", file, span), work, [None])

    def _declared_as(self, file: ParsedFile, span: Span) -> list[Value]:
        """What a variable or a result with this declared type may hold at run time."""
        values = self._type_of(file, span)
        is_pointer = file.code[span[0]] == "*"  # In Go, that is never an interface.
        return values if is_pointer else self._with_stand_ins(file, values)

    @staticmethod
    def _with_stand_ins(file: ParsedFile, values: list[Value]) -> list[Value]:
        """These values, and whatever else the language lets a program put in their place."""
        if not dialect_of(file.language).structural:
            return values
        found = list(values)
        for value in values:
            is_library_type = isinstance(value, Foreign) and not value.is_module and not _BUILT_IN.fullmatch(value.name)
            if is_library_type or isinstance(value, Type):
                is_checked = file.language in ("typescript", "tsx", "go")
                found.append(Lookalike(value if isinstance(value, Type) else None) if is_checked else None)
        return list(dict.fromkeys(found))

    def _named_type(self, file: ParsedFile, written: TypeName | None) -> list[Value]:
        if written is None:
            return [None]
        if not written.parts:
            return [self._literal(file, written.start)]
        if written.parts[-1] in NOTHING:
            return []
        if written.parts[-1] in ("this", "Self"):
            return self._self(file, written.start)
        found = self._declarations_of(file, written)
        if all(isinstance(meaning, Foreign | Unbound) for meaning in found):
            if expressions.follows_word(file.code, written.start, "typeof"):
                return [None]
            return self._library_type(file, written.parts[-1], written.arguments)
        return [value for meaning in found for value in self._as_type(meaning)]

    def _declarations_of(self, file: ParsedFile, written: TypeName) -> list[Meaning]:
        first, *rest = written.parts
        if first == expressions.ARRAY:
            return [Unbound()]
        found = self._lookup(file, first, written.start, TYPES)
        if rest and found == [Unbound()] and file.language == "java":
            return self._qualified(file, list(written.parts))
        for part in rest:
            found = self._inside(found, part, TYPES)
        return found

    def _library_type(self, file: ParsedFile, name: str, arguments: tuple[Span, ...]) -> list[Value]:
        if name in _ANYTHING:
            return [None]
        if name == "Union":
            return [value for span in arguments for value in self._type_of(file, span)]
        if arguments and name in dialect_of(file.language).wrappers:
            # Far more objects fit a part of a type than the whole.
            return self._type_of(file, arguments[0]) + ([Lookalike(None)] if name in _PARTS else [])
        is_keyed = bool(_MAPS.search(name))
        held = arguments[-1:] if is_keyed else arguments
        elements = [value for span in held for value in self._declared_as(file, span)]
        found = Foreign(name, False, tuple(elements) or (None,), is_keyed)
        # A script's generic may compute any type from its arguments, as `ReturnType` and `Mocked` do.
        may_be_another = arguments and not dialect_of(file.language).static and not _COLLECTIONS.search(name)
        return [found, None] if may_be_another else [found]

    def _as_type(self, meaning: Meaning) -> list[Value]:
        if not isinstance(meaning, Declared):
            return [None]
        file, name, binding = meaning
        if binding.role == scopes.VARIABLE and binding.value:
            return self._type_of(file, binding.value)
        if binding.role != scopes.TYPE:
            return [None]
        if binding.body >= 0:
            return [Type.at(file, binding.body)]
        if binding.type and file.language != "go":
            return self._type_of(file, binding.type)
        return [Type(file, name, -1, (binding.type,) if binding.type else ())]

    @staticmethod
    def _literal(file: ParsedFile, brace: int) -> Value:
        """The object or the type that is written out in these braces. An object with a spread may have any member."""
        index = file.scope_at(brace)
        scope = file.scopes[index]
        is_spread = scope.kind == scopes.OBJECT and re.search(r"[{,]\s*\.\.\.", file.code[scope.start : scope.end])
        return (
            Type.at(file, index)
            if scope.start == brace and scope.kind in scopes.WITH_MEMBERS and not is_spread
            else None
        )

    def _self(self, file: ParsedFile, offset: int) -> list[Value]:
        """What `this` or `self` is at an offset."""
        index = file.scope_at(offset)
        while index > 0 and file.scopes[index].kind not in (*scopes.WITH_MEMBERS, scopes.DETACHED, scopes.EXTENSION):
            index = file.scopes[index].parent
        if file.scopes[index].kind == scopes.EXTENSION:
            return self.bases(Type.at(file, index))
        return [Type.at(file, index) if file.scopes[index].kind in scopes.WITH_MEMBERS else None]
