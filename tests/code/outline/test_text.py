"""Headings and windows."""

from itertools import pairwise

from agentpack_git.code.outline import outline
from agentpack_git.code.outline.prose import MAX_WINDOWS


def sections(path, *lines):
    return [(d.name, d.start, d.end, d.parent) for d in outline(path, "\n".join(lines) + "\n").definitions]


def test_a_section_runs_to_the_next_heading_of_its_level_or_higher():
    assert sections("a.md", "# A #", "### C#", "text", "", "B", "---", "", "Z", "===") == [
        ("A", 1, 7, -1),
        ("C#", 2, 4, 0),
        ("B", 5, 7, 0),
        ("Z", 8, 9, -1),
    ]


def test_what_only_looks_like_a_heading():
    front_matter = ["---", "# yaml", "a: b", "---"]
    fence = ["````", "```", "# code", "````"]
    others = ["<!--", "# hidden", "-->", "- item", "---", "#tag", "    # code"]
    assert sections("a.md", *front_matter, "# Real", *fence, *others) == [("Real", 5, 16, -1)]


def test_restructured_text_ranks_styles_by_first_use():
    lines = ["===", "Top", "===", "", "One", "===", "", "----", "", "Deep", "~~~~", "", "Two", "==="]
    assert sections("a.rst", *lines) == [("Top", 1, 14, -1), ("One", 5, 12, 0), ("Deep", 10, 12, 1), ("Two", 13, 14, 0)]


def test_windows_cover_the_file_and_end_at_blank_lines():
    lines = ["" if n == 35 else "text\f" for n in range(1, 121)]
    assert sections("a.txt", *lines) == [("", 1, 35, -1), ("", 36, 75, -1), ("", 76, 120, -1)]


def test_code_without_definitions_gets_windows_and_keeps_its_imports():
    found = outline("a.py", "import os\nprint(os)")
    assert [(d.kind, d.end) for d in found.definitions] == [("window", 2)]
    assert found.imports == ("os",)


def test_a_blank_file_has_no_definitions():
    assert outline("a.py", "").definitions == outline("a.txt", "\n\n").definitions == ()


def test_a_huge_file_gets_a_bounded_number_of_windows():
    found = outline("a.py", "def f(): pass\n" * 300_000).definitions
    assert {d.kind for d in found} == {"window"}
    assert len(found) <= MAX_WINDOWS
    assert found[-1].end == 300_000
    assert all(a.end + 1 == b.start for a, b in pairwise(found))
