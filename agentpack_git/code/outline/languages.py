"""Which language a file is in, and which parts of a Vue, Svelte or Astro component are in TypeScript.

A language's name is its tag for a Markdown fence.
"""

import re

_CODE = {
    "python": "py pyi pyw ipynb",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts mts cts",
    "tsx": "tsx",
    "go": "go",
    "rust": "rs",
    "java": "java",
    "kotlin": "kt kts",
    "c": "c h",
    "cpp": "cc cpp cxx c++ hh hpp hxx h++ inl ipp tpp cu cuh ino",
    "csharp": "cs csx",
    "ruby": "rb rake gemspec ru",
    "php": "php phtml",
    "swift": "swift",
    "bash": "sh bash zsh ksh",
    "dart": "dart",
    "elixir": "ex exs",
    "scala": "scala sc sbt",
    "lua": "lua",
    "hcl": "hcl tf tfvars tofu nomad",
}
_TEXT = {
    "markdown": "md markdown mdx mdc",
    "rst": "rst rest",
    "html": "html htm",
    "ini": "ini cfg",
    "json": "json jsonc json5 jsonl",
    "make": "mk",
    "perl": "pl pm",
    "xml": "xml xsd xsl csproj",
    "yaml": "yml yaml",
    "groovy": "groovy gradle",
    "powershell": "ps1",
    "sql": "sql ddl psql pgsql",
}
_OWN_TAG = "astro cmake css diff dockerfile graphql less proto r scss svelte toml vue zig"
_NAMES = {
    "ruby": "gemfile rakefile podfile vagrantfile guardfile fastfile brewfile",
    "python": "sconstruct sconscript",
    "bash": ".bashrc .bash_profile .profile .zshrc .envrc pkgbuild",
    "make": "makefile gnumakefile",
    "dockerfile": "dockerfile containerfile",
    "cmake": "cmakelists.txt",
}
_INTERPRETERS = {
    "python": "python pypy uv",
    "javascript": "node nodejs bun",
    "typescript": "deno ts-node tsx",
    "bash": "sh bash zsh ksh dash ash",
    "ruby": "ruby",
    "php": "php",
    "perl": "perl",
    "swift": "swift",
    "lua": "lua luajit",
    "elixir": "elixir",
}


def _invert(table: dict[str, str]) -> dict[str, str]:
    return {word: language for language, words in table.items() for word in words.split()}


PARSED = frozenset(_CODE)
_BY_EXTENSION = _invert(_CODE | _TEXT) | {tag: tag for tag in _OWN_TAG.split()}
_BY_NAME = _invert(_NAMES)
_BY_INTERPRETER = _invert(_INTERPRETERS)
_CPP_ONLY = r"\n[ \t]*(?:namespace[ \w:]*\s?\{|template ?<|class \w|(?:public|private):|using \w|#include <\w+>)"


def language_of(path: str, first_line: str = "") -> str:
    """The language by well-known name, extension or shebang; empty if none tells."""
    name = path.rpartition("/")[2].lower()
    _, dot, extension = name.rpartition(".")
    language = _BY_NAME.get(name) or (_BY_EXTENSION.get(extension, "") if dot else "")
    if not language and first_line.startswith("#!"):
        for word in first_line[2:].split():
            if language := _BY_INTERPRETER.get(word.rpartition("/")[2].rstrip("0123456789."), ""):
                break
    return language


def refine(path: str, language: str, text: str) -> str:
    """Settle what a name cannot: a `.h` file may be C or C++."""
    if language == "c" and path[-2:].lower() == ".h" and re.search(_CPP_ONLY, "\n" + text[:200_000]):
        return "cpp"
    return language


COMPONENTS = frozenset(("vue", "svelte", "astro"))
"""The languages that are markup around scripts."""

# A quoted attribute may hold ">", as in `generic="T extends Map<K, V>"`.
_OPENING = re.compile(r"""<!--|<script(?=[\s>])(?P<attributes>(?>"[^"]*+"|'[^']*+'|[^"'<>])*+)>""", re.IGNORECASE)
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
