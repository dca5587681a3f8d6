"""Summaries of command output that keep every failure.

    bytes ─▶ reader ─▶ a digest, by kind ─▶ page ─▶ text within the budget

A digest is `diff`, `search`, `listing` or `log`. The log digest lets each test runner and compiler in `formats/` claim
the lines that it understands, and looks for failures in all the rest. `summariser` is the way in.
"""
