from pathlib import Path

import pytest

from agentpack_git.output.summariser import Summariser

LOGS = Path(__file__).with_name("logs")


@pytest.fixture(scope="session")
def log():
    """A sample by name. All are real tools' output on a made-up project, but for Gradle's and two of Maven's."""
    return lambda name: (LOGS / f"{name}.log").read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def summarise():
    def summarise(content, kind="auto", max_tokens=None, **ending):
        summariser = Summariser(kind, max_tokens)
        summariser.feed(content.encode() if isinstance(content, str) else content)
        return summariser.finish(**ending)

    return summarise


@pytest.fixture(scope="session")
def noise():
    """Lines of a build that goes well, some of which look as if it did not."""
    shapes = (
        "Downloading part-{0}.whl ({0} kB)",
        "copying src/errors/handler_{0}.py",
        "2025-03-09 10:00:00 INFO step {0} finished with 0 errors",
        "cc -Werror -c fail_safe_{0}.c",
        "✓ reports an error on failure {0}",
    )
    return lambda count: "".join(shapes[n % len(shapes)].format(n) + "\n" for n in range(count))
