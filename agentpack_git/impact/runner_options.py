"""For each test runner: the options that are understood, and how it is told to run one test file.

A runner that leaves a test out may still exit 0. So whatever could leave it out, and is not understood, gives no
command: an unknown option, a filter, a build tag, a setting that is computed.
"""

import posixpath
import re
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import PurePosixPath
from typing import NamedTuple

from agentpack_git.index.corpus import Corpus
from agentpack_git.shell.commands import joined

PYTEST_SETTINGS = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_CONFIG_ENDINGS = ("js", "ts", "mjs", "mts", "cjs", "cts", "json")
_GO_PLATFORMS = r"aix|android|darwin|ios|js|linux|plan9|solaris|wasip1|wasm|windows|[a-z]+bsd|386|arm|s390x|[a-z]+64\w*"


class TestFile(NamedTuple):
    """A test file as a runner sees it from the folder in which it starts."""

    corpus: Corpus
    folder: str
    path: str
    """From `folder`."""

    @property
    def text(self) -> str:
        return self.read(self.path)

    @property
    def argument(self) -> str:
        return f"./{self.path}" if self.path.startswith("-") else self.path

    def has(self, path: str) -> bool:
        return joined(self.folder, path) in self.corpus.blobs

    def read(self, *paths: str) -> str:
        """The text of those of these files that exist."""
        return "\n".join(self.corpus.text(joined(self.folder, path)) or "" for path in paths if self.has(path))

    def is_under(self, pattern: str) -> bool:
        """Whether a path, a folder or a glob on a command line takes in this file."""
        pattern = posixpath.normpath(re.sub(r"/?\.\.\.$", "", pattern))
        return pattern == "." or _found(f"^{_glob(pattern)}(?:/|$)", self.path)


class Arguments(NamedTuple):
    """What a check gives to its runner."""

    options: list[tuple[str, ...]]
    """Those that stay in the command, each with its value as it was written."""
    operands: list[str]

    @property
    def words(self) -> list[str]:
        return [word for option in self.options for word in option]

    def values(self, *names: str) -> list[str]:
        pairs = (option if option[1:] else option[0].partition("=")[::2] for option in self.options)
        return [value for name, value in pairs if name in names]


class Selection(NamedTuple):
    """What the command gives to the runner instead."""

    shared: tuple[str, ...]
    """The runner's arguments. Tests for which these are equal go into one command."""
    own: tuple[str, ...]
    """The arguments that name this test."""


class Runner(NamedTuple):
    language: str
    select: Callable[[Arguments, TestFile], Selection | None]
    """It gives None unless the runner would surely run the test."""
    kept: str
    """The options that stay in the command. One that takes a value ends in `=`, and `*` stands for any ending."""
    dropped: str = ""
    """Those that go. A part of the tests would fail a threshold of coverage, and a watcher would never end."""

    def parse(self, words: tuple[str, ...]) -> Arguments | None:
        """None if an option is in neither list, since the word after it may or may not be its value."""
        is_kept = dict.fromkeys(self.kept.split(), True) | dict.fromkeys(self.dropped.split(), False)
        found, rest = Arguments([], []), list(words)
        while rest:
            word = rest.pop(0)
            if not word.startswith(("-", "@")):  # `@FILE` holds further options.
                found.operands.append(word)
            elif not (spelling := _spelling_of(word, is_kept)):
                return None
            else:
                # Of all the known options, only `--cov` may leave its value out.
                is_bare = word == "--cov" and rest[:1] and rest[0].startswith("-")
                option = (word, rest.pop(0)) if spelling == f"{word}=" and rest and not is_bare else (word,)
                if is_kept[spelling]:
                    found.options.append(option)
        return found


def _spelling_of(word: str, known: Collection[str]) -> str:
    """The known option that a word is, or "". For `-xq` it is the first of the letters."""
    name = word.partition("=")[0]
    stems = (option for option in known if option.endswith("*") and word.startswith(option[:-1]))
    letters = [word[:2]] if all(f"-{letter}" in known for letter in word[1:]) else []
    return next((option for option in (name, f"{name}=", *stems, *letters) if option in known), "")


