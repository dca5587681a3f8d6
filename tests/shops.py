"""A small shop whose ledger file has none of the words that tasks about it use."""

import pytest

from agentpack_git.api import setup

from sandbox import Sandbox

FILES = {
    "shop/invoice.py": 'def invoice_total(lines):\n    """Round the invoice total."""\n    return round(sum(lines))\n',
    "shop/login.py": "def login(user, password):\n    return user.check(password)\n",
    "core/zq.py": "def quantum():\n    return 100\n\n\ndef spare():\n    return 0\n",
    "README.md": "# Shop\n",
}


class Shop(Sandbox):
    def touch(self, *paths):
        """Append a line to each file, and return them for `commit`."""
        return {path: f"{self.read(path)}print({len(self.read(path))})\n" for path in paths}

    def notes(self, topic, revision="HEAD"):
        """The lines of a note, as plain Git reads them."""
        return self.git("notes", f"--ref=agentpack/{topic}", "show", revision, status=None).splitlines()

    def clone(self, root, *flags):
        self.git("clone", "-q", *flags, self.root.as_uri(), root)
        return Shop(root)

    def script(self, name, text):
        self.write({name: text})
        (self.root / name).chmod(0o755)


@pytest.fixture
def shop(tmp_path):
    shop = Shop.init(tmp_path / "shop")
    shop.commit("Start", FILES)
    return shop


@pytest.fixture
def hooked(shop, monkeypatch):
    """With the hooks installed, and working in the foreground."""
    monkeypatch.setenv("AGENTPACK_HOOKS", "wait")
    setup.init(cwd=shop.root)
    yield shop
    log = shop.root / ".agentpack/logs/hooks.log"
    assert not log.exists() or log.read_text() == ""
