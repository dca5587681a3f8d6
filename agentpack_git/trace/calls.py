"""What one name in the code may run: the definition that it is traced to, and the guesses beyond that."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from agentpack_git.code import scopes
from agentpack_git.code.outline import Definition
from agentpack_git.code.parsed_file import SCOPES, ParsedFile
from agentpack_git.code.uses import (
    Declared,
    Foreign,
    Lookalike,
    Meaning,
    Module,
    Place,
    Type,
    Unbound,
    expressions,
    places_of,
)
from agentpack_git.code.uses.dialects import CONSTRUCTORS, ECMASCRIPT, VALUES, family_of
from agentpack_git.code.uses.resolver import Resolver
from agentpack_git.index.terms import terms
from agentpack_git.trace import TOP_LEVEL, Call, Node

FUNCTIONS = ("function", "method", "macro")
BY_NAME, PASSED, READ = "by name", "passed as a value", "read"
"""The guesses for a namesake, a function that is named but not called, and a variable that may hold functions."""

_OVERRIDE, _BY_NAME, _CALLED_BACK, PASSING, _READ = 1.1, 1.3, 1.4, 2.6, 0.2
"""What each kind of guess costs. Passing costs more than a call and a call back, so that the chain with both wins."""
ONLY_OFFERED = 5
"""The cost of reaching a function from the one that returns it or holds its text. The real caller is elsewhere."""
_PER_RIVAL = 0.15
"""What a guess costs more for each doubling of the definitions that it could equally be."""
_OF_A_LIBRARY = 1.5
"""What a guess costs more where the receiver has a library's type, for which one of ours seldom stands in."""
_A_STRANGER = 0.5
"""What a guess by name costs more if nothing but the name ties the caller to it."""
UNLIKELY = _BY_NAME + _OF_A_LIBRARY
"""The cost from which a guess is used only to complete a chain."""
_STANDARD_METHOD = re.compile(
    "add|append|apply|bind|call|catch|clear|close|copy|delete|error|every|exec|extend|filter|find|forEach|format|get"
    "|has|includes|index|indexOf|insert|items|join|keys|log|map|match|next|pop|push|put|read|reduce|remove|replace|set"
    "|shift|size|slice|some|sort|splice|split|strip|test|then|toString|trim|unshift|update|values|warn|write"
)
"""On an object of unknown type these nearly always belong to the language's own collections, strings and streams."""
_MOST_ALIASES = 3
"""Variables in a row that are followed to the function that they hold."""
_LONGEST_VALUE = 300
"""Characters of a variable's value in which functions are looked for, if the variable is called."""
_WORD = re.compile(r"(?<![\w$#])#?[^\W\d][\w$]*")
_CALLED = re.compile(r"(?:\?\.|!|(?:::)?<[^()\n]*>)?\(")
_VALUE_ENDS = re.compile(r"[ \t]*(?:[,;)\]}\n\[]|\.(?:bind|call|apply|get)\(|(?:if|else|or|as)\b|\|\||\?\?|: )")
_KEYWORDS = re.compile(r"if|for|while|switch|catch|return|function|func|self|this|None|True|False|null|nil|true|false")
_NOT_RUN = re.compile(r"\s*(?:import|from|use|using|package|export \{|export \*)\s")
_IN_A_LIST_OF_NAMES = r"\n(?:(?:import|export) (?:type )?\{|module\.exports = \{|from \S+ import \()[\w\s,]*"
_RETURNED = re.compile(r"(?m)return (?:(?:async )?function |(?=\w+;?$))(\w+)")
_RETURNS_A_FUNCTION = re.compile(
    r"return (?:async )?(?:lambda\b|func(?:tion)? ?\(|(?:\w+|\([^()]*\))(?::[^=\n]+)? [=-]>)"
)
_PROPERTY = re.compile(r"@[\w.]*(?:property|\.setter)\b|\b[gs]et [\w$#]+\(")
_ACCESSOR = re.compile(r"\b[gs]et\s*[{(]|=>")
_PARAMETER = re.compile(r"(\w+)(?=\??[:=)]|\s*$| =| func\b)")
_FUNCTION_TYPE = re.compile(r"[: ]*([A-Z]\w+)(?:\[\])?(?: \| (?:null|undefined))*")
_CALLED_VALUE = re.compile(r"([^\W\d]\w*)(?:\[[^\[\]\n]*\])?\(")

Lead = tuple[Node, float, str]
"""A callee, with the cost and the guess of the call."""


