"""`impact`: changed definitions, their callers, tests and companions."""

import subprocess

import pytest

from agentpack_git import tokens
from agentpack_git.code.edits import Edit
from agentpack_git.impact import analysis, report
from agentpack_git.mcp_server.tools import TOOLS

from calls import impact

INVOICE = (
    "def invoice_total(lines):\n    return _rounded(sum(lines))\n\n\ndef _rounded(cents):\n    return int(cents)\n"
)
IMPORT = "from shop.invoice import invoice_total\n\n\n"
REPORT = IMPORT + "def yearly(months):\n    return invoice_total(\n        months,\n    )\n"
FILES = {
    "shop/invoice.py": INVOICE,
    "shop/report.py": REPORT,
    "shop/login.py": "def login(user):\n    return user.check()\n",
    "tests/test_money.py": IMPORT + "def test_sum():\n    assert invoice_total([1])\n",
    "tests/test_login.py": "from shop.login import login\n\n\ndef test_login():\n    assert login\n",
}


@pytest.fixture
def shop(repo):
    repo.commit("Open the shop", FILES)
    return repo


def likely(found):
    return [companion.path for companion in found.companions if companion.likely]


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("a.py", "def f(a):\n    return 1\n", "def f(a):\n    return 2\n", "f body"),
        ("a.py", "def f(a): return 1\n", "def f(a): return 2\n", "f body"),
        ("a.py", "def f(a: int):\n    pass\n", "def f(a: int, b):\n    pass\n", "f signature"),
        ("a.py", "def f(a, b):\n    pass\n", "def f(\n    a,\n    b,\n):\n    pass\n", "f body"),
        ("a.py", "def f():\n    pass\n", "def g():\n    pass\n", "g added, f removed"),
        ("a.py", "", "class A:\n    def f(self): ...\n", "A added"),
        ("a.py", "class A:\n    def f(s):\n        a\n        b\n", "class A:\n    def f(s):\n        a\n", "A.f body"),
        ("a.ts", "const f = (a: A) => 1\n", "const f = (a: A) => 2\n", "f body"),
        ("a.go", "func (s *S) F() int { return 1 }\n", "func (s *S) F() error { return 1 }\n", "S.F signature"),
        ("a.java", "class A {\n void f() {}\n}\n", "class A {\n void f() {}\n void f(int a) {}\n}\n", "A.f body"),
        ("a.kt", "fun f(a: Int = 0): Int = 1\n", "fun f(a: Int = 0): Int = 2\n", "f body"),
        ("a.kt", "fun f(a: Int = 0): Int = 1\n", "fun f(a: Int = 0): Long = 1\n", "f signature"),
        ("a.lua", "function f(a) return 1 end\n", "function f(a) return 2 end\n", "f body"),
        ("a.rb", "def f(a) = 1\n", "def f(a) = 2\n", "f body"),
        ("a.rb", "def f(a) = 1\n", "def f(a, b) = 1\n", "f signature"),
        ("a.h", "#define F(a) (a + 1)\n", "#define F(a) (a + 2)\n", "F body"),
        ("a.md", "# A\nb\n", "# A\nc\n", ""),
    ],
)
def test_how_a_definition_changed(path, old, new, expected):
    assert ", ".join(f"{d.name} {d.how}" for d in Edit(path, old, new).definitions) == expected


@pytest.mark.parametrize(
    ("path", "template", "old", "new", "breaks"),
    [
        ("a.py", "def f({}):\n    pass\n", "a", "a, b", True),
        ("a.py", "def f({}):\n    pass\n", "a, b", "a", True),
        ("a.py", "def f({}):\n    pass\n", "a", "a: dict[int, str], *, b=(1, 2), c=',', **more", False),
        ("a.ts", "function f<T>({}) {{\n}}\n", "a: T", "a: Map<T, (b, c) => T>, b?: T", False),
        ("a.js", "function f({}) {{\n}}\n", "a", "a, b", False),
        ("a.go", "func (s *S) F({}) (int, error) {{\n}}\n", "a int", "a, b int", True),
        ("a.go", "func (s *S) F({}) (int, error) {{\n}}\n", "a int", "a int, b ...int", False),
    ],
)
def test_which_new_parameters_break_callers(path, template, old, new, breaks):
    (changed,) = Edit(path, template.format(old), template.format(new)).definitions
    assert (changed.how, changed.breaks_callers) == ("signature", breaks)


