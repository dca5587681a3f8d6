"""What kind of file something is, by its path and by its first bytes.

A file has a role, such as source, test or docs. It may also carry a doubt: a sign that it is generated, vendored or
minified. Such signs are often wrong, so a file in doubt is still indexed, and only ranks lower.
"""

import re
from functools import lru_cache

from agentpack_git.agents.table import is_set_up_file

SOURCE, TEST, DOCS, CHANGELOG, SETTINGS, DATA = "source", "test", "docs", "changelog", "settings", "data"
BINARY, GENERATED, VENDORED, MINIFIED, LOCK, LARGE = "binary", "generated", "vendored", "minified", "lock", "large"
AGENT = "agent set-up"
"""The kind of agents' own settings and instructions, which they read themselves or get as a layer of a pack."""
LAST = frozenset({BINARY, GENERATED, VENDORED, MINIFIED, LOCK, LARGE, AGENT})
"""The kinds that rank last, since nobody is expected to edit them. A file with such a role is not indexed."""

_HEAD_BYTES = 1500
"""How far into a file a generator's mark is looked for. It may stand below a licence."""
_SMALLEST_MINIFIED, _MINIFIED_LINE = 2000, 400
"""A file looks minified if it has more bytes than the first, and its mean line has more than the second."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PROGRAMS = _words("""
    py pyi pyx pxd js jsx mjs cjs ts tsx mts cts go rs java kt kts c h cc cpp cxx hh hpp hxx cu cs rb rake php swift
    scala sc groovy clj cljs ex exs erl hrl hs ml mli fs lua pl pm r jl dart m mm zig nim v sv vhd f f90 proto graphql
    vue svelte astro tf hcl tofu sol el tcl elm ipynb
""")
_CODE = _PROGRAMS | _words(
    "sh bash zsh fish ps1 bat sql ddl psql pgsql css scss sass less html htm erb jinja j2 hbs ejs tmpl"
)
_DOCS = _words("md markdown mdx rst adoc asciidoc txt org tex pod rdoc 1")
_SETTINGS = _words("""
    yml yaml toml ini cfg conf config json jsonc json5 properties xml gradle cmake mk mod in csproj sln props gemspec
    bazel bzl sbt tfvars nomad nix plist example sample
""")
_SETTINGS_NAMES = _words("""
    makefile gnumakefile dockerfile containerfile justfile gemfile rakefile procfile pipfile jenkinsfile vagrantfile
    cmakelists.txt setup.py noxfile.py build.gradle.kts settings.gradle.kts codeowners build workspace
""")
_BINARY = _words("""
    png jpg jpeg gif bmp ico icns webp avif tif tiff psd pdf zip gz tgz bz2 xz zst 7z rar tar jar war whl egg class pyc
    o a so dylib dll exe wasm bin woff woff2 ttf otf eot mp3 mp4 wav ogg webm mov avi flac sqlite sqlite3 db mo npy npz
    pkl pickle parquet h5 nc pt onnx safetensors doc docx xls xlsx ppt pptx
""")
_LOCKS = _words("""
    package-lock.json npm-shrinkwrap.json pnpm-lock.yaml go.sum go.work.sum packages.lock.json package.resolved
    pylock.toml .terraform.lock.hcl
""")
_INSTALLED = _words("node_modules bower_components site-packages .venv .yarn")
_TOOL_OUTPUT = _words("__pycache__ .next .nuxt .tox htmlcov")
_MAYBE_VENDORED = _words("vendor vendored _vendor third_party third-party thirdparty 3rdparty pods")
_MAYBE_BUILT = _words("dist __generated__ generated __snapshots__")
_TEST_FOLDERS = _words("test tests testing __tests__ spec specs testdata __mocks__ fixtures e2e")
_CHANGE_FOLDERS = _words("changelog changelogs changelog.d changes .changeset newsfragments whatsnew releasenotes")
_TEST_AFFIX = re.compile(
    r"^(?:unit)?tests?(?:[_.-]|$)|^[Tt]est(?=[A-Z])|[_.-](?:tests?|spec)(?=\.|$)|(?<=[a-z0-9])(?:Tests?|Spec|IT)$"
)
_CHANGE_NAME = re.compile(r"(?:change_?log|changes|history|news|release[-_]?notes|whats-?new)\b")
_BUILT_NAME = re.compile(r"(?:\.pb(?:\.gw)?|_pb2(?:_grpc)?|[._]generated|\.gen|\.g|\.designer)\.\w+$|\.snap$")
_LIBRARY_NAME = re.compile(r"jquery[.-]|[a-z.-]+-\d+\.\d+\.\d+\.")
_ASIDE = re.compile(
    r"(?i)(?:^|/)(?:\.[^/]+|_*(?:docs?|examples?|samples?|demos?|bench(?:marks?|es)?)_*|(?:\w+-)?playgrounds?|fuzz"
    r"|scripts|template-[^/]+|packages-private|_*tests?[-_][^/]*)/|\.config\.\w+$|\.(?:test-)?d\.[cm]?ts$"
    r"|module-info\.java$"
)
_BUILT_MARK = re.compile(
    rb"(?im)^[ \t]*(?:#|//|/\*|\*|<!--|--|;|\"\"\")[^\w\n]*"
    rb"(?:@generated|<?auto-?generated|automatically generated|code generated .{0,120}do not edit"
    rb"|(?:this (?:file|code|module) (?:is|was|has been) |file )(?:auto-?|automatically |machine[- ])?generated"
    rb"|generated (?:by|from|with|code|file).{0,120}do not (?:edit|modify)|do not (?:edit|modify).{0,80}generated)"
)


def extension(path: str) -> str:
    name = path.rpartition("/")[2]
    return name.rpartition(".")[2].lower() if "." in name[1:] else ""


def is_code(path: str) -> bool:
    return extension(path) in _CODE


def is_program(path: str) -> bool:
    """Whether it is code, but not a shell script, a query, a style sheet or a template."""
    return extension(path) in _PROGRAMS


def is_aside(path: str) -> bool:
    """Whether it stands beside the product, as an example, a benchmark or a tool does."""
    return bool(_ASIDE.search(path))


def is_binary(path: str) -> bool:
    """Whether the extension suggests it. Only the content can tell for sure."""
    return extension(path) in _BINARY


def is_own_code(path: str) -> bool:
    """Whether it is code that someone wrote, as opposed to a report or a build that a tool may leave behind."""
    return is_code(path) and extension(path) not in ("html", "css") and by_path(path) not in LAST


def tested_name(name: str) -> str:
    """A file's name, given without its extension, less what marks it as a test: `cart` for `test_cart`."""
    return _TEST_AFFIX.sub("", name)