def definition_at(file: ParsedFile, offset: int) -> Definition | None:
    return file.around(file.line_at(offset))


def node_at(file: ParsedFile, offset: int) -> Node:
    definition = definition_at(file, offset)
    return Node(file.path, definition.name if definition and definition.name else TOP_LEVEL)


@lru_cache(maxsize=4096)
def mentions(file: ParsedFile, word: str) -> bool:
    return word in file.text


def is_called(place: Place) -> bool:
    """A tag and a decorator are calls too. Ruby needs no brackets, nor do some languages before a block."""
    file, start, end = place
    before = file.code[start - 1]
    is_tag = before == "<" and not file.code[start - 2].isalnum() and file.code[start].isupper()
    takes_a_block = file.language in ("kotlin", "swift", "scala") and file.code.startswith(" {", end)
    is_decorator = before in "@." and file.code[end : end + 1] != "." and bool(place.follows(r"@[\w.]*", 60))
    return bool(_CALLED.match(file.code, end)) or is_decorator or is_tag or takes_a_block or file.language == "ruby"


def may_run(place: Place) -> bool:
    """A quick test that spares most names the resolver: only a call, a member or a whole value can run anything."""
    file, start, end = place
    if _KEYWORDS.fullmatch(place.name) or _NOT_RUN.match(file.code, file.line_starts[file.line_at(start)]):
        return False
    has_properties = file.code[start - 1] == "." and file.language not in ("go", "java", "rust")
    return is_called(place) or has_properties or bool(_VALUE_ENDS.match(file.code, end))


def names_in(file: ParsedFile, start: int, end: int) -> Iterator[Place]:
    """The names between these offsets that may run something."""
    words = _WORD.finditer(file.code, start, end)
    return filter(may_run, (Place(file, *word.span()) for word in words))


def arity(file: ParsedFile, offset: int) -> int:
    """How many items stand in the first brackets after an offset."""
    start, depth = file.code.find("(", offset) + 1, 1
    for bracket in re.compile(r"[()]").finditer(file.code, start):
        if not (depth := depth + (1 if bracket[0] == "(" else -1)):
            parts = expressions.split(file.code, (start, bracket.start()), ",")
            return sum(bool(file.code[first:last].strip()) for first, last in parts)
    return 0