def _pytest(given: Arguments, test: TestFile) -> Selection | None:
    # pytest looks for its settings upwards from the files that it is given.
    above = (str(folder / name) for folder in PurePosixPath(test.path).parents for name in PYTEST_SETTINGS)
    settings = test.read(*(given.values("-c") or above))
    lists = re.findall(r"(?m)^addopts *=(.*(?:\n[ \t]+.*)*)", settings)
    # Whether TOML or INI, and a string or a list, the options are its words once the quotes are gone.
    added = " ".join(re.sub(r"""(?m)#.*|["',\[\]\\]""", " ", " ".join(lists)).split())
    options = f"{' '.join(given.words)} {added}"
    for name, value in re.findall(r"(?<!\S)(-[km]|--ignore-glob|--ignore|--deselect)[ =]?(.*?)(?= -|$)", options):
        if name in ("-k", "-m"):
            # Only `not slow and not network` is understood, for a file that has nothing of the kind.
            terms = [term.split() for term in value.split(" and ")]
            seen = f"{test.path} {test.text}".lower()
            is_left_out = any(len(term) != 2 or term[0] != "not" or term[1].lower() in seen for term in terms)
        else:
            is_left_out = test.is_under(value.partition("::")[0].strip()) or fnmatch(f"/{test.path}", value.strip())
        if is_left_out:
            return None
    no_coverage = ["--no-cov"] if "--cov" in added and "--no-cov" not in options else []
    # pytest takes brackets for the parameters of a test.
    return None if "[" in test.path else Selection((*given.words, *no_coverage), (test.argument,))


def _unittest(given: Arguments, test: TestFile) -> Selection | None:
    if not re.search(r"(?m)^class \w+\(.*(?:Test|Case)", test.text):  # It does not run plain functions.
        return None
    starts = given.values("-s", "--start-directory") + (given.operands[1:2] if "discover" in given.operands else [])
    if not starts:
        return Selection(tuple(given.words), (test.argument,)) if not given.values("-t") else None
    # Discovery puts its folder on the import path, which naming the file would not.
    folder, name = posixpath.split(test.path)
    if folder != joined("", starts[0]) and not (test.is_under(starts[0]) and test.has(f"{folder}/__init__.py")):
        return None
    return Selection(("discover", *given.words, *given.operands[1:2], "-p", name), ())


def _jest(given: Arguments, test: TestFile) -> Selection | None:
    files = given.values("-c", "--config") or [f"jest.config.{ending}" for ending in _CONFIG_ENDINGS]
    in_package = re.search(r'(?s)"jest":\s*\{.*', test.read("package.json"))
    config, whole = test.read(*files) + (in_package[0] if in_package else ""), f"/{test.path}"
    rules: dict[str, Callable[[list[str]], bool]] = {
        "testMatch": lambda globs: _matches(globs, test),
        "testRegex": lambda patterns: any(_found(pattern, whole) for pattern in patterns),
        "roots": lambda folders: any(test.is_under(folder.lstrip("/")) for folder in folders),
        "(?:test|module)PathIgnorePatterns": lambda patterns: not any(_found(p, whole) for p in patterns),
        "rootDir": lambda folders: all(folder in (".", "./") for folder in folders),
        "projects": lambda _: False,
    }
    is_named = re.search("testMatch|testRegex", config) or re.search(r"/__tests__/|[./](?:test|spec)\.\w+$", whole)
    # A config in another folder moves the root. Jest takes plain arguments for patterns.
    if is_named and _allows(config, rules) and not any(posixpath.dirname(joined("", file)) for file in files):
        return Selection((*given.words, "--runTestsByPath"), (test.argument,))
    return None


