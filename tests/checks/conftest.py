from loop.conftest import eventually, project, push  # noqa: F401
