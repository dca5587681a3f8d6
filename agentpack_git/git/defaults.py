"""What every git command is run with, so that no setting or variable of the user's changes what we parse.

Settings that say what the repository *is* (filters, line ends, ignore rules, remotes, identity) stay in force.
"""

import os

from agentpack_git import system

# Each colour has its own switch, which beats `color.ui`.
_COLOURS = ("ui", "advice", "diff", "push", "remote", "status", "transport")
_SETTINGS = (
    *(f"color.{name}=never" for name in _COLOURS),
    "core.abbrev=auto",
    "core.quotePath=false",
    "diff.algorithm=myers",
    "diff.context=3",
    "diff.dstPrefix=b/",
    "diff.indentHeuristic=true",
    "diff.interHunkContext=0",
    "diff.mnemonicPrefix=false",
    "diff.noprefix=false",
    "diff.orderFile=/dev/null",  # Git for Windows knows this name too.
    "diff.relative=false",
    "diff.renameLimit=1000",
    "diff.renames=true",
    "diff.srcPrefix=a/",
    "diff.submodule=short",
    "diff.suppressBlankEmpty=false",
    "i18n.logOutputEncoding=UTF-8",
    "log.decorate=false",
    "log.follow=false",
    "log.mailmap=true",
    "log.showRoot=true",
    "log.showSignature=false",
    "status.relativePaths=false",
    "status.showUntrackedFiles=normal",
    "submodule.recurse=false",
)
_OPTIONS = tuple(word for setting in _SETTINGS for word in ("-c", setting))

_NO_DRIVERS = ("--no-ext-diff", "--no-textconv")
_FLAGS = {
    "blame": ("--no-textconv", "--no-ignore-revs-file"),
    "diff": _NO_DRIVERS,
    "log": (*_NO_DRIVERS, "--no-notes"),
}
"""Flags that turn off the settings which `-c` cannot."""

PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")
"""Hooks export these, some as relative paths. We name the repository ourselves and always mean its real index."""
_DROPPED = frozenset(
    (
        "GIT_ATTR_SOURCE",
        "GIT_CONFIG",
        "GIT_DIFF_OPTS",
        "GIT_EXTERNAL_DIFF",
        "GIT_GLOB_PATHSPECS",
        "GIT_ICASE_PATHSPECS",
        "GIT_LITERAL_PATHSPECS",
        "GIT_NOGLOB_PATHSPECS",
        "GIT_PRINT_SHA1_ELLIPSIS",
    )
)
_VARIABLES = {
    "LC_ALL": "C",
    "GIT_FLUSH": "0",  # Or git writes to a pipe a record at a time.
    "GIT_OPTIONAL_LOCKS": "0",  # Or `status` rewrites the index.
    "GIT_NO_REPLACE_OBJECTS": "1",  # An id means that very object, as it does to libgit2 and to a push.
    # Traces can be sent to stdout, and these three also by a setting.
    "GIT_TRACE2": "0",
    "GIT_TRACE2_EVENT": "0",
    "GIT_TRACE2_PERF": "0",
}


def verb(arguments: tuple[str, ...]) -> str:
    """The git command in a command line, past options such as `-c NAME=VALUE` and `-C FOLDER`."""
    return arguments[_verb_place(arguments)]


def command_line(arguments: tuple[str, ...]) -> list[str]:
    """The full command. Our options come before the caller's, so that the caller's win."""
    end = _verb_place(arguments) + 1
    return [system.program("git"), *_OPTIONS, *arguments[:end], *_FLAGS.get(verb(arguments), ()), *arguments[end:]]


def environment(*, keep_places: bool = False) -> dict[str, str]:
    dropped = _DROPPED if keep_places else _DROPPED.union(PLACES)
    kept = {
        name: value for name, value in os.environ.items() if name not in dropped and not name.startswith("GIT_TRACE")
    }
    return kept | _VARIABLES


def _verb_place(arguments: tuple[str, ...]) -> int:
    place = 0
    while arguments[place].startswith("-"):
        place += 2 if arguments[place] in ("-c", "-C") else 1
    return place
