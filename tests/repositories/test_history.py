"""Looking into the past where Git's objects are missing, or are not what the work tree shows."""

import pytest
from repositories import shapes

from agentpack_git.api import packs
from agentpack_git.errors import AgentpackError

import calls


def found(clone, task, **options):
    return [file.path for file in packs.pack(task, cwd=clone.root, **options).record.files]


def test_a_blob_that_was_missing_is_read_once_it_has_been_fetched(make):
    clone = make(shapes.blobless_with_a_sparse_index)
    assert "Chapter" not in packs.pack("chapter", at="HEAD", cwd=clone.root).text
    assert found(clone, "invoice total", since="HEAD~3")[0] == clone.subject
    assert clone.fetches() == 0
    clone.git("sparse-checkout", "disable")
    files = packs.pack("chapter", cwd=clone.root).record.files
    assert [file.path for file in files if "mentions chapter" in file.reasons] == ["far/new.md"]


def test_a_commit_whose_trees_are_missing_is_refused_with_the_way_out(make):
    clone = make(shapes.treeless)
    for option in ("at", "since"):
        with pytest.raises(AgentpackError, match="partial clone") as refusal:
            found(clone, "invoice total", **{option: "HEAD~2"})
        assert "fetch" in refusal.value.hint
    assert calls.learn("HEAD~3", cwd=clone.root).lessons == ()
    assert clone.fetches() == 0
    clone.git("diff", "--stat", "HEAD~2")
    assert found(clone, "invoice total", at="HEAD~2")[0] == clone.subject


def test_what_a_filter_stores_is_not_taken_for_the_files_text(make):
    clone = make(shapes.clean_filter)
    clone.commit("More", {clone.subject: "def zebra(): ...\n"})
    found(clone, "zebra", at="HEAD")
    assert "def zebra" in packs.pack("zebra", cwd=clone.root).text
