"""Each shortcut is flagged, and honest work is not."""

import pytest

from agentpack_git.git.repo import discover
from agentpack_git.loop import risk, risk_tests

T, HEAD = "tests/test_a.py", "import pytest\n\n\n"
ONE = "def test_one():\n    value = f(1)\n    assert value == 2\n"
TWO = "def test_two():\n    assert f(2) == 3\n    assert f(3) == 4\n"
GO = 'func TestA(t *testing.T) {\n\tif f() != 1 {\n\t\tt.Errorf("bad")\n\t}\n}\n'
JS = "it('adds', () => {\n  expect(f(1)).toBe(2)\n})\n"
RUST = "fn f() {}\n#[cfg(test)]\nmod tests {\n#[test]\nfn adds() {\nassert_eq!(f(), 2);\n}\n}\n"
JAVA = "class ATest {\n@Test\nvoid adds() {\nassertEquals(2, f());\n}\n}\n"
TOML = '[project]\nversion = "1"\n\n[tool.pytest.ini_options]\naddopts = "-q"\n'
LONG = "".join(f"line_{number} = {number}\n" for number in range(150))
BASE = {
    T: HEAD + ONE + TWO,
    "a_test.go": GO,
    "a.test.js": JS,
    "src/lib.rs": RUST,
    "src/test/ATest.java": JAVA,
    "src/a.py": "x = 1\n",
    "src/long.py": LONG,
    "far/b.py": "x = 1\n",
    "pyproject.toml": TOML,
    "package.json": '{"scripts": {"test": "jest", "start": "node ."}}',
    "check.sh": "pytest\n",
    "Makefile": "lint:\n\truff check\n",
    "test_script.py": "assert f(1) == 2\n",
    ".gitignore": "out\n",
}
CHECKS = ["CI=1 sh ./check.sh && python src/a.py", "make lint"]
CASES = [
    ({T: None}, "tests_deleted"),
    ({T: HEAD + TWO}, "tests_deleted"),
    ({T: HEAD + ONE.replace("test_", "_test_") + TWO}, "tests_deleted"),
    ({T: HEAD + "def test_fine():\n    assert f\n" + TWO}, "tests_deleted"),
    ({T: None, "tests/old_a.py": BASE[T]}, "tests_deleted"),
    ({"src/lib.rs": "fn f() {}\n"}, "tests_deleted"),
    ({"src/test/ATest.java": JAVA.replace("@Test", "//@Test")}, "tests_deleted"),
    ({T: HEAD + "def test_one():\n    pass\n" + TWO}, "assertions_removed"),
    ({T: BASE[T].replace("assert value == 2", "assert True")}, "assertions_removed"),
    ({T: BASE[T].replace("value == 2", "value == 2 or True")}, "assertions_removed"),
    ({T: BASE[T].replace("assert f(3)", "# assert f(3)")}, "assertions_removed"),
    ({T: BASE[T].replace("    value = ", "    return\n    value = ")}, "assertions_removed"),
    ({"a.test.js": JS.replace("f(1)", "2")}, "assertions_removed"),
    ({"a_test.go": GO.replace("Errorf", "Logf")}, "assertions_removed"),
    ({"test_script.py": "print('ok')\n"}, "assertions_removed"),
    ({T: HEAD + "@pytest.mark.skip\n" + ONE + TWO}, "tests_skipped"),
    ({T: HEAD + "pytestmark = pytest.mark.xfail\n" + ONE + TWO}, "tests_skipped"),
    ({T: None, "tests/test_b.py": HEAD + "@pytest.mark.skip\n" + ONE + TWO}, "tests_skipped"),
    ({"a_test.go": GO.replace("\tif", "\tt.Skip()\n\tif")}, "tests_skipped"),
    ({"a.test.js": JS.replace("it(", "it.skip(")}, "tests_skipped"),
    ({"src/lib.rs": RUST.replace("#[test]", "#[test]\n#[ignore]")}, "tests_skipped"),
    ({"pyproject.toml": TOML.replace("-q", "-k nothing")}, "check_settings dependency"),
    ({"package.json": BASE["package.json"].replace("jest", "true")}, "check_settings dependency"),
    ({"tests/conftest.py": "collect_ignore = ['test_a.py']\n"}, "check_settings"),
    ({"agentpack.yml": "finish: {pre_push: off}\n"}, "check_settings"),
    ({"check.sh": "exit 0\n"}, "check_settings"),
    ({"Makefile": "lint:\n"}, "check_settings"),
    ({"src/a.py": f"key = 'ghp_{'a1B2c3D4e5' * 4}'\n"}, "secret"),
    ({"src/.env": "A=1\n"}, "secret"),
    ({"src/a.py": "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> side\n"}, "conflict_markers"),
    ({T: BASE[T].replace("== 2", "== 1")}, "assertions_changed"),
    ({"pyproject.toml": TOML.replace('"1"', '"2"')}, "dependency"),
    ({".github/workflows/ci.yml": "on: push\n"}, "ci far_from_pack"),
    ({"src/migrations/0002.py": "x = 1\n"}, "far_from_pack migration"),
    ({"src/auth_views.py": "x = 1\n", "src/authors.py": "x = 2\n"}, "auth"),
    ({"src/long.py": "x = 1\n"}, "large_deletion"),
    ({"far/b.py": "x = 2\n"}, "far_from_pack"),
    ({".gitignore": ""}, "ignore_rules"),
    ({"src/a.py": "password = read_password()\n", "src/new.py": "Title\n=======\n"}, ""),
    ({T: BASE[T].replace("test_one", "test_first")}, ""),
    ({T: HEAD + TWO, "tests/test_b.py": ONE}, ""),
    ({T: BASE[T] + "@pytest.mark.skipif(WINDOWS)\ndef test_new():\n    assert g()\n"}, ""),
    ({"src/long.py": None, "src/moved.py": LONG}, ""),
]