def _vitest(given: Arguments, test: TestFile) -> Selection | None:
    named = ([f"{tool}.config.{ending}" for ending in _CONFIG_ENDINGS] for tool in ("vitest", "vite"))
    config = test.read(*given.values("-c", "--config")) or next(filter(None, (test.read(*one) for one in named)), "")
    # These tables have an `include` and an `exclude` of their own.
    config = re.sub(r"\b(?:coverage|optimizeDeps|deps|typecheck|benchmark):\s*\{(?:[^{}]|\{[^{}]*\})*\}", "", config)
    rules: dict[str, Callable[[list[str]], bool]] = {
        "include": lambda globs: _matches(globs, test),
        "exclude": lambda globs: not any(map(test.is_under, globs)),
        "projects|workspace|root|dir": lambda _: False,
    }
    is_named = re.search(r"\binclude\b", config) or re.search(r"\.(?:test|spec)\.\w+$", test.path)
    if is_named and _allows(config, rules) and not any(test.has(f"vitest.workspace.{e}") for e in _CONFIG_ENDINGS):
        return Selection(("run", *given.words), (test.argument,))
    return None


def _mocha(given: Arguments, test: TestFile) -> Selection | None:
    files = given.values("--config") or [f".mocharc.{ending}" for ending in (*_CONFIG_ENDINGS, "yml", "yaml", "jsonc")]
    in_package = re.search(r'"mocha":\s*\{[^{}]*', test.read("package.json"))
    config = test.read(*files, "test/mocha.opts") + (in_package[0] if in_package else "")
    if re.search(r"""\b(?:f?grep|ignore|exclude|watch)\b(?!-|["']?: *false)""", config):
        return None
    folders = re.findall(r"([\w.-]+)/", config.partition("spec")[2]) or ["test"]
    is_chosen = given.operands or any(map(test.is_under, folders))
    return Selection(tuple(given.words), (test.argument,)) if is_chosen else None


def _allows(config: str, rules: dict[str, Callable[[list[str]], bool]]) -> bool:
    """Whether each of these keys that a JavaScript or JSON config sets has plain strings that its rule accepts."""
    config = re.sub(r"(?m)^\s*(?://|/?\*).*|\s//.*|\.\.\.(?:configDefaults\.|defaults?\.?)\w+", "", config)
    string = r"""'[^'\n]*'|"[^"\n]*\""""
    # A config that loads another file of the project may take any setting from there.
    if re.search(r"""testNamePattern|(?:require\(|from |preset"?: *)["']\.(?!/vite\.config|/package\.json)""", config):
        return False
    for key, rule in rules.items():
        for found in re.finditer(rf"""\b(?:{key})["']?\s*(?::\s*({string}|\[(?:{string}|[\s,])*\])|[:,}}])""", config):
            strings = re.findall(string, (found[1] or "").replace("<rootDir>", "").replace("\\\\", "\\"))
            if not found[1] or not rule([text[1:-1] for text in strings]):
                return False
    return True


def _matches(globs: list[str], test: TestFile) -> bool:
    """The last glob that matches decides, and one that begins with `!` leaves the file out."""
    matching = [glob for glob in globs if test.is_under(glob.lstrip("!/"))]
    return bool(matching) and not matching[-1].startswith("!")


def _glob(glob: str) -> str:
    """A regular expression for a glob, with `**`, `{a,b}`, `[ab]` and `?(a|b)`."""
    parts = []
    for part in re.findall(r"\*\*/?|[?*+@]?\([^()]*\)|\{[^{}]*\}|\[[^\]]*\]|.", glob):
        if len(part) > 1 and part[-1] in ")}":
            repeat, choices = (part[0].strip("@"), part[2:-1]) if part[0] not in "({" else ("", part[1:-1])
            parts.append(f"(?:{'|'.join(map(_glob, re.split('[|,]', choices)))}){repeat}")
        else:
            wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
            parts.append(wildcards.get(part, part.replace("[!", "[^") if len(part) > 1 else re.escape(part)))
    return "".join(parts)


def _found(pattern: str, text: str) -> bool:
    with suppress(re.error):
        return bool(re.search(pattern, text))
    return False


