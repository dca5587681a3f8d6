"""Summaries of command output. One may be shorter than its log, but never more reassuring, and never false.

    bytes ─▶ hidden ─▶ reader ─▶ a digest, by kind ─▶ draft ─▶ text within the budget

A digest is `diff`, `search`, `listing` or `log`. The log digest separates the `streams`, lets each tool's module in
`formats/` claim the lines that it understands, and hands the rest to `unread`. `log_summary` then gives the verdict,
and `causes` groups the failures. `summariser` is the way in, and `recorder` adds a repository's raw log.
"""