def test_a_new_signature_names_the_callers_that_were_not_touched(shop):
    shop.write({"shop/invoice.py": INVOICE.replace("(lines):", "(lines, tax):")})
    found = shop.json("impact", cwd="shop")
    assert [(d["path"], d["name"], d["how"]) for d in found["changed"]] == [
        ("shop/invoice.py", "invoice_total", "signature")
    ]
    assert ("shop/report.py", 5, "yearly") in [(c["path"], c["line"], c["within"]) for c in found["callers"]]
    assert (found["companions"][0]["path"], found["companions"][0]["likely"]) == ("shop/report.py", True)
    assert found["tests"][0]["path"] == "tests/test_money.py"
    assert "uses invoice_total" in found["tests"][0]["reasons"]
    assert found["command"].startswith("pytest tests/test_money.py")

    shop.write({"shop/report.py": REPORT.replace("months,\n", "months,\n        0,\n")})
    assert ("shop/report.py", 5) not in [(caller.path, caller.line) for caller in impact(cwd=shop.root).callers]


def test_a_file_that_uses_a_name_that_went_is_a_likely_companion(shop):
    shop.write({"shop/invoice.py": INVOICE.replace("invoice_total", "grand_total")})
    found = impact(cwd=shop.root)
    assert likely(found) == ["shop/report.py"]
    assert "- likely shop/report.py: uses invoice_total, which is gone" in report.render(found)


def test_a_plain_name_that_went_is_traced_by_imports_unless_the_module_passes_it_on(repo):
    users = {"a.py": "from calc import total\n", "b.py": "import calc\ncalc.total()\n", "c.py": "print(cart.total)\n"}
    script = {"web/sum.ts": "export function add() {}\n", "web/a.ts": "import { add } from './sum'\n"}
    repo.commit("Start", {"calc.py": "def total(): ...\n", **users, **script})
    repo.write({"calc.py": "def other(): ...\n", "web/sum.ts": "export function plus() {}\n"})
    assert likely(impact(cwd=repo.root)) == ["a.py", "b.py", "web/a.ts"]
    repo.write({"calc.py": "from sums import total\n", "sums.py": "def total(): ...\n", **script})
    assert likely(impact(cwd=repo.root)) == []


def test_a_deleted_file_has_its_callers_too(shop):
    shop.write({"shop/invoice.py": None})
    assert likely(impact(cwd=shop.root)) == ["shop/report.py"]


def test_a_helper_is_tested_through_its_module_and_raises_no_alarm(shop):
    shop.write({"shop/invoice.py": INVOICE.replace("int(cents)", "round(cents)")})
    found = impact(cwd=shop.root)
    assert (found.tests[0].path, found.tests[0].reasons[0]) == ("tests/test_money.py", "imports invoice.py")
    assert likely(found) == []


def test_an_edit_of_a_body_alone_lists_no_callers(shop):
    shop.write({"shop/invoice.py": INVOICE.replace("sum(lines)", "sum(lines, 1)")})
    found = impact(cwd=shop.root)
    assert ([d.name for d in found.changed], found.callers) == (["invoice_total"], ())


def test_a_test_that_is_named_after_a_changed_definition_is_among_the_first(shop):
    shop.commit("Test", {"tests/test_invoice_total.py": "def test_it(client):\n    assert client.get('/')\n"})
    shop.write({"shop/invoice.py": INVOICE.replace("sum(lines)", "sum(lines, 1)")})
    first = {test.path: test.reasons for test in impact(cwd=shop.root).tests[:2]}
    assert "named after invoice_total" in first["tests/test_invoice_total.py"]


def test_a_package_of_tests_is_not_named_after_a_constructor(shop):
    cart = "class Cart:\n    def __init__(self):\n        self.lines = []\n"
    shop.commit("Add", {"shop/cart.py": cart, "tests/data/__init__.py": "FOLDER = 'data'\n"})
    shop.write({"shop/cart.py": cart.replace("[]", "{}")})
    assert "tests/data/__init__.py" not in [test.path for test in impact(cwd=shop.root).tests]


def test_a_module_that_only_sounds_like_tests_is_tested_like_any_other(shop):
    use = "from shop.tests import is_odd\n\n\ndef test_it():\n    assert is_odd(1)\n"
    shop.commit("Add", {"shop/tests.py": "def is_odd(n):\n    return n % 2\n", "tests/test_numbers.py": use})
    shop.write({"shop/tests.py": "def is_odd(n):\n    return n & 1\n"})
    tests = [test.path for test in impact(cwd=shop.root).tests]
    assert tests[0] == "tests/test_numbers.py" and "shop/tests.py" not in tests


