"""What a name refers to where it is written. This last layer adds expressions, which a member depends on."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property

from agentpack_git.code import scopes
from agentpack_git.code.parsed_file import ParsedFile
from agentpack_git.code.scopes import Binding, Span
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
from agentpack_git.code.uses.dialects import ECMASCRIPT, dialect_of
from agentpack_git.code.uses.expressions import Access
from agentpack_git.code.uses.names import ANY, CALLED, TYPES, UNCALLED, Roles, is_fixture
from agentpack_git.code.uses.types import NOTHING, Types

_TAKING_ONE = ("at", "expect", "find", "first", "get", "next", "peek", "poll", "pop", "shift", "unwrap")
_TAKING_ALL = ("filter", "iter", "iterator", "slice", "stream", "values")
"""The methods of a library's collections that give one of their elements, and those that give several."""
_GO_GENERICS = ("cmp", "iter", "maps", "slices", "sync", "unique", "weak")
"""The standard packages whose functions may return the type that they were given."""
_REQUIRE = re.compile(r"(?:await )?(?:require|import)\(")
_AS_TYPE = re.compile(r"\sas\??\s+(?!const\b)([\w.<>\[\] ,|]+)$")
_SET_ATTRIBUTE = re.compile(r"""\.(?<!\bself\.)(\w+) ?=[^=]|(?:setattr|patch|patch\.object)\([^()]*?(\w+)["']""")


