import pytest
from agent_hooks.sending import TWO

from projects import project  # noqa: F401


@pytest.fixture
def noted(project):  # noqa: F811
    project.commit("Add", {"shop/login.py": TWO})
    project.run("remember", "Sessions outlive a logout.", "--about", "shop/login.py::logout")
    return project
