"""Splitting a shell line, and what is known of the tools in it."""

import pytest

from agentpack_git.shell.commands import split
from agentpack_git.shell.tools import asks_for_output, is_check, never_ends, only_looks, tool_of


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ("a 'b; c' \";\" && d|e # f", [("", "", "a", "b; c", ";"), ("", "&&", "d"), ("", "|", "e")]),
        ("(cd x && a) || b\n\nc \\\n d", [("", "", "cd", "x"), ("x", "&&", "a"), ("", "||", "b"), ("", ";", "c", "d")]),
        ("cd x; bash -lc 'cd ../y && a'", [("", "", "cd", "x"), ("x", ";", "cd", "../y"), ("y", "&&", "a")]),
        ("a 2>&1 >log $(b; c) &&\n d", [("", "", "a", "$(b; c)"), ("", "&&", "d")]),
        ("cat <<'END'\nit's; not\nEND\na", [("", "", "cat"), ("", ";", "a")]),
        ("a 'unclosed", []),
    ],
)
def test_a_line_is_split_as_the_shell_would(line, commands):
    assert [(command.folder, command.after, *command.words) for command in split(line)] == commands


def test_redirections_and_expansions_are_noted():
    assert split("cat <'a b' 2>&1")[0].redirections == (("<", "a b"), ("2>&", "1"))
    expanded = ("a $B", 'a "it\'s $B"', "a `b`", "a ~/b", "a --b=~/c")
    assert [word for word in (*expanded, "a '$B'", r"a \$B", "a HEAD~") if not split(word)[0].is_literal] == [*expanded]


def test_the_tool_is_found_behind_its_launcher():
    tool = tool_of(split("CI=1 timeout 60s uv run --with pytest-xdist python3.12 -W error -m pytest -q")[0])
    assert (tool.name, tool.arguments) == ("pytest", ("-q",))
    assert tool_of(split("tox -e pytest")[0]).name == "tox"


CHECKS = """pytest -q -k 'a and b' tests/test_*.py 2>&1
.venv/bin/ruff check . && mypy --strict
cd web; source env.sh && npm run test:unit -- --watch=false
pnpm exec vitest run
pnpm --filter web test
yarn jest
npx tsc --noEmit
pyright
bats tests
cargo build
cargo +nightly clippy
go test ./...
./gradlew :app:integrationTest
mvn -q -pl core verify
make -j 8
bundle exec rspec
python manage.py test
node --test
sh -c 'sh scripts/run_tests.sh'
./test
bash -e ./check.sh
docker compose run --rm app pytest"""
OTHERS = """git checkout main
git checkout main && pytest
git commit -m test
pytest | tail
pytest || true
pytest; echo done
pytest --help
pytest --co
go test -list .
make -n test
cat pytest
test -f x
python script.py pytest
python -c 'import test'
pip install pytest
npm ci
npm install jest
npm run test:watch
vitest watch
cargo run
go run . test
make serve
make install
./checkout.sh
cd make"""


def test_checks_are_told_from_other_lines():
    assert [line for line in f"{CHECKS}\n{OTHERS}".split("\n") if is_check(line)] == CHECKS.split("\n")


def test_a_line_may_ask_for_its_output():
    asking = ["pytest -s", "pytest -xvs", "go test -v ./...", "cargo test -- --nocapture", "make -n", "go test -list ."]
    asking += ["PYTEST_ADDOPTS='-x -s' pytest", "make test ARGS=-v", "make V=1", "ctest -N", "cargo nextest list"]
    assert [line for line in (*asking, "pytest -xq", "go test -short", "mvn verify") if asks_for_output(line)] == asking


def test_a_line_may_only_look():
    looking = ["cd x && git -C y diff --quiet", "sh -c 'grep a b | head'", "[ -f x ]"]
    others = ["cat x; exit 1", "pytest | tail", "./test", "echo a > b", "sed -ni s/a/b/p c", "find . -delete"]
    assert [line for line in looking + others if only_looks(line)] == looking


def test_servers_and_watchers_never_end():
    endless = ["cd web && npm run dev", "uv run uvicorn app:app", "tail -f log", "jest --watch", "make test-watch"]
    endless += ["node server.js", "docker compose up", "python -m http.server", "./start-dev.sh", "flask run"]
    ending = ["npm test", "tail -n 5 log", "sleep 9", "pytest test_server.py", "cargo test -p dev-server"]
    assert [line for line in endless + ending if never_ends(line)] == endless