class Resolver(Types):
    def meanings(self, place: Place) -> list[Meaning]:
        """All that the name at a place may refer to. None among them says that something unknown is possible too.

        Imports and re-exports are followed. A variable is its own answer, and `taken` tells what it was given. A member
        is the declaration that the receiver's type has; at run time that may be an override in one of `descendants`.
        """
        if declared := self.declared_at(place):
            return self._followed(declared)
        if (renamed := self.renaming(place)) and renamed.binding.part:
            return self.taken(renamed)
        file, name, roles = place.file, place.name, self.roles(place)
        if (receiver := place.receiver_end) is None:
            return self._key(place) if self.is_key(place) else self._lookup(file, name, place.start, roles)
        found = self._members(self._value_before(file, receiver), name, roles)
        # Rust's `crate::module::name` has no type to follow.
        is_path = file.language == "rust" and found == [None] and place.follows(r"\b(?:crate|super)(?:::[a-z_0-9]+)*::")
        return self._anywhere(file, name, roles) or found if is_path else found

    def receivers(self, place: Place) -> list[Value]:
        """What the `a` of `a.name` may be. For a bare name it is the class around it."""
        end = place.receiver_end
        return self._self(place.file, place.start) if end is None else self._value_before(place.file, end)

    def constructors(self, made: Meaning | Type, names: Sequence[str]) -> list[Meaning]:
        """The nearest members with one of these names that a class has, or the class that a declaration stands for."""
        types = [one for one in ([made] if isinstance(made, Type) else self._as_type(made)) if isinstance(one, Type)]
        return [member for one in types for name in names for member in self._own_members(one, name, CALLED)]

    def renaming(self, place: Place) -> Declared | None:
        """The `b` of `import a as b`, `export {a as b}` or `const {a: b} = c`, given the place of `a`."""
        after = place.precedes(r"(?:\s+as\s+|\s*:\s*)([\w$]+)")
        alias = self.declared_at(Place(place.file, *after.span(1))) if after else None
        return alias if alias and (alias.binding.part == place.name or alias.binding.value == place[1:]) else None

    @staticmethod
    def roles(place: Place) -> Roles:
        """The roles that a name can have at this place. They only narrow where methods and variables are apart."""
        file, start, _ = place
        if not place.dialect.calls_apart or file.code.endswith("::", 0, start):
            return ANY
        is_called = place.precedes(r"\s*\(|::<")
        if file.language == "java":  # A capital begins a constructor.
            return UNCALLED if not is_called else ANY if file.code[start].isupper() else CALLED
        return ANY if file.code[start - 1] != "." else CALLED if is_called else UNCALLED

    @staticmethod
    def is_key(place: Place) -> bool:
        """Whether the name is that of an argument, or a key in a literal."""
        code, key = place.file.code, place.dialect.key
        return bool(key and place.precedes(key)) and code[expressions.trimmed(code, place.start) - 1] in "({,"

    def _key(self, place: Place) -> list[Meaning]:
        """A key stands for a field of whatever is being made."""
        file, start, _ = place
        opening = None if file.language in ECMASCRIPT else expressions.enclosing_bracket(file.code, start)
        fields = self._members(self._value_before(file, opening) if opening else [None], place.name, (scopes.VARIABLE,))
        if any(isinstance(field, Declared) for field in fields):
            return fields
        # In Go, the keys of a map and the cases of a switch are ordinary names.
        return [*self._lookup(file, place.name, start, (scopes.VARIABLE,)), None] if file.language == "go" else [None]

    # Imports

    def _followed(self, declared: Declared) -> list[Meaning]:
        file, _, binding = declared
        is_default = binding.offset < 0
        is_variable = binding.role == scopes.VARIABLE and not declared.is_member
        is_required = is_variable and binding.value and _REQUIRE.match(file.code, binding.value[0])
        is_renamed_export = (
            binding.value and binding.value[1] < binding.offset and declared.place.follows(r"\sas\s+", 20)
        )
        is_passed_on = binding.role == scopes.IMPORT or is_default or is_required or is_renamed_export
        return self.taken(declared) if is_passed_on else [declared]

    def taken(self, declared: Declared) -> list[Meaning]:
        """What a binding takes from a module, from a value, or as a fixture."""
        file, _, binding = declared

        def work() -> list[Meaning]:
            if binding.role == scopes.IMPORT:
                return self._imported(declared)
            if binding.part:
                return self._members(self._whole(file, binding), binding.part, ANY)
            return self._named_by(file, binding.value) if binding.value else self._fixture(declared)

        return self._once(("taken", file, binding.offset, binding.value), work, [None])

    def _imported(self, declared: Declared) -> list[Meaning]:
        file, name, binding = declared
        if file.language == "java":
            return self._qualified(file, [*binding.module.split("."), name])
        if file.language == "kotlin":
            package, _, own = binding.module.rpartition(".")
            return self._anywhere(file, own, ANY, package) or [None]
        if file.language == "rust":
            statement = declared.place.follows(r"\buse\s+(\w+)[^;]*", 2000)
            if statement and statement[1] in ("std", "core", "alloc"):
                return [Foreign(binding.part, is_module=True)]
            is_ours = statement and (statement[1] in self.modules.crates or f"mod {statement[1]};" in file.code)
            return (self._anywhere(file, binding.part, ANY) if is_ours else []) or [None]
        modules = self.modules.imported(file, binding.module)
        found = self._members(modules, binding.part, ANY) if binding.part else []
        is_whole = not binding.part or (binding.part == "default" and not any(found))
        return [*modules] if is_whole else found

    def _named_by(self, file: ParsedFile, span: Span) -> list[Meaning]:
        """What an expression such as `a.b` or `require("a")` stands for."""
        if name := Place(file, span[1], span[1]).follows(r"[\w$]+"):
            return self.meanings(Place(file, *name.span()))
        found: list[Meaning] = []
        for value in self._value_of(file, span):
            exported = self._exported(value, "default", ANY) if isinstance(value, Module) else []
            found += exported if any(exported) else [None if isinstance(value, Type) else value]
        return found

    # What a name holds

    def _inside(self, outer: Sequence[Meaning], name: str, roles: Roles) -> list[Meaning]:
        return self._members(self._values(outer), name, roles)

    def _values(self, meanings: Sequence[Meaning]) -> list[Value]:
        variables = [m for m in meanings if isinstance(m, Declared) and m.binding.role == scopes.VARIABLE]
        # One annotation speaks for every assignment to a variable.
        typed = {m.identity for m in variables if m.binding.type and self._variable(m) != [None]}
        ignored = {m for m in variables if m.identity in typed and not m.binding.type}
        found = [value for meaning in meanings if meaning not in ignored for value in self._value(meaning)]
        return list(dict.fromkeys(found)) or [None]

    def _value(self, meaning: Meaning) -> list[Value]:
        if not isinstance(meaning, Declared):
            return [None if isinstance(meaning, Unbound) else meaning]
        if meaning.binding.role == scopes.VARIABLE:
            return self._variable(meaning)
        if meaning.binding.role == scopes.CALLABLE:  # A method that is not called is taken for a property.
            return self._returned(meaning) if meaning.is_member else [None]
        return self._as_type(meaning)

    def _variable(self, declared: Declared) -> list[Value]:
        file, _, binding = declared

        def work() -> list[Value]:
            found = self._whole(file, binding)
            if binding.part == scopes.ELEMENT and not _has_type(file, binding):
                found = [value for holder in found for value in self._elements(holder, in_loop=True)]
            elif binding.part not in ("", scopes.ELEMENT):
                found = [value for holder in found for value in self._attribute(file, holder, binding.part, ANY)]
            elif not binding.type and (fixtures := self._fixture(declared)):
                found = self._called(fixtures)
            if declared.is_member:  # Any code that has the object may assign to it.
                return found if _has_type(file, binding) else self._with_stand_ins(file, found)
            return [*found, None] if any(found) and self._may_change(declared) else found

        return self._once(("variable", file, binding.offset), work, [None])

    def _may_change(self, variable: Declared) -> bool:
        """Whether a variable of a script may come to have another type than its bindings give it."""
        file, name, binding = variable
        if file.language == "python":
            return binding.scope == 0 and name in self._once(("set", file), lambda: self._set_from_outside(file), [])
        if file.language not in ECMASCRIPT or (not binding.type and variable.place.follows("const ", 6)):
            return False
        assigned = r"\s*(?:\|\||&&|\?\?)?=(?![=>])|[\w\s,:]*[\]}]\s*=(?![=>])|\s+of\b"
        after = r"\s+instanceof\b" if binding.type else assigned
        changes = re.compile(rf"{re.escape(name)}(?<![\w.]{re.escape(name)})(?:{after})")
        return any(found.start() != binding.offset for found in changes.finditer(file.code, *variable.scope[:2]))

    def _set_from_outside(self, module: ParsedFile) -> list[str]:
        """The attributes that are assigned or patched in the files that name a Python module."""
        stem = module.path.removesuffix("/__init__.py").rpartition("/")[2].partition(".")[0]
        paths = (path for path in self.files.holding_word(stem) if path.endswith(".py"))
        return list({name for path in paths for name in self._set_in(path)})

    @cached_property
    def _set_in(self) -> Callable[[str], set[str]]:
        return cache(lambda path: {one[1] or one[2] for one in _SET_ATTRIBUTE.finditer(self.files.text(path) or "")})

    def _whole(self, file: ParsedFile, binding: Binding) -> list[Value]:
        """The value of which a binding takes all or a part."""
        if binding.type and _has_type(file, binding):
            return self._declared_as(file, binding.type)
        return self._value_of(file, binding.value) if binding.value else [None]

    def _elements(self, holder: Value, *, in_loop: bool) -> Sequence[Value]:
        if isinstance(holder, Lookalike):
            return []
        if isinstance(holder, Type) and holder.body < 0:
            aliased = [base for base in self.bases(holder) if isinstance(base, Foreign)]
            return [value for base in aliased for value in base.elements] or [None]
        return holder.elements if isinstance(holder, Foreign) and not (in_loop and holder.is_keyed) else [None]

    def _returned(self, function: Declared) -> list[Value]:
        file, _, binding = function
        if binding.type:
            return self._declared_as(file, binding.type)
        if binding.value:
            values = self._value_of(file, binding.value)
            # An override or a decorator may return something else.
            is_decorated = function.place.follows(r"@[^:]*\bdef ") and not is_fixture(function)
            return self._with_stand_ins(file, values) if function.is_member or is_decorated else values
        return [None]

    def _called(self, callees: Sequence[Meaning]) -> list[Value]:
        found: list[Value] = []
        for callee in callees:
            role = callee.binding.role if isinstance(callee, Declared) else ""
            if isinstance(callee, Declared) and role == scopes.CALLABLE:
                found += self._returned(callee)
            else:
                made = self._as_type(callee) if role == scopes.TYPE else [None]
                # Python's `__new__` may make an object of any class.
                is_open = any(isinstance(one, Type) and any(self._own_members(one, "__new__", ANY)) for one in made)
                found += [*made, None] if is_open else made
        return found

    # Expressions

    def _value_of(self, file: ParsedFile, span: Span) -> list[Value]:
        return self._once(("value", file, span), lambda: self._expression(file, *span), [None])

    def _expression(self, file: ParsedFile, start: int, end: int) -> list[Value]:
        code = file.code
        end = expressions.trimmed(code, end)
        if cast := _AS_TYPE.search(code, max(start, end - 200), end):
            return self._declared_as(file, cast.span(1))
        chain = expressions.chain_before(code, end, dialect_of(file.language).accessors)
        if chain is None or chain[0] < start:
            return [None]
        first, steps = chain
        prefix = code[start:first].strip()
        is_assertion = file.language == "go" and code[first - 1] == "." and not code.startswith("(type)", first)
        is_whole = prefix in ("", "await", "&", "&mut", "*") or re.fullmatch(r"[\w$.]+ :?=", prefix)
        if is_whole or (is_assertion and steps[0].kind == expressions.INSTANCE):
            return [] if code[first:end].strip() in NOTHING else self._evaluated(file, steps)
        if re.fullmatch(r"\([\w.<>\[\], ?]+\)", prefix):
            return self._type_of(file, (code.index("(", start) + 1, code.rindex(")", start, first)))
        if either := re.search(r"(?:\?\?|\|\||\bor)$", prefix[-10:]):
            left = self._value_of(file, (start, code.rindex(either[0], start, first)))
            return [*left, *self._evaluated(file, steps)]
        return [None]

    def _value_before(self, file: ParsedFile, end: int) -> list[Value]:
        chain = expressions.chain_before(file.code, end, dialect_of(file.language).accessors)
        return self._evaluated(file, chain[1]) if chain else [None]

    def _evaluated(self, file: ParsedFile, steps: list[Access]) -> list[Value]:
        (first, call), *rest = _with_calls(steps)
        values = self._first_name(file, first, call) if first.kind == expressions.NAME else self._first(file, first)
        for step, call in rest:
            if step.kind == expressions.INDEX:
                values = [value for holder in values for value in self._elements(holder, in_loop=False)]
            elif step.kind == expressions.NAME:
                values = [value for receiver in values for value in self._next(file, receiver, step, call)]
            else:
                return [None]
            values = list(dict.fromkeys(values))
        return values or [None]

    def _first(self, file: ParsedFile, step: Access) -> list[Value]:
        if step.kind == expressions.GROUP:
            return self._value_of(file, (step.start, step.end))
        if step.kind == expressions.INSTANCE:
            is_assertion = file.code.endswith(".(", 0, step.start)
            return (self._declared_as if is_assertion else self._type_of)(file, (step.start, step.end))
        return [self._literal(file, step.start) if step.kind == expressions.BRACES else Foreign("string")]

    def _first_name(self, file: ParsedFile, step: Access, call: Access | None) -> list[Value]:
        name, dialect = file.code[step.start : step.end], dialect_of(file.language)
        if name in dialect.selves:
            return self._self(file, step.start)
        if name == dialect.parent:
            own = self._self(file, step.start)[0]
            return self.bases(own) if isinstance(own, Type) else [None]
        found = self._lookup(file, name, step.start, self.roles(Place(file, step.start, step.end)))
        if call and not any(isinstance(meaning, Declared) for meaning in found):
            return self._built_in(file, name, call)
        if found == [Unbound()] and file.language == "java" and re.fullmatch(r"[A-Z][a-z]\w*", name):
            return [Foreign(name)]
        if found == [Unbound()] and name == "Object":
            return [Foreign(name, is_module=True)]
        return self._called(found) if call else self._values(found)

    def _built_in(self, file: ParsedFile, name: str, call: Access) -> list[Value]:
        if name in ("require", "import"):
            return [*self.modules.imported(file, file.padded[call.start : call.end].strip(" \n\"'`"))]
        first = expressions.split(file.code, (call.start, call.end), ",")[0]
        if name in ("new", "make", "cast"):
            return (self._declared_as if name == "cast" else self._type_of)(file, first)
        if name == "values":  # This is JavaScript's `Object.values(record)`.
            holders = self._value_of(file, first)
            elements = (value for holder in holders for value in self._elements(holder, in_loop=False))
            return [Foreign(expressions.ARRAY, False, tuple(elements))]
        return [None]

    def _next(self, file: ParsedFile, receiver: Value, step: Access, call: Access | None) -> Sequence[Value]:
        name, roles = file.code[step.start : step.end], self.roles(Place(file, step.start, step.end))
        if not call or isinstance(receiver, Lookalike):
            return self._attribute(file, receiver, name, roles)
        if not isinstance(receiver, Foreign):
            return self._called(self._members([receiver], name, roles))
        if file.language == "go":
            return _go_result(receiver, name)
        if receiver.is_module:
            return self._built_in(file, name, call) if name in ("cast", "values") else [None]
        if name in _TAKING_ALL:
            return [Foreign(expressions.ARRAY, False, receiver.elements)]
        return receiver.elements if name in _TAKING_ONE else [None]

    def _attribute(self, file: ParsedFile, receiver: Value, name: str, roles: Roles) -> Sequence[Value]:
        if isinstance(receiver, Lookalike):  # Its members are of the types that the declared type gives them.
            return []
        if not isinstance(receiver, Foreign):
            return self._values(self._members([receiver], name, roles))
        if file.language == "go":
            return _go_result(receiver, name)
        if receiver.name == "Record":
            return receiver.elements
        # Another library's object may hold ours, as a framework's request holds its user.
        is_standard = receiver.name.partition(".")[0] in sys.stdlib_module_names or receiver.name.startswith("node:")
        is_replaceable = name in ("stdin", "stdout", "stderr")
        return [receiver if receiver.is_module and (is_standard or roles == TYPES) and not is_replaceable else None]


def _go_result(receiver: Foreign, name: str) -> list[Value]:
    """In Go, a library can hand back one of our types only as an interface, or through a generic."""
    if receiver.is_module:
        may_be_generic = "." in receiver.name.partition("/")[0] or receiver.name in _GO_GENERICS
    else:
        may_be_generic = receiver.elements != (None,)
    return [None] if may_be_generic else [Foreign(name), Lookalike(None)]


def _has_type(file: ParsedFile, binding: Binding) -> bool:
    return binding.type is not None and file.code[binding.type[0] : binding.type[1]] != "var"


def _with_calls(steps: list[Access]) -> Iterator[tuple[Access, Access | None]]:
    """Each step with the call that follows it. Only a name takes its call along; any other call is a step itself."""
    for index, step in enumerate(steps):
        if step.kind == expressions.CALL and steps[index - 1].kind == expressions.NAME:
            continue
        following = steps[index + 1] if index + 1 < len(steps) else None
        is_called = step.kind == expressions.NAME and following and following.kind == expressions.CALL
        yield step, following if is_called else None
