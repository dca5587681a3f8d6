"""The processes that fill the cache."""

import operator
import os

import pytest

from agentpack_git.code import parsing
from agentpack_git.code.parsed_file import SCOPES, ParsedFile
from agentpack_git.git.repo import discover
from agentpack_git.index import corpus
from agentpack_git.index.cache import with_cache
from agentpack_git.index.workers import Work, do, spread

pytestmark = pytest.mark.skipif(os.cpu_count() == 1, reason="needs two cores")


def test_workers_need_no_fork_and_import_nothing_from_the_current_folder(home, monkeypatch):
    (home / "pickle.py").write_text("raise SystemExit")
    monkeypatch.delattr(os, "fork", raising=False)
    assert os.getpid() not in spread(operator.call, [os.getpid] * 5, worthwhile=True)
    assert list(spread(abs, range(0, -9, -1), worthwhile=True)) == list(range(9))


def test_several_works_share_their_workers_and_each_takes_its_own_results():
    first, second = [], []
    do(Work([os.getpid] * 5, first.extend, worthwhile=True), Work([os.getpid] * 2, second.extend))
    assert (len(first), len(second)) == (5, 2)
    assert set(second) <= set(first) - {os.getpid()}


def test_an_error_of_the_job_reaches_the_caller():
    with pytest.raises(ValueError, match="'x'"):
        list(spread(int, ["1", "x", "3"], worthwhile=True))


def test_files_are_parsed_in_workers_whatever_their_corpus_has_been_asked(repo, monkeypatch):
    repo.commit("Start", {".agentignore": "*.key\n", "a.py": "def a():\n    pass\n", "b.py": "def b():\n    pass\n"})
    files = corpus.of_work_tree(discover(repo.root))
    parsed = [ParsedFile(files, path) for path in ("a.py", "b.py") if files.is_masked(path) and files.visible([path])]
    monkeypatch.setattr(parsing, "_WORTH_SPREADING", 0)
    monkeypatch.setattr(ParsedFile, "part", None)  # So this process cannot parse them.
    with_cache(files.repo, lambda cache: parsing.parse(cache, parsed, SCOPES))
    assert [SCOPES in file.parts for file in parsed] == [True, True]
