"""The command for some tests, and whether a check has run one."""

import json

import pytest

from agentpack_git.git.repo import discover
from agentpack_git.impact.runners import Runners
from agentpack_git.index.corpus import of_work_tree

from sandbox import Sandbox

RUST, JAVA = "#[test]\nfn a() {}\n", "class CartTest {}\n"
FILES = {
    "pyproject.toml": "[tool.pytest.ini_options]\naddopts = [\n  '-m', 'not stress',\n]\n",
    "tests/test_c.py": "class A(unittest.TestCase): ...\n",
    "site/manage.py": "",
    "api/pytest.ini": "[pytest]\naddopts = --cov=api --cov-fail-under=90\n",
    "api/uv.lock": "",
    "web/package.json": json.dumps({"scripts": {"test": "tsc --noEmit && cross-env A=b vitest --coverage src"}}),
    "web/src/b.test.ts": "import { test } from 'node:test'\n",
    "app/package.json": json.dumps({"devDependencies": {"jest": "1"}, "jest": {"testPathIgnorePatterns": ["/old/"]}}),
    "app/playwright.config.ts": "export default { testDir: './browser' }",
    "esm/package.json": json.dumps({"scripts": {"test": "node --experimental-vm-modules node_modules/.bin/jest"}}),
    "two/package.json": json.dumps({"scripts": {"test": "vitest", "test:slow": "vitest run -c slow.js"}}),
    "two/vitest.config.ts": "export default { test: { include: ['src/*.{a,b}.?(m)[jt]s'], coverage: { include: x } } }",
    "two/slow.js": "export default { test: { include: ['slow/**'], exclude: [...configDefaults.exclude, '**/x'] } }",
    "built/package.json": json.dumps({"scripts": {"pretest": "tsc", "test": "mocha"}}),
    "cra/package.json": json.dumps({"scripts": {"test": "react-scripts test"}, "devDependencies": {"jest": "1"}}),
    "old/package.json": json.dumps({"scripts": {"test": "nyc mocha -w -R dot 'test/*.js'"}}),
    "tests/own/pytest.ini": "[pytest]\naddopts = -k other\n",
    **{f"{name}/package.json": json.dumps({"scripts": {"test": "jest"}}) for name in ("based", "named")},
    "based/jest.config.js": "module.exports = { ...require('../base') }",
    "named/jest.config.js": "module.exports = { testNamePattern: 'other' }",
    "groups/pom.xml": "<excludedGroups>slow</excludedGroups>",
    "tags/build.gradle": "test { useJUnitPlatform { excludeTags 'slow' } }",
    **{f"{name}/src/test/CartTest.java": JAVA for name in ("groups", "tags")},
    "broken/package.json": "{",
    "go.mod": "",
    "db/a_test.go": "//go:build integration\n\npackage db\n",
    "pack/a_test.go": "//go:build !nopack\n\npackage pack\n",
    "tools/go.mod": "",
    "crate/Cargo.toml": "",
    "crate/src/lib.rs": '#[cfg(feature = "x")]\nmod gated;\n',
    **dict.fromkeys(("crate/src/a.rs", "crate/src/gated.rs", "crate/src/bin/b.rs", "crate/tests/io.rs"), RUST),
    "crate/tests/unix.rs": f"#![cfg(all(\n    unstable,\n    unix\n))]\n{RUST}",
    "maven/pom.xml": "<module>core</module>",
    "maven/mvnw": "",
    **{f"maven/{module}src/test/CartTest.java": JAVA for module in ("", "core/", "stray/")},
    "maven/src/test/TaxTest.java": "class TaxTest {}",
    "jvm/settings.gradle": "include ':lib', 'droid'",
    "jvm/droid/build.gradle": "android {}",
    **{f"jvm/{place}/CartTest.kt": JAVA for place in ("lib/src/test", "lib/src/integrationTest", "droid/src/test")},
}


@pytest.fixture
def corpus(tmp_path):
    repo = Sandbox.init(tmp_path)
    repo.write(FILES)
    return of_work_tree(discover(repo.root))


