"""A small project, and a picture of its files."""

import os

import pytest

from sandbox import Sandbox

FILES = {
    "shop/invoice.py": 'def invoice_total(lines):\n    """Round the invoice total."""\n    return round(sum(lines))\n',
    "shop/login.py": "def login(user, password):\n    return user.check(password)\n",
    "README.md": "# Shop\n",
}


class Project(Sandbox):
    def picture(self):
        """Every path of the work tree, with its mode and bytes."""
        return {
            str(path.relative_to(self.root)): (
                path.lstat().st_mode,
                os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
            )
            for path in self.root.rglob("*")
            if ".git" not in path.parts
        }

    def clone(self, root):
        self.git("clone", "-q", ".", root)
        return Project(root)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTPACK_HOOKS", "wait")
    project = Project.init(tmp_path / "project")
    project.commit("Start", FILES)
    return project
