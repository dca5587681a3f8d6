"""The command for some tests, and whether a check has run one."""

import pytest

from agentpack_git.git.repo import discover
from agentpack_git.impact.runners import Runners
from agentpack_git.index.corpus import of_work_tree

from sandbox import Sandbox

FILES = {
    "tests/unit/test_a.py": "",
    "tests/slow/test_b.py": "",
    "src/a.py": "",
    "web/package.json": '{"scripts": {"test": "tsc && NODE_ENV=test vitest --coverage src"}}',
    "web/src/a.test.ts": "",
    "app/package.json": '{"devDependencies": {"jest": "1"}}',
    "broken/package.json": "{",
    "go.mod": "",
    "tools/go.mod": "",
    "crate/Cargo.toml": "",
    "crate/src/lib.rs": "",
    "maven/pom.xml": "",
    "maven/mvnw": "",
    "maven/core/pom.xml": "",
    "droid/settings.gradle": "",
    "droid/lib/build.gradle": "",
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
    ("pip install pytest && $PYTHON -m pytest -x", ["test_c.py"], "pytest test_c.py"),
    ("pytest --no-cov \\\n  -x", ["test_c.py"], "pytest --no-cov -x test_c.py"),
    ("python -m unittest discover -s tests", ["tests/test_c.py"], "python -m unittest tests/test_c.py"),
    ("pytest 'unclosed", ["test_c.py", "tests/conftest.py", "test_\n.py"], "pytest test_c.py"),
    ("", ["web/src/a.test.ts"], "(cd ./web && NODE_ENV=test npx vitest run src/a.test.ts)"),
    ("", ["app/[id].test.js"], "(cd ./app && npx jest --runTestsByPath '[id].test.js')"),
    ("", ["broken/a.test.js"], None),
    ("go test -race ./...", ["a_test.go", "x/a_test.go", "x/b_test.go"], "go test -race . ./x"),
    ("", ["a_test.go", "tools/y/a_test.go"], "go test . && (cd ./tools && go test ./y)"),
    ("cargo test --workspace", ["crate/tests/io.rs", "crate/src/a.rs"], "(cd ./crate && cargo test --test=io --lib)"),
    ("cd maven && mvn -q verify", ["maven/src/test/CartTest.java"], "(cd ./maven && mvn -q test -Dtest=CartTest)"),
    (
        "",
        ["maven/core/src/test/CartTest.java"],
        "(cd ./maven && ./mvnw test -Dtest=CartTest -pl core -am -Dsurefire.failIfNoSpecifiedTests=false)",
    ),
    ("", ["droid/lib/src/test/CartTest.kt"], "(cd ./droid && gradle :lib:test --tests CartTest)"),
]


def test_commands(corpus):
    assert [(check, tests, Runners(corpus, [check]).command(tests)) for check, tests, _ in COMMANDS] == COMMANDS


def test_which_checks_may_have_run_a_test(corpus):
    ran = ["pytest", "pytest -q tests", "pytest .", "make check", "cd tests && pytest unit", "mypy; pytest tests/unit/"]
    did_not = ["pytest tests/slow", "ruff check .", "go test ./...", "cd web && npm test", "pytest tests/slow | tail"]
    project = Runners(corpus)
    assert [check for check in ran + did_not if project.may_have_run(check, "tests/unit/test_a.py")] == ran
