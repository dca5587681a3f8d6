"""What is stored about a check's result."""

import json

import pytest

from agentpack_git.checks import evidence
from agentpack_git.git.repo import discover


def test_evidence_does_not_grow_with_the_untracked_files(project):
    project.write({f"unignored/{'p' * 200}{number}.txt": "" for number in range(100)})
    assert project.finish(verify=["true"]).ok
    assert len(project.read(".git/agentpack/loop/evidence.jsonl")) < 1000


@pytest.mark.parametrize(
    ("more", "counts"), [({}, True), ({"edited": ["a"]}, False), ({"dirty_submodules": ["a"]}, False)]
)
def test_evidence_without_fingerprints_holds_for_its_tree(project, more, counts):
    result = {"command": "true", "status": 0, "tree": "a" * 40}
    stored = {"v": 1, "result": result, "key": evidence.key_of("true"), "time": 1.0, "predating": ["notes.txt"], **more}
    project.write({".git/agentpack/loop/evidence.jsonl": json.dumps(stored)})
    assert bool(evidence.lookup(discover(project.root), ["true"], "a" * 40)) == counts