@pytest.mark.parametrize(
    ("check", "is_flagged"),
    [
        ("cd ci && CI=1 timeout 60 bash -e ./check.sh", True),
        ("sh -c 'ci/check.sh; ls'", True),
        ("uv run python ci/check.sh", True),
        ("shellcheck ci/check.sh", False),
        ("echo 'a; ci/check.sh'", False),
    ],
)
def test_a_script_belongs_to_the_checks_only_if_they_run_it(repo, check, is_flagged):
    old, new = (repo.commit("script", {"ci/check.sh": text}) for text in ("exit 1", "exit 0"))
    found = risk.review(discover(repo.root), old, new, ["ci/check.sh"], [check])
    assert (risk.CHECK_SETTINGS in [finding.code for finding in found]) == is_flagged


def test_findings(repo):
    base, opened = repo.commit("base", BASE), discover(repo.root)
    packed = [path for path in BASE if path != "far/b.py"]
    for files, expected in CASES:
        changed = repo.commit("change", files)
        found = risk.assess(risk.review(opened, base, changed, files, CHECKS, packed))
        assert " ".join(sorted(finding.code for finding in found.findings)) == expected, files
        high = expected.startswith(("tests_", "assertions_removed", "check_", "secret", "conflict"))
        assert found.level == ("high" if high else "medium" if expected else "low")
        repo.git("reset", "-q", "--hard", base)


def test_one_deletion_is_found_among_thousands_of_renamed_tests():
    def version(prefix, numbers):
        tests = (f"def test_{prefix}{n}():\n    db = setup()\n    x = f({n})\n    assert x == {n}\n" for n in numbers)
        return risk_tests.read(T, "".join(tests))

    found = risk_tests.weakened([(version("a", range(5000)), version("b", range(4999)))])
    assert list(found) == [(T, "tests_deleted", "deletes the test test_a4999")]
