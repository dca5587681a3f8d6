"""The failures we expect. Each has a one-line message, a hint that names the next step, and an exit status."""


class AgentpackError(Exception):
    """A refusal or a negative outcome."""

    exit_code = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class UsageError(AgentpackError):
    """The request itself is wrong."""

    exit_code = 2


class SettingsError(UsageError):
    """A settings file or a `git config` value is wrong."""


class RepositoryError(AgentpackError):
    """There is no repository here that we can work in."""


class GitError(AgentpackError):
    """A git command failed."""


class StateError(AgentpackError):
    """`.agentpack/` cannot be written."""


class NoTaskError(AgentpackError):
    """No task was given, and nothing suggests one."""


class BudgetTooSmallError(AgentpackError):
    """The fixed parts alone are over the budget."""

    def __init__(self, budget: int, least: int, flag: str = "--budget") -> None:
        super().__init__(
            f"a budget of {budget} tokens is too small: the least that works is {least}",
            f"run it again with `{flag} {least}` or more",
        )
        self.least = least


class TargetError(AgentpackError):
    """What was asked for does not exist, or may not be shown."""


class StaleError(AgentpackError):
    """A file changed since the pack that described it."""


def explained(error: Exception) -> AgentpackError:
    """Any failure, as a message and a hint."""
    if isinstance(error, AgentpackError):
        return error
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return AgentpackError(f"{place}{error.strerror or error}", "check the path, its permissions and the free space")
    hint = "this is a bug; AGENTPACK_DEBUG=1 shows where, on stderr"
    return AgentpackError(f"unexpected {type(error).__name__}: {error}", hint)
