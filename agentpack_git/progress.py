"""How slow work tells a front end where it stands."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the step's name, the items done and their total."""


def silent(step: str, done: int, total: int) -> None:
    """Progress that no one watches."""
