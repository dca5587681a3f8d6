"""Vue, Svelte and Astro components: markup around scripts, which are outlined as TypeScript."""

import re

COMPONENTS = frozenset(("vue", "svelte", "astro"))

# A quoted attribute may hold ">", as in `generic="T extends Map<K, V>"`.
_OPENING = re.compile(r"""<!--|<script(?=[\s>])(?P<attributes>(?:"[^"]*+"|'[^']*+'|[^"'<>])*+)>""", re.IGNORECASE)
_CLOSING = re.compile(r"</script\s*>", re.IGNORECASE)
_FRONTMATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---", re.DOTALL | re.MULTILINE)
_DATA = re.compile(r"""type=["']?[\w/+-]*(?:json|importmap|template|shader)""")
_WITH_JSX = re.compile(r"""lang=["']?[jt]sx""")
# This matches comments, styles, and the values of attributes that are no expression.
_INERT = (
    r"(?s)<!--(.*?)(?:-->|\Z)|<style\b[^<>]*>(.*?)(?:</style|\Z)"
    r"""|(?<=\s)(?!v-|ref=)[a-zA-Z][\w-]*=(?:"([^"{]*)"|'([^'{]*)')"""
)


def component_name(path: str) -> str:
    """The name that a component is used by, which is its file's: `UserCard` for `user-card.vue`."""
    stem, _, extension = path.rpartition("/")[2].rpartition(".")
    name = "".join(word[:1].upper() + word[1:] for word in stem.split("-")) if extension in COMPONENTS else ""
    return name if name.isidentifier() else ""


def inert_markup(text: str, scripts: str) -> list[tuple[int, int]]:
    """The spans that are text and not code. `scripts` is `text` with blanks for all of its markup."""
    spans = (found.span(found.lastindex or 0) for found in re.finditer(_INERT, text))
    return [(start, end) for start, end in spans if not scripts[start:end].strip() and "v-bind(" not in text[start:end]]


def scripts_of(language: str, text: str) -> tuple[str, str]:
    """The grammar for a component's scripts, and its text with all else blanked, so that lines and columns hold."""
    grammar = "typescript"
    spans = []
    position = 0
    if language == "astro" and (frontmatter := _FRONTMATTER.match(text)):
        spans.append(frontmatter.span(1))
        position = frontmatter.end()
    while opening := _OPENING.search(text, position):
        attributes = opening["attributes"]
        position = opening.end()
        if attributes is None:
            position = text.find("-->", position)
            if position < 0:
                break
        elif not attributes.endswith("/"):
            closing = _CLOSING.search(text, position)
            end = closing.start() if closing else len(text)
            if _WITH_JSX.search(attributes):
                grammar = "tsx"
            if not _DATA.search(attributes):
                spans.append((position, end))
            position = end
    pieces = []
    position = 0
    for start, end in spans:
        pieces += [_blanked(text[position:start]), text[start:end]]
        position = end
    return grammar, "".join(pieces)


def _blanked(markup: str) -> str:
    return "\n" * markup.count("\n") + " " * len(markup.rpartition("\n")[2])
