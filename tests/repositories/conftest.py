import pytest
from repositories import shapes


@pytest.fixture(scope="session")
def seeds():
    return []


@pytest.fixture
def make(seeds, tmp_path_factory, tmp_path, monkeypatch):
    """Makes a clone of a shape."""
    monkeypatch.setenv("AGENTPACK_HOOKS", "wait")
    if not seeds:  # Not in `seeds` itself, which runs before the home is sealed.
        seeds.append(shapes.seed(tmp_path_factory.mktemp("seed")))
    return lambda shape: shapes.make(shape, seeds[0], tmp_path)
