import re

import pytest

from agentpack_git.api.find import find_all
from agentpack_git.find import FindRequest


@pytest.fixture
def check_marks(repo):
    """Write a project, and check that the uses of a target are just the lines that are marked SURE or UNSURE."""

    def check(target, files):
        repo.write(files)
        expected = {
            (path, number, mark[0])
            for path in files
            for number, line in enumerate(repo.read(path).split("\n"), 1)
            if (mark := re.search("UNSURE|SURE", line))
        }
        found = find_all(FindRequest([target], uses=True), cwd=repo.root)
        assert {(use.path, use.line, "SURE" if use.sure else "UNSURE") for use in found.uses} == expected

    return check