def test_a_changed_test_comes_first_and_since_reads_a_branch(shop):
    shop.git("switch", "-qc", "topic")
    shop.commit("Edit", {"shop/invoice.py": INVOICE + "A = 1\n", "tests/test_login.py": "def test_new(): ...\n"})
    assert shop.run("impact").stdout == report.NOTHING
    found = impact("main", cwd=shop.root)
    assert (found.files, found.tests[0].path) == (("shop/invoice.py", "tests/test_login.py"), "tests/test_login.py")
    assert "no commit is named 'nowhere'" in shop.run("impact", "--since", "nowhere", status=2).stderr


@pytest.mark.parametrize(("entry", "place"), [("CHANGELOG.md", "CHANGELOG.md"), (".changeset/{}.md", ".changeset/")])
def test_a_habitual_changelog_is_likely_until_it_is_written(shop, entry, place):
    for n in range(8):
        shop.commit("Edit", {"shop/login.py": f"A = {n}\n", entry.format(n): f"- {n}\n"})
    shop.write({"shop/invoice.py": INVOICE + "A = 1\n"})
    assert likely(impact(cwd=shop.root)) == [place]
    shop.write({entry.format("new"): "- new\n"})
    assert likely(impact(cwd=shop.root)) == []


def test_what_is_generated_from_a_schema_follows_it(shop):
    for n in range(6):
        shop.commit("Edit", {"api/shop.proto": f"message A{n} {{}}\n", "api/shop.pb.go": f"type A{n} struct{{}}\n"})
    shop.write({"api/shop.proto": "message B {}\n"})
    assert likely(impact(cwd=shop.root)) == ["api/shop.pb.go"]


@pytest.mark.parametrize("other", ["prices.yml", "docs/prices.md", "web/prices.ts"])
def test_what_always_changed_with_a_program_follows_it_whatever_the_branch_did(shop, other):
    for n in range(6):
        shop.commit("Edit", {"shop/invoice.py": f"{INVOICE}A = {n}\n", other: f"a: {n}\n"})
    shop.git("switch", "-qc", "topic")
    for n in range(2):
        shop.commit("Alone", {"shop/invoice.py": f"{INVOICE}B = {n}\n"})
    assert likely(impact("main", cwd=shop.root)) == [other]


def test_a_test_that_failed_with_the_file_before_is_named(shop):
    shop.write({"shop/invoice.py": INVOICE + "A = 1\n"})
    log = (
        "=== short test summary info ===\nFAILED tests/test_login.py::test_login - assert 0\n=== 1 failed in 0.1s ===\n"
    )
    shop.run("run", "--", "sh", "-c", "cat; exit 1", stdin=log, status=1)
    reasons = {test.path: test.reasons for test in impact(cwd=shop.root).tests}
    assert reasons["tests/test_login.py"][0] == "failed before with a change to invoice.py"


def test_a_committed_check_shapes_the_command_only_once_it_is_trusted(shop):
    shop.commit("Check", {"agentpack.yml": "verify: ./venv/bin/pytest -q tests\n"})
    shop.write({"shop/login.py": "def login(user):\n    return True\n"})
    assert impact(cwd=shop.root).command.startswith("pytest tests/test_login.py")
    shop.git("config", "agentpack.verify", "./venv/bin/pytest -q tests")
    assert impact(cwd=shop.root).command.startswith("./venv/bin/pytest -q tests/test_login.py")


def test_hidden_files_are_never_named(shop):
    shop.commit("Hide", {".agentignore": "shop/report.py\n"})
    shop.write({"shop/invoice.py": INVOICE.replace("invoice_total", "grand_total")})
    assert "report" not in repr(impact(cwd=shop.root))


def test_a_large_change_stays_short_and_says_what_it_left_out(repo, monkeypatch):
    count = analysis.MOST_FOLLOWED + 5
    repo.commit("Start", {f"shop/part{n}.py": f"def step{n}(a):\n    return step{n + 1}(a)\n" for n in range(count)})
    repo.write({f"shop/part{n}.py": f"def step{n}(a, b):\n    return step{n + 1}(a)\n" for n in range(count)})
    monkeypatch.chdir(repo.root)
    text = TOOLS["change_impact"].answer()
    assert tokens.counter().count(text) <= report.BUDGET
    assert f"Changed: {count} files" in text
    assert "The callers of the last 5 definitions were not looked for." in text