def _go(given: Arguments, test: TestFile) -> Selection | None:
    tags = {sys.platform, "unix", *(tag for tags in given.values("-tags") for tag in re.split("[ ,]", tags))}
    tags |= {"race"} if "-race" in given.words else set()
    needs = re.findall(r"(?m)^//(?:go:build| \+build) (.*)", test.text.partition("\npackage ")[0])[:1]
    needs += re.findall(rf"_({_GO_PLATFORMS})_test\.go$", test.path)

    def holds(term: str) -> bool:
        return (term.lstrip("!") in tags or term.lstrip("!").startswith("go1.")) != term.startswith("!")

    for need in needs:
        # A constraint with parentheses, or on the processor, is not worked out.
        if re.search(r"[(,]|\w [\w!]|64|386|arm|cgo", need):
            return None
        if not any(all(map(holds, choice.split(" && "))) for choice in need.strip().split(" || ")):
            return None
    package = posixpath.dirname(test.path)
    return Selection(("test", *given.words), (f"./{package}" if package else ".",))


def _cargo(given: Arguments, test: TestFile) -> Selection | None:
    *folders, name = test.path.removesuffix(".rs").split("/")
    manifest = test.read("Cargo.toml")
    toolchain = [word for word in given.operands if word.startswith("+")]
    if given.operands != [*toolchain, "test"] or not re.search(r"#\[(?:\w+::)*\w*test\w*[\](]", test.text):
        return None  # A further operand is a filter.
    # A file, or a module above it, may be compiled only with some feature.
    parents = ("/".join(folders[:depth]) for depth in range(1, len(folders) + 1))
    above = test.read(*(f"{parent}{end}.rs" for parent in parents for end in ("", "/lib", "/main", "/mod")))
    gated_modules = re.findall(r"#\[cfg\(.*feature.*\s+(?:pub\S* )?mod (\w+);", above)
    needs = re.findall(r"(?:#!\[cfg\((?!test\))|#\[cfg\(all\(\s*test,)\s*(\w+)", test.text)
    is_gated = {*folders, name}.intersection(gated_modules) or re.search(r"\bcfg_\w+!", above)
    needs += ["feature"] if is_gated or "required-features" in manifest else []
    if not all(need == "feature" and "--all-features" in given.words for need in needs):
        return None
    if folders == ["tests"] and "autotests" not in manifest and f"/{name}.rs" not in manifest:
        target = f"--test={name}"
    elif folders[:1] == ["src"] and folders[1:2] != ["bin"] and test.has("src/lib.rs") and not test.has("src/main.rs"):
        target = "--lib"
    elif folders[:1] in (["src"], ["tests"]) and "autotests" not in manifest:
        target = "--tests"
    else:
        return None
    return Selection((*toolchain, "test", *given.words), (target,))


def _maven(given: Arguments, test: TestFile) -> Selection | None:
    module, name = _jvm_place(test)
    filters = (word for word in given.words if re.match(r"(?i)-D(?:$|.*(?:test|skip|group|clude))", word))
    is_plain = {"clean", "test", "verify", "package", "install"}.issuperset(given.operands) and not any(filters)
    # Failsafe runs the classes that end in IT, after it has started what they need.
    if not name or not is_plain or re.search(r"IT(?:Case)?$|^IT[A-Z]", name):
        return None
    if re.search(
        r"<(?:excludedG|g)roups>|<(?:skipTests|maven.test.skip)>true", test.read("pom.xml", joined(module, "pom.xml"))
    ):
        return None
    if not module:
        return Selection((*given.words, "test"), (f"-Dtest={name}",))
    parents = test.read("pom.xml", f"{module}/../pom.xml")
    if not re.search(rf"<module>(?:[^<]*/)?{re.escape(posixpath.basename(module))}/?</module>", parents):
        return None
    # The modules that this one depends on are built too, and hold none of the classes.
    within = ("-pl", module, "-am", "-Dsurefire.failIfNoSpecifiedTests=false")
    return Selection((*given.words, "test", *within), (f"-Dtest={name}",))