def has_test_name(path: str) -> bool:
    name = path.rpartition("/")[2].rpartition(".")[0]
    return name == "conftest" or tested_name(name) != name


def by_path(path: str) -> str:
    """A file's doubt if it has one, and else its role. This is for callers that pass over a file in doubt."""
    kind = role(path)
    return kind if kind in LAST else doubt_by_path(path) or kind


def role(path: str) -> str:
    """What a file is for, whatever the doubts about it."""
    folder, _, name = path.rpartition("/")
    lower, suffix = name.lower(), extension(name)
    inherited = _folder_role(folder)
    if unread := _unread_role(path, lower, suffix):
        return unread
    if inherited in LAST:
        return inherited
    if lower in _SETTINGS_NAMES or lower.startswith(("requirements", "dockerfile.")):
        return TEST if inherited == TEST else SETTINGS
    if suffix == "ipynb" and path.lower().startswith(("doc/", "docs/")):
        return DOCS
    if suffix in _CODE:
        return TEST if inherited == TEST or has_test_name(name) else SOURCE
    return inherited or _role_beside_code(lower, suffix)


def _unread_role(path: str, name: str, suffix: str) -> str:
    if suffix in _BINARY:
        return BINARY
    if is_set_up_file(path):
        return AGENT
    if suffix in ("lock", "lockb", "lockfile") or name in _LOCKS:
        return LOCK
    if name.endswith((".min.js", ".min.mjs", ".min.css")):
        return MINIFIED
    return GENERATED if suffix == "map" else ""


def _role_beside_code(name: str, suffix: str) -> str:
    if (suffix in _DOCS or not suffix) and _CHANGE_NAME.match(name):
        return CHANGELOG
    if suffix in _DOCS or name in ("readme", "license", "authors", "contributing", "copying"):
        return DOCS
    if suffix in _SETTINGS or name.startswith("."):
        return SETTINGS
    return DATA if suffix else SOURCE


@lru_cache(maxsize=1 << 14)
def _folder_role(folder: str) -> str:
    parts = set(folder.lower().split("/"))
    roles = ((_INSTALLED, VENDORED), (_TOOL_OUTPUT, GENERATED), (_TEST_FOLDERS, TEST), (_CHANGE_FOLDERS, CHANGELOG))
    return next((kind for names, kind in roles if parts & names), "")


def doubt_by_path(path: str) -> str:
    """`VENDORED`, `GENERATED` or `MINIFIED` where the path suggests it, else ""."""
    *folders, name = path.lower().split("/")
    if not _MAYBE_VENDORED.isdisjoint(folders) or (name.endswith((".js", ".css")) and _LIBRARY_NAME.match(name)):
        return VENDORED
    if not _MAYBE_BUILT.isdisjoint(folders) or _BUILT_NAME.search(name):
        return GENERATED
    return MINIFIED if ".min." in name or "-min." in name else ""


def doubt_by_content(data: bytes, *, prose: bool) -> str:
    """`GENERATED` or `MINIFIED` where the text suggests it, else "". Prose is often written a paragraph to a line."""
    if _BUILT_MARK.search(data[:_HEAD_BYTES]):
        return GENERATED
    if not prose and len(data) > max(_SMALLEST_MINIFIED, _MINIFIED_LINE * (data.count(b"\n") + 1)):
        return MINIFIED
    return ""