COMMANDS = [
    ("", ["tests/test_it's $(a).py", "-x_test.py"], "pytest 'tests/test_it'\"'\"'s $(a).py' ./-x_test.py"),
    ("ruff check . && A='b c' uv run pytest -q tests 2>&1 | tail", ["test_c.py"], "A='b c' uv run pytest -q test_c.py"),
    ("pytest --cov src --cov-fail-under=90 --ignore tests/slow", ["test_c.py"], "pytest --ignore tests/slow test_c.py"),
    ("pip install pytest && . env && pytest --cov -xs tests", ["test_c.py"], "(. env && pytest -xs test_c.py)"),
    ("pytest --ignore-glob '*/slow/*'", ["test_c.py", "a/slow/test_d.py"], "pytest --ignore-glob '*/slow/*' test_c.py"),
    ("pytest -m 'not slow'", ["test_c.py", "test_slow.py", "tests/test_stress.py"], "pytest -m 'not slow' test_c.py"),
    ("pytest -x unit && pytest -q tests", ["tests/test_c.py"], "pytest -q tests/test_c.py"),
    ("pytest 'unclosed", ["test_c.py", "tests/conftest.py", "test_\n.py", "site/test_a.py"], "pytest test_c.py"),
    ("", ["api/tests/test_a.py"], "(cd ./api && uv run pytest --no-cov tests/test_a.py)"),
    ("npx jest", ["web/src/a.test.ts"], "(cd ./web && A=b npx vitest run src/a.test.ts)"),
    ("python -m unittest", ["tests/test_c.py", "test_plain.py"], "python -m unittest tests/test_c.py"),
    ("python -m unittest discover -s tests", ["tests/test_c.py"], "python -m unittest discover -s tests -p test_c.py"),
    ("", ["web/src/a.test.ts", "web/src/b.test.ts", "web/c.test.ts"], "(cd ./web && A=b npx vitest run src/a.test.ts)"),
    ("", ["app/[id].test.js", "app/old/a.test.js"], "(cd ./app && npx jest --runTestsByPath '[id].test.js')"),
    (
        "cd esm && npm test -- --ci",
        ["esm/a.test.js"],
        "(cd ./esm && node --experimental-vm-modules node_modules/.bin/jest --ci --runTestsByPath a.test.js)",
    ),
    ("", ["two/slow/a.test.ts", "two/slow/x/a.test.ts"], "(cd ./two && npx vitest run -c slow.js slow/a.test.ts)"),
    ("", ["two/src/test.b.mts", "two/src/c.test.ts"], "(cd ./two && npx vitest run src/test.b.mts)"),
    ("", ["old/test/a.js", "old/web/test/a.js"], "(cd ./old && npx mocha -R dot test/a.js)"),
    ("go test -coverpkg ./... -race ./...", ["a_test.go", "x/a_test.go", "x/b_test.go"], "go test -race . ./x"),
    ("", ["pack/a_test.go", "db/a_test.go", "tools/y/a_test.go"], "go test ./pack && (cd ./tools && go test ./y)"),
    ("go test -tags integration ./...", ["db/a_test.go", "x/a_plan9_test.go"], "go test -tags integration ./db"),
    ("cargo test -p a --doc", ["crate/tests/io.rs", "crate/src/a.rs"], "(cd ./crate && cargo test --test=io --lib)"),
    ("", ["crate/src/bin/b.rs", "crate/src/gated.rs"], "(cd ./crate && cargo test --tests)"),
    (
        "cd maven && mvn -P test verify",
        ["maven/src/test/CartTest.java", "maven/src/test/TaxTest.java"],
        "(cd ./maven && mvn -P test test -Dtest=CartTest,TaxTest)",
    ),
    (
        "",
        ["maven/core/src/test/CartTest.java", "maven/stray/src/test/CartTest.java"],
        "(cd ./maven && ./mvnw test -pl core -am -Dsurefire.failIfNoSpecifiedTests=false -Dtest=CartTest)",
    ),
    ("", ["jvm/lib/src/test/CartTest.kt"], "(cd ./jvm && gradle :lib:test --tests CartTest)"),
]
NOT_UNDERSTOOD = {
    "tests/test_c.py": [
        *(f"pytest {rest}" for rest in ("-m integration", "-k tests -x", "--ignore tests", "--new tests", "$ARGS")),
        "pytest @options.txt",
        *(f"{first} pytest" for first in ("make", "tox -e", "./wrapper", "docker run app", "make build &&")),
    ],
    "app/a.test.js": ["cd app && npx jest --rootDir .", "npx jest -t name"],
    "x/a_test.go": ["go test -run . ./...", "go test ./... -update", "go test ./... -args x"],
    "crate/tests/io.rs": ["cargo test --workspace --exclude app", "cargo test name", "cargo nextest run"],
    "maven/src/test/CartTest.java": ["cd maven && mvn verify -DskipTests"],
    "jvm/lib/src/test/CartTest.kt": ["cd jvm && ./gradlew testDebugUnitTest"],
}
OF_OTHER_SUITES = """app/browser/a.spec.ts broken/a.test.js built/test/a.js cra/a.test.js spec/a_spec.rb
    tests/own/test_a.py based/a.test.js named/a.test.js groups/src/test/CartTest.java tags/src/test/CartTest.java
    crate/tests/unix.rs jvm/lib/src/integrationTest/CartTest.kt jvm/droid/src/test/CartTest.kt"""


def test_commands(corpus):
    assert [(check, tests, Runners(corpus, [check]).command(tests)) for check, tests, _ in COMMANDS] == COMMANDS


def test_what_is_not_understood_whole_gives_no_command(corpus):
    for test, checks in NOT_UNDERSTOOD.items():
        assert [check for check in ["", *checks] if Runners(corpus, [check]).command([test])] == [""]
    assert Runners(corpus).command(OF_OTHER_SUITES.split()) is None


def test_which_checks_may_have_run_a_test(corpus):
    ran = ["pytest", "pytest -q tests", "pytest .", "make check", "cd tests && pytest unit", "mypy; pytest tests/unit/"]
    did_not = ["pytest tests/slow", "ruff check .", "go test ./...", "cd web && npm test", "pytest tests/slow | tail"]
    project = Runners(corpus)
    assert [check for check in ran + did_not if project.may_have_run(check, "tests/unit/test_a.py")] == ran
