"""A small project whose check is noisy, and a real agent in it."""

import pytest
from real_agents import drivers
from real_agents.model import Model

from sandbox import Sandbox

_DRIVERS = {driver.name: driver for driver in drivers.Driver.__subclasses__()}
_FILES = {
    "shop/invoice.py": "def invoice_total(lines):\n    return round(sum(lines))\n",
    "shop/tax.py": "@dataclass(frozen=True)\nclass TaxRate:\n    def percent(self) -> int:\n        return 19\n",
    "dataclass.txt": "a file that a mention would attach\n",
    "check.sh": """
        seq -f 'compiled module %g' 4000
        grep -q 'round(' shop/invoice.py || { echo "shop/invoice.py:2: error: not rounded in $PWD$WHO"; failed=1; }
        [ -z "$failed" ] || echo "shop/tax.py:1: error: see @dataclass.txt too"
        seq -f 'cleaned module %g' 4000
        exit ${failed:-0}
    """,
    "Makefile": "test:\n\t@sh check.sh\n",
}


@pytest.fixture
def project(tmp_path):
    project = Sandbox.init(tmp_path / "project")
    project.commit("Open the shop", _FILES)
    return project


@pytest.fixture
def agent(request, project, home):
    """Name it with `parametrize("agent", NAMES, indirect=True)`."""
    with Model() as model:
        yield _DRIVERS[request.param](project, home, model)
        model.shutdown()