def test_before_the_first_commit_and_with_binary_files(repo):
    repo.write({"a.py": "def f(): ...\n", "b.png": b"\0\1", "c.dat": b"\0\1"})
    found = impact(cwd=repo.root)
    assert ([d.name for d in found.changed], found.command) == (["f"], None)
    assert "Run the full checks" in report.render(found)


def test_the_test_that_came_with_the_edited_lines_leads(repo):
    steps = {name: "".join(f"    {name} += {n}\n" for n in range(60)) for name in ("a", "b")}
    tests = {f"tests/test_{name}.py": "def test_it(client):\n    assert client.get('/')\n" for name in ("one", "two")}
    repo.commit("Start", {"app.py": "", **tests})
    source = ""
    for name, test in zip(steps, tests, strict=True):
        source += f"def {name}({name}):\n{steps[name]}\n\n"
        repo.commit("Grow", {"app.py": source, test: f"{tests[test]}    assert client\n"})
    for name, test in zip(steps, tests, strict=True):
        repo.write({"app.py": source.replace(f"{name} += 30", f"{name} += 0")})
        first = impact(cwd=repo.root).tests[0]
        assert (first.path, first.reasons[0]) == (test, "changed with these lines of app.py")


def test_conflict_markers_come_first_and_no_definition_seems_gone(shop):
    shop.git("branch", "other")
    for branch, edit in (("other", "abs"), ("main", "round")):
        shop.git("switch", "-q", branch)
        shop.commit("Edit", {"shop/invoice.py": INVOICE.replace("int(", f"{edit}("), "uv.lock": f"{edit}\n"})
    subprocess.run(["git", "merge", "other"], cwd=shop.root, capture_output=True)
    shop.git("add", "shop")
    found = impact(cwd=shop.root)
    assert report.render(found).startswith("Conflict markers are left, so resolve these first: shop/invoice.py:6, uv.")
    assert (found.changed, found.callers) == ((), ())


def test_only_an_import_of_that_very_file_is_claimed(repo):
    tests = {"tests/test_a.py": "from shop import rates\n", "tests/test_b.py": "from bank import rates  # use rates\n"}
    repo.commit("Start", {"shop/rates.py": "", "shop/__init__.py": "", "bank/rates.py": "", "bank/__init__.py": ""})
    repo.commit("Test", tests)
    repo.write({"shop/rates.py": "print(1)\n"})
    importing = [test.path for test in impact(cwd=repo.root).tests if "imports rates.py" in test.reasons]
    assert importing == ["tests/test_a.py"]


def test_a_test_of_another_language_is_not_named_for_its_words(shop):
    script = "export function invoice_total(lines) { return %d }\n"
    shop.commit("Add", {"web/invoice.ts": script % 1, "web/tsconfig.json": "{}\n"})
    shop.write({"web/invoice.ts": script % 2, "web/tsconfig.json": '{"invoice_total": "test_money"}\n'})
    assert impact(cwd=shop.root).command is None
    shop.write({"web/tsconfig.json": "{}\n"})
    assert impact(cwd=shop.root).tests == ()


@pytest.mark.parametrize(
    ("path", "test", "reason"),
    [
        ("shop/levels.csv", "tests/test_door.py", "imports door.py, which depends on levels.csv"),
        ("web/__mocks__/api.js", "web/page.test.js", "imports view.js, which depends on api.js"),
    ],
)
def test_data_and_mocks_lead_to_the_tests_that_load_them(shop, path, test, reason):
    shop.commit("Add", {"shop/levels.csv": "1\n", "web/__mocks__/api.js": "1\n"})
    shop.commit("Use", {"shop/door.py": "open(HERE / 'levels.csv')\n", "web/view.js": "import './api'\n"})
    shop.commit("Serve", {"web/api.js": "", "tests/test_door.py": "import shop.door\n"})
    shop.commit("Test", {"web/page.test.js": "import './view'\n"})
    shop.write({path: "2\n"})
    first = impact(cwd=shop.root).tests[0]
    assert (first.path, first.reasons[0]) == (test, reason)


def test_every_test_that_calls_a_function_the_old_way_is_run(shop):
    shop.commit("Test", {"tests/test_invoice.py": FILES["tests/test_money.py"], "tests/test_old.py": REPORT})
    shop.write({"shop/invoice.py": INVOICE.replace("(lines):", "(lines, tax):")})
    assert {"tests/test_invoice.py", "tests/test_money.py", "tests/test_old.py"} <= set(impact(cwd=shop.root).to_run)
