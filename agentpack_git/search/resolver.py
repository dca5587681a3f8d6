"""What a name in the code stands for, by scopes, imports, packages, declared and constructed types, and inheritance.

Every answer is a list of what it may be, and has None among them wherever something could not be worked out.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from agentpack_git.index.scopes import model
from agentpack_git.index.scopes.model import Binding, Span
from agentpack_git.index.symbols import SymbolFile
from agentpack_git.search import expressions
from agentpack_git.search.dialects import ECMASCRIPT, dialect_of
from agentpack_git.search.expressions import Step, TypeName
from agentpack_git.search.files import Files
from agentpack_git.search.meanings import Declared, Foreign, Meaning, Module, Type, Unbound, Value
from agentpack_git.search.modules import Modules

T = TypeVar("T")
Roles = tuple[str, ...]

_TYPES: Roles = (model.TYPE, model.GENERIC, model.IMPORT)
_UNCALLED: Roles = (*_TYPES, model.VARIABLE)
_CALLED: Roles = (model.CALLABLE, model.IMPORT)
_ANY: Roles = (*_UNCALLED, model.CALLABLE)

_DEEPEST = 30
_NOTHING = ("None", "null", "undefined", "nil", "void", "never", "false")
_ANYTHING = ("Any", "any", "unknown", "object", "Object", "dynamic", "var", "auto", "Function", "Callable")
_MAPS = re.compile(r"(?i)map|dict|record|table")
_TAKING_ONE = ("at", "find", "get", "getFirst", "getLast", "next", "peek", "poll", "pop", "shift")
_TAKING_ALL = ("filter", "iterator", "slice", "values")
_CALL = re.compile(r"\s*\(")


class Resolver:
    def __init__(self, files: Files) -> None:
        self._files = files
        self.modules = Modules(files)
        self._known: dict[tuple[Any, ...], list[Any]] = {}
        self._depth = 0

    def _once(self, key: tuple[Any, ...], work: Callable[[], list[T]], meanwhile: Sequence[T]) -> list[T]:
        """Work something out once. A question that depends on itself gets `meanwhile` for an answer."""
        if key not in self._known:
            if self._depth > _DEEPEST:
                return list(meanwhile)
            self._known[key] = list(meanwhile)
            self._depth += 1
            try:
                self._known[key] = work()
            finally:
                self._depth -= 1
        return self._known[key]

    # Names

    def meanings(self, file: SymbolFile, start: int, end: int) -> list[Meaning]:
        """What the name at this place stands for."""
        code, dialect = file.code, dialect_of(file.language)
        name = code[start:end]
        for binding in file.bindings(name):
            if binding.offset == start and binding.role != model.OUTER and not self._is_outer(file, name, binding):
                return self._followed(Declared(file, name, binding))
        if renamed := self.renaming(file, start, end):
            return self.taken(renamed)
        roles = self._roles(file, start, end)
        if (receiver := expressions.receiver_end(code, start, dialect.accessors)) is not None:
            return self._members(self._value_before(file, receiver), name, roles)
        return self._key(file, name, start) if self.is_key(file, start, end) else self._lookup(file, name, start, roles)

    def renaming(self, file: SymbolFile, start: int, end: int) -> Declared | None:
        """The `b` of `import a as b` or `const {a: b} = c`, given the place of `a`."""
        if alias := re.compile(r"(?:\s+as\s+|\s*:\s*)([\w$]+)").match(file.code, end):
            for binding in file.bindings(alias[1]):
                if binding.offset == alias.start(1) and binding.part == file.code[start:end]:
                    return Declared(file, alias[1], binding)
        return None

    @staticmethod
    def _is_outer(file: SymbolFile, name: str, binding: Binding) -> bool:
        return any(other.role == model.OUTER and other.scope == binding.scope for other in file.bindings(name))

    @staticmethod
    def _roles(file: SymbolFile, start: int, end: int) -> Roles:
        if not dialect_of(file.language).calls_apart:
            return _ANY
        is_called = _CALL.match(file.code, end) or file.code.endswith("::", 0, start)
        return _CALLED if is_called and not file.code[start].isupper() else _ANY if is_called else _UNCALLED

    @staticmethod
    def is_key(file: SymbolFile, start: int, end: int) -> bool:
        code, key = file.code, dialect_of(file.language).key
        return bool(key and re.compile(key).match(code, end)) and code[expressions.trimmed(code, start) - 1] in "({,"

    def _key(self, file: SymbolFile, name: str, start: int) -> list[Meaning]:
        """A named argument, or a key in a literal: a field of whatever is being made."""
        opening = expressions.enclosing_bracket(file.code, start)
        made: list[Value] = [None]
        if opening is not None and file.language not in ECMASCRIPT and not file.code[opening - 1].isspace():
            made = self._value_before(file, opening)
        fields = self._members(made, name, (model.VARIABLE,))
        if file.language != "go" or any(isinstance(field, Declared) for field in fields):
            return fields
        # The keys of a map, and the cases of a switch, are ordinary names. A type or a function is never one.
        named = self._lookup(file, name, start, (model.VARIABLE,))
        return [*named, *fields]

    def _lookup(self, file: SymbolFile, name: str, offset: int, roles: Roles) -> list[Meaning]:
        """A bare name, from the scope at `offset` outwards."""
        dialect = dialect_of(file.language)
        bindings = file.bindings(name)
        innermost = index = file.scope_at(offset)
        while index > 0:
            scope = file.scopes[index]
            if scope.kind in model.WITH_MEMBERS and dialect.implicit_self:
                found = self._own_members(self.type_at(file, index), name, roles)
                if any(isinstance(meaning, Declared) for meaning in found):
                    return found
            elif scope.kind not in model.WITH_MEMBERS or self._sees_members(file, index, innermost):
                here = [binding for binding in bindings if binding.scope == index]
                seen = [b for b in here if b.role in roles and _is_seen(b, offset, dialect.static, index == innermost)]
                if seen and not any(binding.role == model.OUTER for binding in here):
                    return self._all_followed(file, name, seen)
            index = scope.parent
        return self._once(("top", file, name, roles), lambda: self._top_level(file, name, roles), [None])

    @staticmethod
    def _sees_members(file: SymbolFile, body: int, innermost: int) -> bool:
        """In Python, a class's own statements do, and its methods do not."""
        return file.language == "python" and body == innermost

    def _top_level(self, file: SymbolFile, name: str, roles: Roles) -> list[Meaning]:
        if found := self._in_file(file, name, roles):
            return found
        if file.language == "go":
            beside = self._files.open(self._files.holding_word(name, self.modules.beside(file.path)))
            found = self._in_files([other for other in beside if other.package == file.package], name, roles)
        elif file.language == "java":
            found = self._in_package(file.package, name, file)
        return found or self._by_wildcard(file, name, roles) or [Unbound()]

    def _in_file(self, file: SymbolFile, name: str, roles: Roles) -> list[Meaning]:
        # In Python an alias of a type is a variable.
        roles = _UNCALLED if roles == _TYPES and file.language == "python" else roles
        bindings = [b for b in file.bindings(name) if b.scope == 0 and b.role in roles and not b.owner]
        return self._all_followed(file, name, bindings)

    def _in_files(self, files: Sequence[SymbolFile], name: str, roles: Roles) -> list[Meaning]:
        """Among the files of a Go package, whose imports are their own."""
        return [
            Declared(file, name, binding)
            for file in files
            for binding in file.bindings(name)
            if binding.scope == 0 and binding.role in roles and binding.role != model.IMPORT and not binding.owner
        ]

    def _in_package(self, package: str, name: str, near: SymbolFile) -> list[Meaning]:
        """A Java type, which has a file of its name unless it is private to the package."""
        files = [file for file in self._files.open(self.modules.named(f"{name}.java")) if file.package == package]
        if not files and package == near.package and name[0].isupper():
            declares = re.compile(rf"(?:class|interface|enum|record) {re.escape(name)}\b")
            beside = self.modules.beside(near.path)
            files = self._files.open(path for path in beside if declares.search(self._files.text(path) or ""))
        if not files and any(self.modules.named(f"{name}.{other}") for other in ("kt", "scala", "groovy")):
            return [None]
        return self._in_files(files, name, _TYPES)

    def _qualified(self, file: SymbolFile, parts: list[str], roles: Roles) -> list[Meaning]:
        """A Java name with its package."""
        first = next((index for index, part in enumerate(parts) if part[:1].isupper()), len(parts) - 1)
        found = self._in_package(".".join(parts[:first]), parts[first], file)
        if not found:
            is_ours = self.modules.named(f"{parts[first]}.java") and parts[0] not in ("java", "javax")
            return [None] if is_ours else [Foreign(parts[-1], is_module=roles != _TYPES and first < len(parts) - 1)]
        for part in parts[first + 1 :]:
            found = self._members(self._values(found), part, _ANY)
        return found

    def _by_wildcard(self, file: SymbolFile, name: str, roles: Roles) -> list[Meaning]:
        is_open = False
        for written in file.wildcards:
            if file.language == "java":
                found = self._qualified(file, [*written.split("."), name], roles)
            elif isinstance(module := self.modules.imported(file, written), Module):
                found = self._exported(module, name, roles)
            else:
                found = [None] if module is None else []
            if any(isinstance(meaning, Declared | Module) for meaning in found):
                return found
            is_open |= None in found and file.language != "java"
        return [None] if is_open else []

    def _exported(self, module: Module, name: str, roles: Roles) -> list[Meaning]:
        """Empty if the module has no such name."""

        def work() -> list[Meaning]:
            if module.paths and module.paths[0].endswith(".go"):
                return self._in_files(self._files.open(self._files.holding_word(name, module.paths)), name, roles)
            for file in self._files.open(module.paths):
                if found := self._in_file(file, name, roles) or self._by_wildcard(file, name, roles):
                    return found
            return []

        found = self._once(("exported", module, name, roles), work, [])
        submodule = None if any(found) else self.modules.submodule(module, name)
        return [submodule] if submodule else found

    def _all_followed(self, file: SymbolFile, name: str, bindings: Sequence[Binding]) -> list[Meaning]:
        return [meaning for binding in bindings for meaning in self._followed(Declared(file, name, binding))]

    def _followed(self, declared: Declared) -> list[Meaning]:
        """What an import, or a variable that only passes a name on, leads to. Anything else stands for itself."""
        file, _, binding = declared
        if binding.role == model.IMPORT:
            return self.taken(declared)
        if binding.role != model.VARIABLE or not binding.value or declared.is_member:
            return [declared]
        written = file.code[binding.value[0] : binding.value[1]]
        if binding.offset < 0 or (
            file.language in ECMASCRIPT and re.match(r"(?:await )?(?:require|import)\(", written)
        ):
            return self.taken(declared)
        return [declared]

    def taken(self, declared: Declared) -> list[Meaning]:
        """What a binding takes from a module or a value."""
        file, name, binding = declared

        def work() -> list[Meaning]:
            if binding.role == model.IMPORT and file.language == "java":
                return self._qualified(file, [*binding.module.split("."), name], _TYPES if name[0].isupper() else _ANY)
            if binding.role == model.IMPORT:
                module = self.modules.imported(file, binding.module)
                if binding.part == "default" and not isinstance(module, Module):
                    return [module]
                if not binding.part:
                    return [module]
                found = self._members([module], binding.part, _ANY)
                return [module] if binding.part == "default" and not any(found) else found
            if binding.part:
                return self._members(self._whole(file, binding), binding.part, _ANY)
            return self._named_by(file, binding.value) if binding.value else [None]

        return self._once(("taken", file, binding.offset, binding.value), work, [None])

    def _named_by(self, file: SymbolFile, span: Span) -> list[Meaning]:
        """What an expression such as `a.b` or `require("a")` stands for."""
        if name := re.search(r"[\w$]+$", file.code[max(span[0], span[1] - 200) : span[1]]):
            return self.meanings(file, span[1] - len(name[0]), span[1])
        found: list[Meaning] = []
        for value in self._value_of(file, span):
            exported = self._exported(value, "default", _ANY) if isinstance(value, Module) else []
            found += exported if any(exported) else [None if isinstance(value, Type) else value]
        return found

    # Members

    def _members(self, receivers: Sequence[Value], name: str, roles: Roles) -> list[Meaning]:
        found: list[Meaning] = []
        for receiver in receivers:
            if isinstance(receiver, Type):
                found += self._own_members(receiver, name, roles)
            elif isinstance(receiver, Module):
                found += self._exported(receiver, name, roles) or [None]
            else:
                found.append(receiver)
        # Where no type has it, the code knows better than the declarations, as after a check of the type.
        is_missing = any(isinstance(receiver, Type) for receiver in receivers) and not any(
            isinstance(meaning, Declared) for meaning in found
        )
        return [None] if is_missing or not found else found

    def _own_members(self, owner: Type, name: str, roles: Roles) -> list[Meaning]:
        """The nearest declarations up its inheritance. Empty if there is none, and nothing unknown on the way."""

        def work() -> list[Meaning]:
            file = owner.file
            own: list[Meaning] = [
                Declared(file, name, binding)
                for binding in file.bindings(name)
                if binding.scope == owner.body and binding.role in roles and not binding.owner
            ]
            if own := own or self._extensions(owner, name):
                return own
            is_open = False
            for base in self.bases(owner):
                found = self._own_members(base, name, roles) if isinstance(base, Type) else []
                own += [meaning for meaning in found if meaning]
                is_open |= base is None or None in found
                if own and owner.body >= 0:  # Of several bases the first counts, but each member of a union does.
                    return own
            return [*own, None] if is_open else own

        return self._once(("member", owner, name, roles), work, [])

    def _extensions(self, owner: Type, name: str) -> list[Meaning]:
        """Go's methods, which stand anywhere in their type's package."""
        if owner.file.language != "go" or not owner.name:
            return []
        declares = re.compile(rf"\) {re.escape(name)}\(")
        beside = self.modules.beside(owner.file.path)
        files = self._files.open(path for path in beside if declares.search(self._files.text(path) or ""))
        return [
            Declared(file, name, binding)
            for file in files
            for binding in file.bindings(name)
            if binding.owner.lstrip("*").partition("[")[0] == owner.name and file.package == owner.file.package
        ]

    def bases(self, derived: Type) -> list[Value]:
        def work() -> list[Value]:
            code = derived.file.code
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

    def has_member(self, owner: Type, name: str) -> bool:
        """Whether it has one of this name, or may have."""
        is_open = any(not isinstance(ancestor, Type) for ancestor in self.ancestors(owner))
        return is_open or bool(self._own_members(owner, name, _ANY))

    def owner(self, member: Declared) -> Type | None:
        if not member.binding.owner:
            return self.type_at(member.file, member.binding.scope) if member.is_member else None
        name = member.binding.owner.lstrip("*").partition("[")[0]
        found = self._values(self._lookup(member.file, name, 0, _TYPES))[0]
        return found if isinstance(found, Type) else None

    @staticmethod
    def type_at(file: SymbolFile, body: int) -> Type:
        return Type(file, file.scopes[body].name, body, file.scopes[body].bases)

    # Types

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
        last, arguments = written.parts[-1], written.arguments
        if last in _NOTHING:
            return []
        if last in ("this", "Self"):
            return self._self(file, written.start)
        found: list[Meaning] = [Unbound()]
        if last != expressions.ARRAY:
            found = self._lookup(file, written.parts[0], written.start, _TYPES)
            if file.language == "java" and found == [Unbound()] and len(written.parts) > 1:
                found = self._qualified(file, list(written.parts), _TYPES)
            else:
                for part in written.parts[1:]:
                    found = self._members(self._values(found), part, _TYPES)
        if not all(isinstance(meaning, Foreign | Unbound) for meaning in found):
            return [value for meaning in found for value in self._as_type(meaning)]
        if last in _ANYTHING:
            return [None]
        if last == "Union" or (arguments and last in dialect_of(file.language).wrappers):
            return [
                value for span in arguments[: None if last == "Union" else 1] for value in self._type_of(file, span)
            ]
        elements = self._type_of(file, arguments[-1]) if arguments else [None]
        return [Foreign(last, False, tuple(elements), bool(_MAPS.search(last)))]

    def _as_type(self, meaning: Meaning) -> list[Value]:
        if not isinstance(meaning, Declared):
            return [None]
        file, name, binding = meaning
        if binding.role == model.VARIABLE and binding.value:
            return self._type_of(file, binding.value)
        if binding.role != model.TYPE:
            return [None]
        if binding.body >= 0:
            return [self.type_at(file, binding.body)]
        if binding.type and file.language != "go":
            return self._type_of(file, binding.type)
        return [Type(file, name, -1, (binding.type,) if binding.type else ())]

    def _literal(self, file: SymbolFile, brace: int) -> Value:
        index = file.scope_at(brace)
        scope = file.scopes[index]
        return self.type_at(file, index) if scope.start == brace and scope.kind in model.WITH_MEMBERS else None

    def _self(self, file: SymbolFile, offset: int) -> list[Value]:
        index = file.scope_at(offset)
        while index > 0 and file.scopes[index].kind not in (*model.WITH_MEMBERS, model.DETACHED):
            index = file.scopes[index].parent
        return [self.type_at(file, index) if file.scopes[index].kind in model.WITH_MEMBERS else None]

    # Values

    def _values(self, meanings: Sequence[Meaning]) -> list[Value]:
        """What each of these is, or holds."""
        declared = [m for m in meanings if isinstance(m, Declared) and m.binding.role == model.VARIABLE]
        # One annotation speaks for every assignment to a variable.
        typed = [m for m in declared if m.binding.type and self._variable(m) != [None]]
        ignored = [m for m in declared if m not in typed and any(m.identity == other.identity for other in typed)]
        found = [value for meaning in meanings if meaning not in ignored for value in self._value(meaning)]
        return list(dict.fromkeys(found)) or [None]

    def _value(self, meaning: Meaning) -> list[Value]:
        if not isinstance(meaning, Declared):
            return [None if isinstance(meaning, Unbound) else meaning]
        if meaning.binding.role == model.VARIABLE:
            return self._variable(meaning)
        if meaning.binding.role == model.CALLABLE:  # A method that is not called is taken for a property.
            return self._returned(meaning) if meaning.is_member else [None]
        return self._as_type(meaning)

    def _variable(self, declared: Declared) -> list[Value]:
        file, name, binding = declared

        def work() -> list[Value]:
            whole = self._whole(file, binding)
            if binding.part == expressions.ARRAY and not (binding.type and self._is_declared(file, binding)):
                return [value for holder in whole for value in self._elements(holder, in_loop=True)]
            if binding.part and binding.part != expressions.ARRAY:
                return self._values(self._members(whole, binding.part, _ANY))
            return [*whole, None] if self._is_assigned_again(file, name, binding) else whole

        return self._once(("variable", file, binding.offset), work, [None])

    @staticmethod
    def _is_declared(file: SymbolFile, binding: Binding) -> bool:
        return binding.type is not None and file.code[binding.type[0] : binding.type[1]] != "var"

    @staticmethod
    def _is_assigned_again(file: SymbolFile, name: str, binding: Binding) -> bool:
        """In a script, where that is no binding, and may change the type."""
        if file.language not in ECMASCRIPT or binding.type:
            return False
        again = re.compile(rf"{re.escape(name)}(?<![\w.]{re.escape(name)})\s*=(?![=>])")
        return bool(again.search(file.code, binding.since, file.scopes[binding.scope].end))

    def _whole(self, file: SymbolFile, binding: Binding) -> list[Value]:
        if binding.type and self._is_declared(file, binding):
            return self._type_of(file, binding.type)
        return self._value_of(file, binding.value) if binding.value else [None]

    def _elements(self, holder: Value, *, in_loop: bool) -> Sequence[Value]:
        if isinstance(holder, Type) and holder.body < 0:
            return [value for base in self.bases(holder) if isinstance(base, Foreign) for value in base.elements] or [
                None
            ]
        return holder.elements if isinstance(holder, Foreign) and not (in_loop and holder.is_keyed) else [None]

    def _returned(self, function: Declared) -> list[Value]:
        file, _, binding = function
        if binding.type:
            return self._type_of(file, binding.type)
        if binding.value and not re.match(r"(?:async\b|function\b|[(<]|[\w$]+\s*=>)", file.code[slice(*binding.value)]):
            return self._once(("returned", file, binding.offset), lambda: self._whole(file, binding), [None])
        return [None]

    def _value_of(self, file: SymbolFile, span: Span) -> list[Value]:
        code, (start, end) = file.code, span
        if cast := re.compile(r"\sas\s+(?!const\b)([\w.<>\[\] ,|]+)$").search(code, max(start, end - 200), end):
            return self._type_of(file, cast.span(1))
        chain = expressions.chain_before(code, end, dialect_of(file.language).accessors)
        if chain is None or chain[0] < start:
            return [None]
        prefix = code[start : chain[0]].strip()
        if prefix in ("", "await", "&", "*"):
            return [] if code[chain[0] : end].strip() in _NOTHING else self._evaluated(file, chain[1])
        if re.fullmatch(r"\([\w.<>\[\], ?]+\)", prefix):
            return self._type_of(file, (code.index("(", start) + 1, code.rindex(")", start, chain[0])))
        if either := re.search(r"(?:\?\?|\|\||\bor)$", prefix):
            left = (start, code.rindex(either[0], start, chain[0]))
            before = self._once(("value", file, left), lambda: self._value_of(file, left), [None])
            return [*before, *self._evaluated(file, chain[1])]
        return [None]

    def _value_before(self, file: SymbolFile, end: int) -> list[Value]:
        chain = expressions.chain_before(file.code, end, dialect_of(file.language).accessors)
        return self._evaluated(file, chain[1]) if chain else [None]

    def _evaluated(self, file: SymbolFile, steps: list[Step]) -> list[Value]:
        values: list[Value] = []
        for position, (step, call) in enumerate(_with_calls(steps)):
            if position == 0:
                values = self._first(file, step, call)
            elif step.kind == expressions.INDEX:
                values = [value for holder in values for value in self._elements(holder, in_loop=False)]
            elif step.kind == expressions.NAME:
                values = [value for receiver in values for value in self._next(file, receiver, step, call)]
            else:
                return [None]
            values = list(dict.fromkeys(values))
        return values or [None]

    def _first(self, file: SymbolFile, step: Step, call: Step | None) -> list[Value]:
        span, name = (step.start, step.end), file.code[step.start : step.end]
        if step.kind == expressions.GROUP:
            return self._once(("value", file, span), lambda: self._value_of(file, span), [None])
        if step.kind == expressions.INSTANCE:
            return self._type_of(file, span)
        if step.kind == expressions.BRACES:
            return [self._literal(file, step.start)]
        if step.kind == expressions.STRING:
            return [Foreign("string")]
        if name in dialect_of(file.language).selves:
            return self._self(file, step.start)
        if name == "super":
            own = self._self(file, step.start)[0]
            return self.bases(own)[:1] if isinstance(own, Type) else [None]
        found = self._lookup(file, name, step.start, self._roles(file, *span))
        if call and not any(isinstance(meaning, Declared) for meaning in found):
            return self._built_in(file, name, call)
        if found == [Unbound()] and name[0].isupper() and dialect_of(file.language).static:
            return [Foreign(name)]
        return self._called(found) if call else self._values(found)

    def _built_in(self, file: SymbolFile, name: str, call: Step) -> list[Value]:
        if name in ("require", "import"):
            return [self.modules.imported(file, file.text[call.start : call.end].strip(" \n\"'`"))]
        if name in ("new", "make", "cast"):
            return self._type_of(file, expressions.split(file.code, (call.start, call.end), ",")[0])
        return [None]

    def _next(self, file: SymbolFile, receiver: Value, step: Step, call: Step | None) -> Sequence[Value]:
        name = file.code[step.start : step.end]
        if not isinstance(receiver, Foreign):
            found = self._members([receiver], name, self._roles(file, step.start, step.end))
            return self._called(found) if call else self._values(found)
        if call and receiver.is_module:
            if name == "cast":
                return self._built_in(file, name, call)
        elif call and name in _TAKING_ONE:
            return receiver.elements
        elif call and name in _TAKING_ALL:
            return [Foreign(expressions.ARRAY, False, receiver.elements)]
        # A library may hand back what it was given. In Go, that takes a generic or an assertion.
        is_given = any(receiver.elements) or (call and file.code[call.start : call.end].strip())
        if file.language == "go" and not is_given:
            return [Foreign(name)]
        return [receiver] if receiver.is_module and not call else [None]

    def _called(self, callees: Sequence[Meaning]) -> list[Value]:
        found: list[Value] = []
        for callee in callees:
            if isinstance(callee, Declared) and callee.binding.role == model.CALLABLE:
                found += self._returned(callee)
            elif isinstance(callee, Declared) and callee.binding.role == model.TYPE:
                found += self._as_type(callee)
            else:
                found.append(None)
        return found


def _is_seen(binding: Binding, offset: int, is_static: bool, is_innermost: bool) -> bool:
    if is_static:
        return offset >= binding.since
    return not (is_innermost and binding.offset < offset < binding.since)


def _with_calls(steps: list[Step]) -> Iterator[tuple[Step, Step | None]]:
    """Each step, and with a name the call that follows it."""
    for index, step in enumerate(steps):
        if step.kind == expressions.CALL and steps[index - 1].kind == expressions.NAME:
            continue
        is_called = step.kind == expressions.NAME and steps[index + 1 :] and steps[index + 1].kind == expressions.CALL
        yield step, steps[index + 1] if is_called else None
