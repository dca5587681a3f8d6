from hypothesis import given
from hypothesis import strategies as st

from agentpack_git.code.chunks import LONGEST, cut
from agentpack_git.code.outline import outline
from agentpack_git.text import split_lines

PIECES = [
    "\n",
    "class A:\n",
    "    def m(self):\n",
    "def f():\n",
    "        x = 1\n" * 30,
    "# note\n",
    "X = (\n",
    '"""\n',
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.sampled_from(["a.py", "a.md", "a.txt", "a.ts"]))
def test_chunks_are_short_and_hold_every_line_once(text, path):
    lines = split_lines(text)
    chunks = cut(lines, outline(path, text).definitions)
    covered = [line for chunk in chunks for line in range(chunk.start, chunk.end + 1)]
    assert covered == sorted(set(covered))
    assert {number for number, line in enumerate(lines, 1) if line.strip()} <= set(covered)
    assert all(chunk.end - chunk.start < LONGEST for chunk in chunks)
