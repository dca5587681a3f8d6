"""How a project lays its files out, so that those which `init` writes pass the project's own format check.

The formatters' settings are only read. Running a formatter would run the project's code, which no one has trusted.
"""

import re
from contextlib import suppress
from pathlib import Path

import editorconfig

from agentpack_git.install.watch import text_of

_PRETTIER_FILES = (".prettierrc*", "prettier.config.*", "package.json")
_EXAMPLES = ("tsconfig.json", "package.json")
"""Where the settings come from a shared package, these files show their effect."""
_INDENTED = re.compile(r"(?m)^[ \t]+(?=\S)")


def fitted(root: Path, path: Path, before: str, after: str) -> str:
    """`after`, whose new lines are indented by two spaces, in the project's layout wherever `before` has none."""
    settings = _settings(root, path)
    if path.suffix in (".json", ".jsonc", ".toml", ".yml", ".yaml") and not _INDENTED.search(before):
        is_tabbed = settings.get("indent_style") == "tab" and path.suffix not in (".yml", ".yaml")
        size = settings.get("indent_size", "")
        step = "\t" if is_tabbed else " " * (int(size) if re.fullmatch("[1-8]", size) else 2)
        after = _INDENTED.sub(lambda indent: indent[0].replace("  ", step), after)
    return after.replace("\n", "\r\n") if not before and settings.get("end_of_line") == "crlf" else after


def _settings(root: Path, path: Path) -> dict[str, str]:
    """In EditorConfig's terms. As in the formatters, their own settings win over `.editorconfig`."""
    is_json = path.suffix in (".json", ".jsonc")
    biome = _read(root, "biome.json*") if is_json else ""
    # What comes after `overrides` is about some files only.
    prettier = "\n".join(_read(root, name).partition("overrides")[0] for name in _PRETTIER_FILES)
    found = {"indent_style": "tab"} if biome else _shown_by_example(root) if is_json else {}
    with suppress(editorconfig.EditorConfigError, OSError, ValueError):
        found |= editorconfig.get_properties(str(path))
    own = {
        "indent_style": _value(biome, "indentStyle")
        or {"true": "tab", "false": "space"}.get(_value(prettier, "useTabs")),
        "indent_size": _value(biome, "indentWidth") or _value(prettier, "tabWidth"),
        "end_of_line": _value(biome, "lineEnding") or _value(prettier, "endOfLine"),
    }
    return found | {key: value for key, value in own.items() if value}


def _shown_by_example(root: Path) -> dict[str, str]:
    indent = _INDENTED.search("\n".join(_read(root, name) for name in _EXAMPLES))
    if indent is None:
        return {}
    return {"indent_style": "tab"} if "\t" in indent[0] else {"indent_size": str(len(indent[0]))}


def _read(root: Path, pattern: str) -> str:
    return "\n".join(map(text_of, sorted(root.glob(pattern))))


def _value(settings: str, key: str) -> str:
    """The first value of a key, which reads alike in JSON, YAML, TOML and JavaScript."""
    found = re.search(rf"""(?m)^[^#/\n]*?\b{key}["']?\s*[:=]\s*["']?(\w+)""", settings)
    return found[1] if found else ""
