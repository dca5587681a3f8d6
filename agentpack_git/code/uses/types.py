"""What a written type stands for, and which members a type has."""

import re
from collections.abc import Sequence

from agentpack_git.code.scopes import model
from agentpack_git.code.scopes.model import Span
from agentpack_git.code.symbols import SymbolFile
from agentpack_git.code.uses import expressions
from agentpack_git.code.uses.dialects import dialect_of
from agentpack_git.code.uses.expressions import TypeName
from agentpack_git.code.uses.meanings import Declared, Foreign, Meaning, Module, Type, Unbound, Value
from agentpack_git.code.uses.names import ANY, TYPES, Names, Roles

NOTHING = ("None", "null", "undefined", "nil", "void", "never", "false")
_ANYTHING = ("Any", "any", "unknown", "object", "Object", "dynamic", "var", "Function", "Callable", "_")
_MAPS = re.compile(r"(?i)map|dict|record|table")
_COLLECTIONS = re.compile(r"(?i)(?:map|mapping|dict|record|set|list|array|tuple|sequence|iterable|iterator|\[\])$")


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

    def _source_of_the_rest(self, owner: Type) -> Foreign | None:
        """Where a member that it does not declare comes from. A script may know better than its declarations."""
        dialect = dialect_of(owner.file.language)
        foreign = (ancestor for ancestor in self.ancestors(owner) if isinstance(ancestor, Foreign))
        return next(foreign, None) if dialect.static and not dialect.open_types else None

    def _own_members(self, owner: Type, name: str, roles: Roles) -> list[Meaning]:
        def work() -> list[Meaning]:
            own: list[Meaning] = [
                Declared(owner.file, name, binding)
                for binding in owner.file.bindings(name)
                if binding.scope == owner.body and binding.role in roles and not binding.owner
            ]
            if not own or dialect_of(owner.file.language).calls_apart:
                own += self._outside_its_body(owner, name, roles)
            if own:
                return own
            is_open = False
            for base in self.bases(owner):
                found = self._own_members(base, name, roles) if isinstance(base, Type) else []
                if any(found):
                    return found
                is_open |= base is None or None in found
            return [None] if is_open else []

        return self._once(("member", owner, name, roles), work, [])

    def _outside_its_body(self, owner: Type, name: str, roles: Roles) -> list[Meaning]:
        """Go's methods stand anywhere in their type's package, and Rust's anywhere at all."""
        if not owner.name or owner.file.language not in ("go", "rust"):
            return []
        if owner.file.language == "go":
            files = self._beside(owner.file, re.compile(rf"\) {re.escape(name)}\("))
        else:
            paths = self._files.holding_word(name, self._files.holding_word(owner.name))
            files = self._files.open(path for path in paths if f"fn {name}" in (self._files.text(path) or ""))
        members = (Declared(file, name, binding) for file in files for binding in file.bindings(name))
        return [m for m in members if m.binding.role in roles and m.owner_name == owner.name and self.owner(m) == owner]

    def bases(self, derived: Type) -> list[Value]:
        def work() -> list[Value]:
            code = derived.file.code
            spans = [span for span in derived.bases if code[span[0]] != "<"]  # The arguments of the base before.
            return [value for span in spans for value in self._type_of(derived.file, span)]

        return self._once(("bases", derived), work, [])

    def ancestors(self, derived: Type) -> list[Value]:
        """The type itself, and all that it inherits from."""
        found: list[Value] = [derived]
        for ancestor in found:
            if isinstance(ancestor, Type):
                found += [base for base in self.bases(ancestor) if base not in found]
        return found

    def may_have(self, owner: Type, name: str) -> bool:
        is_open = any(not isinstance(ancestor, Type) for ancestor in self.ancestors(owner))
        return is_open or bool(self._own_members(owner, name, ANY))

    def owner(self, member: Declared) -> Type | None:
        if not member.binding.owner:
            return Type.at(member.file, member.binding.scope) if member.is_member else None
        found = self._lookup(member.file, member.owner_name, member.binding.offset, TYPES)
        return next((value for value in self._as_type(found[0]) if isinstance(value, Type)), None)

    def _type_of(self, file: SymbolFile, span: Span) -> list[Value]:
        def work() -> list[Value]:
            names = expressions.type_names(file.code, span)
            return [value for name in names for value in self._named_type(file, name)] or [None]

        return self._once(("type", file, span), work, [None])

    def _named_type(self, file: SymbolFile, written: TypeName | None) -> list[Value]:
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

    def _declarations_of(self, file: SymbolFile, written: TypeName) -> list[Meaning]:
        first, *rest = written.parts
        if first == expressions.ARRAY:
            return [Unbound()]
        found = self._lookup(file, first, written.start, TYPES)
        if rest and found == [Unbound()] and file.language == "java":
            return self._qualified(file, list(written.parts))
        for part in rest:
            found = self._inside(found, part, TYPES)
        return found

    def _library_type(self, file: SymbolFile, name: str, arguments: tuple[Span, ...]) -> list[Value]:
        if name in _ANYTHING:
            return [None]
        if name == "Union":
            return [value for span in arguments for value in self._type_of(file, span)]
        if arguments and name in dialect_of(file.language).wrappers:
            return self._type_of(file, arguments[0])
        is_keyed = bool(_MAPS.search(name))
        held = arguments[-1:] if is_keyed else arguments
        elements = [value for span in held for value in self._type_of(file, span)]
        found = Foreign(name, False, tuple(elements) or (None,), is_keyed)
        # A script's generic may compute any type from its arguments, as `ReturnType` and `Mocked` do.
        may_be_another = arguments and not dialect_of(file.language).static and not _COLLECTIONS.search(name)
        return [found, None] if may_be_another else [found]

    def _as_type(self, meaning: Meaning) -> list[Value]:
        if not isinstance(meaning, Declared):
            return [None]
        file, name, binding = meaning
        if binding.role == model.VARIABLE and binding.value:
            return self._type_of(file, binding.value)
        if binding.role != model.TYPE:
            return [None]
        if binding.body >= 0:
            return [Type.at(file, binding.body)]
        if binding.type and file.language != "go":
            return self._type_of(file, binding.type)
        return [Type(file, name, -1, (binding.type,) if binding.type else ())]

    @staticmethod
    def _literal(file: SymbolFile, brace: int) -> Value:
        """An object, or a type, that is written out in braces."""
        index = file.scope_at(brace)
        scope = file.scopes[index]
        return Type.at(file, index) if scope.start == brace and scope.kind in model.WITH_MEMBERS else None

    def _self(self, file: SymbolFile, offset: int) -> list[Value]:
        index = file.scope_at(offset)
        while index > 0 and file.scopes[index].kind not in (*model.WITH_MEMBERS, model.DETACHED, model.EXTENSION):
            index = file.scopes[index].parent
        if file.scopes[index].kind == model.EXTENSION:
            return self.bases(Type.at(file, index))
        return [Type.at(file, index) if file.scopes[index].kind in model.WITH_MEMBERS else None]
