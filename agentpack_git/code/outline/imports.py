"""What a file imports. Patterns find imports at any depth without a walk; the tree rules out comments and strings."""

import re
from collections.abc import Callable


def imports_of(language: str, pattern: bytes, source: bytes, is_code: Callable[[int], bool]) -> tuple[str, ...]:
    names: list[str] = []
    for match in re.finditer(pattern, source):
        if not is_code(match.end() - len(match[0].lstrip())):
            continue
        written = match[match.lastindex or 0].decode("utf-8", "replace")
        if language == "python":
            # In `from . import a, b` the names are the modules.
            dots = (match[1] or b"").decode()
            items = re.sub(r"#.*|[()]", "", written).split(",")
            names += [dots + item.split()[0] for item in items if item.strip()]
        elif language == "go":
            names += re.findall(r'(?m)^[\w. \t(]*"([^"\n]+)"', written)
        else:
            names.append(written)
    return tuple(dict.fromkeys(names))