def _gradle(given: Arguments, test: TestFile) -> Selection | None:
    module, name = _jvm_place(test)
    project = module.replace("/", ":")
    build = test.read(joined(module, "build.gradle"), joined(module, "build.gradle.kts"))
    is_included = re.search(rf"""["']:?{re.escape(project)}["']""", test.read("settings.gradle", "settings.gradle.kts"))
    # Android has a task for each variant, and its `test` takes no classes. A filter may leave the class out.
    if not name or (module and not is_included) or re.search(r"(?i)android|clude(?:Tags|Categories|Tests)", build):
        return None
    if not {"clean", "test", "check", "build"}.issuperset(task.rpartition(":")[2] for task in given.operands):
        return None
    return Selection((*given.words, f":{project}:test" if module else ":test"), ("--tests", name))


def _jvm_place(test: TestFile) -> tuple[str, str]:
    """The test's module and its class. Outside `src/test` it is of another suite, and has no class here."""
    module, inside, _ = f"/{test.path}".rpartition("/src/test/")
    name = posixpath.basename(test.path).rpartition(".")[0]
    is_declared = re.search(rf"(?<!abstract )\b(?:class|object) {re.escape(name)}\b", test.text)
    return module.lstrip("/"), name if inside and is_declared else ""


RUNNERS = {
    "pytest": Runner(
        "py",
        _pytest,
        """-q -v -x -s -l -r* -W* -n* -p* -W= -n= -p= -c= -k= -m= --quiet --verbose --exitfirst --showlocals --tb=
        --maxfail= --color= --capture= --no-header --disable-warnings --strict-markers --strict-config --durations=
        --timeout= --numprocesses= --dist= --import-mode= --rootdir= --basetemp= --doctest-modules --asyncio-mode=
        --ignore= --ignore-glob= --deselect= --no-cov --ds= --reuse-db --create-db""",
        """--cov= --cov-report= --cov-config= --cov-fail-under= --cov-branch --cov-append --junitxml= --junit-xml=
        --lf --last-failed --ff --failed-first -f --looponfail""",
    ),
    "unittest": Runner(
        "py",
        _unittest,
        "-v -q -f -b -s= -t= --verbose --quiet --failfast --buffer --start-directory=",
        "-p= --pattern=",
    ),
    "jest": Runner(
        "js",
        _jest,
        """-i -c= -w= --config= --ci --silent --verbose --colors --runInBand --maxWorkers= --forceExit --no-cache
        --detectOpenHandles --env= --testEnvironment= --testTimeout=""",
        "--coverage* --collectCoverage --no-coverage --watch --watchAll --passWithNoTests --bail",
    ),
    "vitest": Runner(
        "js",
        _vitest,
        "-c= --config= --globals --dom --environment= --reporter= --pool= --mode= --bail= --no-color --testTimeout=",
        "--coverage* --run -w --watch --no-watch --passWithNoTests --silent",
    ),
    "mocha": Runner(
        "js",
        _mocha,
        """-b -c -p -r= -R= -t= -u= -s= --require= --import= --loader= --file= --config= --reporter= --timeout= --ui=
        --slow= --extension= --exit --bail --colors --parallel --recursive --check-leaks --full-trace --forbid-only""",
        "-w --watch",
    ),
    "go": Runner(
        "go",
        _go,
        """-v -race -short -failfast -json -trimpath -count= -timeout= -tags= -p= -parallel= -cpu= -shuffle= -vet= -mod=
        -ldflags= -gcflags=""",
        "-cover -covermode= -coverpkg= -coverprofile= -bench= -benchmem",
    ),
    "cargo": Runner(
        "rs",
        _cargo,
        """-q -v -j= --quiet --verbose --release --locked --offline --frozen --all-features --no-fail-fast --jobs=
        --color= --profile=""",
        """--workspace --all --all-targets --lib --bins --tests --doc -p= --package= --manifest-path= -- --nocapture
        --show-output""",
    ),
    "mvn": Runner(
        "java",
        _maven,
        """-q -B -o -e -U -V -ntp -P= -P* -T= -T* -s= -D* --quiet --batch-mode --offline --errors
        --no-transfer-progress""",
    ),
    "gradle": Runner(
        "java",
        _gradle,
        "-q -i -P* -D* --quiet --info --offline --no-daemon --parallel --continue --stacktrace --console=",
    ),
}
