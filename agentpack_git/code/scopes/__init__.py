"""Which names a file binds, in which scope and with which type, and where its comments and strings lie.

Each language with rules has one tree-sitter query, in a `.scm` file here; `extraction` lists the captures. A language
without one has no bindings, so nothing in it is ruled out as a namesake. Importing this package loads no parser.
"""

VERSION = 7
"""Raise it whenever the same file would get other scopes: it keys the cache."""
