"""Broken and extreme input still gets a well-formed outline."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentpack_git.code.outline import outline, parsing
from agentpack_git.text import split_lines


def assert_well_formed(path, text):
    definitions = outline(path, text).definitions
    ends = {}
    for index, d in enumerate(definitions):
        assert 1 <= d.start <= d.line <= d.body <= d.end <= len(split_lines(text))
        assert ends.get(d.parent, 0) <= d.start
        ends[d.parent] = d.end
        if d.parent >= 0:
            assert d.parent < index
            assert definitions[d.parent].start <= d.start and d.end <= definitions[d.parent].end
    return definitions


BRACED = "{0} {{\n  {1} one() {{\n    @@\n  }}\n\n  {1} two() {{\n    go();\n  }}\n}}\n"
CLASSES = {
    "a.py": "class A:\n  def one():\n    @@\n    go()\n\n  def two():\n    go()\n    go()\n",
    "a.rb": "class A\n  def one\n    @@\n  end\n\n  def two\n    go\n  end\nend\n",
    "a.ts": BRACED.format("class A", "async"),
    "a.java": BRACED.format("class A", "void"),
    "a.cs": BRACED.format("class A", "void"),
    "a.cpp": BRACED.format("struct A", "void"),
    "a.kt": BRACED.format("class A", "fun"),
    "a.swift": BRACED.format("class A", "func"),
    "a.rs": BRACED.format("impl A", "fn"),
}


@pytest.mark.parametrize("error", ["go(a, [", "if (a) {", 'a = "b', 'a = """b', "a = `b"])
@pytest.mark.parametrize("path", CLASSES)
def test_the_definition_after_an_error_is_found(path, error):
    definitions = assert_well_formed(path, CLASSES[path].replace("@@", error))
    assert [(d.name, d.line, d.end) for d in definitions if d.kind == "method"] == [("A.one", 2, 4), ("A.two", 6, 8)]


def test_recovery_leaves_comments_alone():
    text = "func A() {\n\tgo(\n}\n/*\nfunc Old() {\n}\n*/\nfunc (s *Shop) B() {\n}\n"
    assert [d.name for d in outline("a.go", text).definitions] == ["A", "Shop.B"]


PIECES = [
    *"(){}[]:;=,<>\"'`#@\\\n\n\n\t\f\r\0é\ud800",
    *("class A", "def f", "function g", "fn h", "func i", "fun j", "int k()", "end", "impl ", "struct S", "const c"),
    *("  ", " ", "/*", "*/", "//", '"""', "=>", "it('a', ", "# T", "---", "```", "#define M ", "<?php ", "import "),
    *("<script>", "</script>", "create function f", "begin ", "$$", "--", " do", "@doc ", 'module "m" '),
]


EXTENSIONS = "py js tsx go rs java kt c cpp cs rb php swift sh dart ex scala lua tf sql vue astro md rst txt"


@pytest.mark.parametrize("extension", EXTENSIONS.split())
@given(pieces=st.lists(st.sampled_from(PIECES), min_size=10, max_size=60))
def test_any_text_gets_a_well_formed_outline(extension, pieces):
    assert_well_formed(f"a.{extension}", "".join(pieces))


def test_deep_nesting_keeps_the_outer_definitions():
    definitions = assert_well_formed("a.js", "function f() {\n" * 3000 + "}\n" * 3000)
    assert (definitions[0].name, definitions[0].end) == ("f", 6000)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "".join(" " * n + "def f():\n" for n in range(700)) + " " * 700 + 'x = "a"\n'),
        ("a.kt", "val x = " + '"${\n' * 1500 + "}" * 1500),
        ("a.rs", "fn f() {}\n" + "%w(\n" * 600),
        ("a.js", "function f(){};" * 2000),
    ],
    ids=["python-indents", "kotlin-templates", "unclosed-brackets", "minified"],
)
def test_what_is_not_fit_to_parse_gets_windows(path, text):
    assert {d.kind for d in outline(path, text).definitions} == {"window"}


def test_a_parse_that_runs_out_of_time_gets_windows(monkeypatch):
    monkeypatch.setattr(parsing, "MAX_PARSE_SECONDS", -1)
    assert [d.kind for d in outline("a.py", "def f(): pass\n").definitions] == ["window"]


def test_prose_loads_no_parser():
    script = (
        "import sys, agentpack_git.code.outline as o; o.outline('a.md', '# A'); print('tree_sitter' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