class CallReader(ABC):
    """A subclass answers the questions that take a search of the repository."""

    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver
        self.dynamic: dict[Node, dict[int, Place]] = {}
        """For each definition that was read, the lines that call a value of which nothing is known."""
        self._called_values: dict[tuple[str, int], list[Place]] = {}

    @abstractmethod
    def named(self, place: Place, owners: Sequence[str] = ()) -> Sequence[tuple[ParsedFile, Definition]]:
        """The functions with this name. Where there are too many, those whose files name one of `owners` come first."""

    @abstractmethod
    def matches(self, near: Place, pattern: re.Pattern[str], *words: str) -> Iterator[Place]:
        """The first group of each match in a few of the files that hold all these words."""

    def note_dynamic(self, place: Place) -> None:
        self.dynamic.setdefault(node_at(place.file, place.start), {})[place.file.line_at(place.start)] = place

    def calls_at(self, place: Place) -> list[Call]:
        """The calls that a name gives rise to. Where it hands a function over, the receiver's call is among them."""
        file, start, _ = place
        caller, line = node_at(file, start), file.line_at(start)
        declared = self.resolver.declared_at(place) if file.has_scopes else None
        if declared and not (declared.is_member and declared.binding.part):
            return self._decorators(place) if declared.binding.role == scopes.CALLABLE else []
        if not is_called(place) and place.follows(_IN_A_LIST_OF_NAMES, 1000):
            return []
        leads = list(self._leads(place) if file.has_scopes else self._without_scopes(place))
        calls = [Call(caller, callee, line, cost, guess) for callee, cost, guess in leads if callee != caller]
        passed = [call.callee for call in calls if call.guess == PASSED]
        if passed and place.follows(r"\breturn (?:\{[\w\s,:.]*)?", 1000):
            return [call._replace(cost=ONLY_OFFERED) for call in calls]
        if passed and file.has_scopes and (bracket := expressions.enclosing_bracket(file.code, start)):
            taker = Place(file, bracket + 1, bracket + 1).follows(r"\b(\w+)(?:<[^()\n]*>)?\(", 100)
            position = len(expressions.split(file.code, (bracket + 1, start), ",")) - 1
            if taker and (back := self._called_back(Place(file, *taker.span(1)), passed, position)):
                return [*back, *(call._replace(cost=call.cost + _A_STRANGER) for call in calls)]
        return calls

    def _leads(self, place: Place) -> Iterator[Lead]:
        file, name, called = place.file, place.name, is_called(place)
        if called and name in (place.dialect.parent, "cls") and file.language != "go":
            yield from self._made_by_its_class(place)
            return
        meanings = self.resolver.meanings(place)
        declared = [meaning for meaning in meanings if isinstance(meaning, Declared)]
        leads = [lead for one in declared for lead in self._of_declared(one, called=called)]
        for module in (meaning for meaning in meanings if isinstance(meaning, Module) and called):
            components = (one for home in self.resolver.files.open(module.paths) for one in home.component())
            leads += [(Node(one.path, TOP_LEVEL), 1, "") for one in components]
        if members := [one for one in declared if one.is_member and (called or leads)]:
            leads += self._overrides(place, members, called=called)
        elif not declared and not all(isinstance(one, Module) for one in meanings):
            leads += self._of_unknown(place, meanings, called=called)
        variables = [one for one in declared if one.binding.role == scopes.VARIABLE]
        if variables and not leads and (called or place.precedes(r"\[\w+\]\(")):
            leads += self._given(place, variables[0])
        yield from leads

    def _of_unknown(self, place: Place, meanings: Sequence[Meaning], *, called: bool) -> list[Lead]:
        if place.receiver_end is None:
            return self._by_name(place, _BY_NAME, called=True) if called and None in meanings else []
        is_foreign = any(isinstance(one, Foreign | Lookalike) for one in meanings)
        is_open = any(isinstance(one, Lookalike | Unbound | None) for one in meanings)
        # Go's `http.HandlerFunc(f)` makes a function the `ServeHTTP` of whatever holds it.
        holder = place.follows(r"\.(\w+)\.", 60) if place.name == "ServeHTTP" else None
        if holder and (held := self._assigned(place, holder[1], "HandlerFunc")):
            return [(node, _CALLED_BACK, f"held in {holder[1]}") for node in held]
        # In Java one of our classes may implement the library's interface.
        wanted = [one.name for one in meanings if isinstance(one, Foreign)]
        if wanted and called and not is_open and place.file.language == "java":
            found = self._candidates(place, wanted, called=True)
            owners = ((file, one, self._owner(file, one)) for file, one in found if wanted[0] in file.text)
            return [
                (Node(file.path, one.name), _OVERRIDE + _A_STRANGER, "implementation")
                for file, one, owner in owners
                if owner and any(isinstance(b, Foreign) and b.name in wanted for b in self.resolver.ancestors(owner))
            ]
        return self._by_name(place, UNLIKELY if is_foreign else _BY_NAME, called=called) if is_open else []

    def _of_declared(self, declared: Declared, *, called: bool, depth: int = 0) -> Iterator[Lead]:
        file, name, binding = declared
        definition = definition_at(file, binding.offset) if binding.offset >= 0 else None
        node = Node(file.path, definition.name) if definition else None
        is_outlined = node is not None and node.bare_name == name
        if binding.role == scopes.TYPE:
            if called:
                yield from self._constructors(declared, declared.file, name) or ([(node, 1, "")] if node else [])
        elif node and definition and is_outlined and _is_property(file, definition):
            yield node, 1, ""
        elif node and definition and is_outlined and definition.kind in FUNCTIONS:
            yield (node, 1, "") if called else (node, PASSING, PASSED)
        elif binding.role == scopes.VARIABLE and (binding.value or binding.part):
            held = list(self._held(declared, depth + 1)) if called and depth < _MOST_ALIASES else []
            yield from held
            is_table = binding.value and file.code[binding.value[1] - 1] in ")]}"
            if node and is_outlined and (called or is_table):
                yield (node, 1 + (_A_STRANGER if held else 0), "") if called else (node, _READ, READ)
        elif node and definition and is_outlined and called and definition.kind not in VALUES:
            yield node, 1, ""

    def _held(self, variable: Declared, depth: int) -> Iterator[Lead]:
        """What a called variable may run: the functions that its value names, and those that a factory gave it."""
        file, name, binding = variable
        start, end = binding.value or (0, 0)
        is_alias = bool(binding.part or re.fullmatch(r"[\w$.]+", file.code[start:end]))
        if is_alias:
            named = [(self.resolver.taken(variable), False)]
        else:
            places = names_in(file, start, end) if end - start < _LONGEST_VALUE else ()
            named = [(self.resolver.meanings(one), is_called(one)) for one in places]
        mark = "" if is_alias and not variable.is_member else f"held in {name}"
        for meanings, is_factory in named:
            for one in (one for one in meanings if isinstance(one, Declared)):
                for callee, cost, guess in self._of_declared(one, called=True, depth=depth):
                    for node in _returned_by(one.file, callee) if is_factory else [callee]:
                        yield node, cost + _READ, guess or mark

    def _constructors(self, made: Declared | Type, file: ParsedFile, name: str) -> list[Lead]:
        found = self.resolver.constructors(made, CONSTRUCTORS.get(file.language, (name,)))
        nodes = [node_at(one.file, one.binding.offset) for one in found if isinstance(one, Declared)]
        if not nodes and file.language in ("java", "csharp"):  # The scopes bind no constructor that is named so.
            nodes = [Node(file.path, one.name) for one in file.definitions(f"{name}.{name}")]
        return [(node, 1, "") for node in nodes]

    def _made_by_its_class(self, place: Place) -> Iterator[Lead]:
        """`cls(…)` and `super(…)`. Python's `super()` makes nothing."""
        for own in self.resolver.receivers(place) if not place.precedes(r"\([\w, ]*\)\.") else []:
            made = [own] if place.name == "cls" or not isinstance(own, Type) else self.resolver.bases(own)
            for one in made:
                yield from self._constructors(one, one.file, one.name) if isinstance(one, Type) else []

    def _overrides(self, place: Place, members: Sequence[Declared], *, called: bool) -> list[Lead]:
        """The methods that a subclass, or a type that fulfils an interface, puts in the place of these."""
        resolver, own = self.resolver, {node_at(one.file, one.binding.offset) for one in members}
        if place.follows(rf"\b{place.dialect.parent}(?:\([\w, ]*\))?\.", 60) and place.dialect.parent:
            return []
        owners = [owner for owner in map(resolver.owner, members) if owner]
        interfaces = [owner for owner in owners if resolver.is_interface(owner)]
        if not interfaces and place.file.language in ("go", "rust"):
            return []
        narrowest = [one for one in resolver.receivers(place) if isinstance(one, Type)] or owners
        found = []
        for file, definition in self._candidates(place, [one.name for one in narrowest], called=called):
            if (node := Node(file.path, definition.name)) in own or not (theirs := self._owner(file, definition)):
                continue
            is_heir = any(one in resolver.ancestors(theirs) for one in narrowest)
            fits = (self._fits(theirs, one) for one in interfaces)
            if is_heir or (not resolver.is_interface(theirs) and any(fits)):
                found.append(node)
        guess = "implementation" if interfaces else "override"
        return [(node, _OVERRIDE + _PER_RIVAL * math.log2(len(found)), guess) for node in found]

    def _fits(self, candidate: Type, interface: Type) -> bool:
        """A Go struct with most of an interface's methods is there to be embedded in those that have the rest."""
        if candidate.file.language != "go":
            return candidate.file.language == "rust" or self.resolver.fits(candidate, interface)
        required = self.resolver.required(interface)
        lacking = (name for name in required if not self.resolver.may_have(candidate, name))
        return not any(islice(lacking, len(required) // 4, None))

    def _owner(self, file: ParsedFile, method: Definition) -> Type | None:
        if SCOPES not in file.parts:
            self.resolver.files.open([file.path])
        name = method.name.rpartition(".")[2]
        bound = (one for one in file.bindings(name) if method.line <= file.line_at(one.offset) <= method.body)
        return next((self.resolver.owner(Declared(file, name, one)) for one in bound), None)

    def _candidates(self, place: Place, owners: Sequence[str], *, called: bool) -> list[tuple[ParsedFile, Definition]]:
        family = family_of(place.file.path, place.file.text)
        kin = ((file, one) for file, one in self.named(place, owners) if file.language in family)
        return [(file, one) for file, one in kin if called or _is_property(file, one)]

    def _by_name(self, place: Place, cost: float, *, called: bool) -> list[Lead]:
        """A definition is likelier if it is in the caller's file, or if the file or the receiver names its class."""
        found, file = self._candidates(place, (), called=called), place.file
        if file.language == "go":
            found = [(home, one) for home, one in found if _takes(home, one, arity(file, place.end))]
        if receiver := place.follows(r"(\w*)\W{0,3}(?:\.|->|::)", 60):  # An object of unknown type is seldom a module.
            found = [(home, one) for home, one in found if "." in one.name] or found
        words = set(terms(receiver[1])) if receiver else set()
        takes_strangers = not _STANDARD_METHOD.fullmatch(place.name) if receiver else not file.has_scopes
        costs = {}
        for home, one in found:
            owner = one.name.rpartition(".")[0].rpartition(".")[2] or home.path.rpartition("/")[2].partition(".")[0]
            if home is file or mentions(file, owner) or not words.isdisjoint(terms(owner)):
                costs[Node(home.path, one.name)] = cost
            elif takes_strangers or (not receiver and "." not in one.name):
                costs[Node(home.path, one.name)] = cost + (_A_STRANGER if called else _OF_A_LIBRARY)
        return [(node, own + _PER_RIVAL * math.log2(len(costs)), BY_NAME) for node, own in costs.items()]

    def _without_scopes(self, place: Place) -> list[Lead]:
        """In a language with no rules for scopes there is only the name. The caller's own file comes first."""
        around = definition_at(place.file, place.start)
        if around and around.name.endswith(place.name) and place.file.line_at(place.start) <= around.body:
            return []
        called = is_called(place)
        leads = self._by_name(place, _BY_NAME, called=True) if called or place.receiver_end is None else []
        leads = (place.receiver_end is None and [lead for lead in leads if lead[0].path == place.file.path]) or leads
        return leads if called else [(node, PASSING + cost, PASSED) for node, cost, _ in leads]

    # Functions that are handed over

    def _given(self, place: Place, variable: Declared) -> list[Lead]:
        """What a called field, parameter or variable is given elsewhere, by its name."""
        file, name, binding = variable
        key = binding.part if binding.part.isidentifier() else name
        first = next(filter(is_called, names_in(file, *binding.value)), None) if binding.value else None
        maker = self.resolver.meanings(first)[:1] if first else []
        is_a_librarys = any(isinstance(one, Foreign) for one in maker) and file.language in ECMASCRIPT
        if is_a_librarys or variable.place.precedes(r"\] = (?:React\.)?use"):
            return []
        # It may be taken from what a factory returns, as in `const { save } = useStore()`.
        homes = [one.file for one in maker if isinstance(one, Declared) and binding.part]
        nodes = [Node(home.path, one.name) for home in homes for one in home.definitions(key) if one.kind in FUNCTIONS]
        taker = first.name if first and homes else "" if variable.is_member else node_at(file, binding.offset).bare_name
        if not (nodes := nodes or self._assigned(place, key, taker) or self._of_its_type(place, variable)):
            self.note_dynamic(place)
            # An object may also have the function written out under that key.
            spelled = place if key == name else next(places_of(file, key), place)
            return self._by_name(spelled, _CALLED_BACK, called=True) if variable.is_member or binding.part else []
        return [(node, _CALLED_BACK + _PER_RIVAL * math.log2(len(nodes)), f"held in {name}") for node in nodes]

    def _assigned(self, near: Place, key: str, taker: str) -> list[Node]:
        """The `f` of `key: f`, `key=f`, `key={f}` and `x.key = f`, in files that also name `taker`."""
        given = r"(?::| ?=) ?(?:{|[\w.]+Func\()?(?:\w+\.)*(\w+)(?=[,;)}\n]| }|\.bind\b)"
        return self._functions(near, re.compile(rf"\b{re.escape(key)}{given}"), key, taker)

    def _of_its_type(self, near: Place, variable: Declared) -> list[Node]:
        """In TypeScript, the functions that are declared to have the type of a variable, or of its elements."""
        file, _, binding = variable
        if binding.part and isinstance(field := self.resolver.taken(variable)[0], Declared):
            file, _, binding = field
        written = _FUNCTION_TYPE.fullmatch(file.code, *binding.type) if binding.type else None
        return self._functions(near, re.compile(rf"\bconst (\w+): {written[1]} ="), written[1]) if written else []

    def _functions(self, near: Place, pattern: re.Pattern[str], *words: str) -> list[Node]:
        values = (value for value in self.matches(near, pattern, *words) if value.file.has_scopes)
        meanings = (one for value in values for one in self.resolver.meanings(value) if isinstance(one, Declared))
        return [node for one in meanings for node, _, guess in self._of_declared(one, called=False) if guess == PASSED]

    def _decorators(self, name: Place) -> list[Call]:
        """A decorator is handed the function that is declared here."""
        file = name.file
        if not (definition := definition_at(file, name.start)):
            return []
        heads = re.compile(r"@(?:\w+\.)*(\w+)").finditer(file.code, file.line_starts[definition.start], name.start)
        decorated = [Node(file.path, definition.name)]
        return [call for head in heads for call in self._called_back(Place(file, *head.span(1)), decorated)]

    def _called_back(self, taker: Place, passed: Sequence[Node], position: int = 0) -> list[Call]:
        """The function that takes these may call them. If it calls no value, another method of its class may."""
        calls = []
        for one in self.resolver.meanings(taker):
            if not isinstance(one, Declared) or not (definition := definition_at(one.file, one.binding.offset)):
                continue
            file, owner = one.file, definition.name.rpartition(".")[0]
            sites, guess = self._values_called_in(file, definition), "callback"
            if not sites and owner and one.is_member:
                siblings = (other for other in file.outline.definitions if other.name.rpartition(".")[0] == owner)
                sites = [site for other in siblings for site in self._values_called_in(file, other)]
                guess = f"registered by {one.name}"
            parameter = _parameter(file, definition, position)
            sites = [site for site in sites if site.name.lstrip("_") == parameter] or sites
            cost = (
                _CALLED_BACK
                + _PER_RIVAL * math.log2(len({node_at(file, site.start) for site in sites}) or 1)
                + (0 if guess == "callback" else _READ)
            )
            for site in sites:
                caller, line = node_at(file, site.start), file.line_at(site.start)
                calls += [Call(caller, callee, line, cost, guess) for callee in passed if callee != caller]
        return calls

    def _values_called_in(self, file: ParsedFile, definition: Definition) -> list[Place]:
        """The places where a definition calls a parameter, a local variable or a field."""

        def is_variable(place: Place) -> bool:
            may_be = any(binding.role == scopes.VARIABLE for binding in file.bindings(place.name))
            meanings: list[Meaning] = self.resolver.meanings(place) if may_be and place.name != "cls" else []
            variables = (one for one in meanings if isinstance(one, Declared) and one.binding.role == scopes.VARIABLE)
            return any(one.binding.scope or one.is_member for one in variables)

        if (key := (file.path, definition.line)) not in self._called_values:
            span = file.line_starts[definition.line], file.line_starts[definition.end + 1]
            places = (Place(file, *found.span(1)) for found in _CALLED_VALUE.finditer(file.code, *span))
            self._called_values[key] = list(filter(is_variable, places))
        return self._called_values[key]


def _takes(file: ParsedFile, function: Definition, arguments: int) -> bool:
    """Whether a Go function can be called with so many arguments."""
    start, end = file.line_starts[function.line], file.line_starts[function.body + 1]
    name = file.code.find(f" {function.name.rpartition('.')[2]}(", start, end)
    return name < 0 or "..." in file.code[start:end] or arity(file, name) == arguments


def _parameter(file: ParsedFile, taker: Definition, position: int) -> str:
    """The name of a function's parameter, or of that of a class's constructor."""
    names = (taker.name.rpartition(".")[2], *CONSTRUCTORS.get(file.language, ()))
    opening = re.compile(rf"\b(?:{'|'.join(map(re.escape, names))})\((?:\s*(?:self|cls),)?")
    if not (found := opening.search(file.code, file.line_starts[taker.line], file.line_starts[taker.end + 1])):
        return ""
    parts = expressions.split(file.code, (found.end(), found.end() + _LONGEST_VALUE), ",")[position:]
    name = _PARAMETER.search(file.code, *parts[0]) if parts else None
    return name[1].lstrip("_") if name else ""


def _returned_by(file: ParsedFile, factory: Node) -> list[Node]:
    """The functions that a function returns. One without a name goes by the factory's."""
    definitions = file.outline.definitions
    own = (file.lines[one.line - 1 : one.end] for one in definitions if one.name == factory.name)
    text = "\n".join(line for lines in own for line in lines)
    names = {f"{factory.name}.{name}" for name in _RETURNED.findall(text)}
    nodes = [Node(file.path, one.name) for one in definitions if one.name in names and one.kind in FUNCTIONS]
    return nodes or ([factory] if _RETURNS_A_FUNCTION.search(text) else [])


def _is_property(file: ParsedFile, definition: Definition) -> bool:
    if definition.kind in VALUES and file.language in ("csharp", "kotlin"):
        return bool(_ACCESSOR.search("\n".join(file.lines[definition.line - 1 : definition.end])))
    return bool(_PROPERTY.search("\n".join(file.lines[definition.start - 1 : definition.line])))
