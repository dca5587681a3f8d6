"""The man page, to which Git sends `git agentpack --help` without ever starting us.

`man` looks in the `share/man` beside each folder on PATH. pip puts the page there, but uv links only the program.
"""

import shutil
import site
import sys
from contextlib import suppress
from pathlib import Path

_PAGE = "share/man/man1/git-agentpack.1"


def installed() -> Path | None:
    """The page that came with the wheel."""
    return next(filter(Path.is_file, (Path(prefix, _PAGE) for prefix in (sys.prefix, site.getuserbase()))), None)


def missing_link() -> Path | None:
    """Where `man` would look for the page in vain, if the program on PATH is a link in the user's home folder."""
    script = shutil.which("git-agentpack")
    if not script or not Path(script).is_symlink() or not installed():
        return None
    place = Path(script).parent.parent / _PAGE
    return place if place.resolve().is_relative_to(Path.home().resolve()) and not place.exists() else None


def link() -> Path | None:
    """Make the missing link, and return it. Unlike a copy it follows upgrades, and leads nowhere once we are gone."""
    if (place := missing_link()) and (page := installed()):
        with suppress(OSError):
            place.parent.mkdir(parents=True, exist_ok=True)
            place.unlink(missing_ok=True)
            place.symlink_to(page)
            return place
    return None
