import json

import pytest

from agentpack_git.api import output, packs
from agentpack_git.index import notebooks

PLOT = {"output_type": "display_data", "data": {"image/png": "iVBORw0K" * 5000, "application/json": {"source": ["no"]}}}
TABLE = {"output_type": "stream", "text": [f"row {number}\n" for number in range(300)]}
MARGIN = 'def margin(sale):\n    """Of one "sale"."""\n    return sale.price - sale.cost'


def cell(source, *outputs, kind="code"):
    return {"cell_type": kind, "metadata": {}, "outputs": outputs, "source": source.splitlines(keepends=True)}


def notebook(*cells, indent=1):
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}, indent=indent) + "\n"


SALES = notebook(cell("# Sales", kind="markdown"), cell("%time plot()", PLOT, TABLE), cell(MARGIN, TABLE))


def test_lines_keep_the_numbers_that_they_have_in_the_file():
    raw, read = SALES.split("\n"), notebooks.cells_text(SALES).split("\n")
    at = read.index("def margin(sale):")
    assert raw[at].strip() == '"def margin(sale):\\n",'
    assert read[at - 1] == f"# %% cell 2 (code), at line {at}"


def test_a_notebook_on_one_line_names_that_line():
    read = notebooks.cells_text(notebook(cell("a = 1"), cell("b = 2") | {"id": "f00", "source": "b\nc"}, indent=None))
    assert read == "# %% cell 0 (code), at line 1\na = 1\n# %% cell 1 (code, id f00), at line 1\nb\nc\n"


@pytest.mark.parametrize("raw", ["", "[1]", '{"cells": 3}', '{"cells": [{"source": 1}]}', SALES[:300], "{" * 5000])
def test_what_is_no_notebook_is_read_as_it_is(raw):
    assert notebooks.cells_text(raw) == raw


def test_packs_and_retrieval_show_cells_without_outputs(repo):
    repo.commit("Start", {"sales.ipynb": notebook(cell("plot()", *[PLOT] * 120), cell(MARGIN, TABLE))})
    assert (repo.root / "sales.ipynb").stat().st_size > 4 << 20
    for text in (packs.pack("margin is wrong", cwd=repo.root).text, repo.run("retrieve", "sales.ipynb").stdout):
        assert MARGIN in text
        assert not any(noise in text for noise in ("iVBOR", "row 1", "\n\n\n"))


def test_a_cut_is_continued_at_the_right_line():
    read = notebooks.cells_text(SALES)
    shown = notebooks.without_gaps(read).split("\n")
    for count in range(1, len(shown) + 1):
        assert read.split("\n")[notebooks.last_line(shown[:count], 1) - 1] == shown[count - 1]


def test_diffs_show_the_edit_and_not_the_new_outputs(repo):
    repo.commit("Start", {"sales.ipynb": SALES})
    edited = notebook(cell("# Sales", kind="markdown"), cell("%time plot()"), cell(MARGIN.replace("-", "/"), PLOT))
    repo.write({"sales.ipynb": edited})
    retrieved = repo.run("retrieve", "sales.ipynb", "--mode", "diff").stdout
    for text in (retrieved, output.compress_output(repo.git("diff")).text):
        assert "-    return sale.price - sale.cost\n+    return sale.price / sale.cost" in text
        assert not any(noise in text for noise in ("iVBOR", "row 1"))
    assert retrieved.count("\n+") == 1
    assert "@@ cell 2 (code)" in retrieved
