"""Which language a file is in. A language's name is its tag for a Markdown fence."""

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
