"""Summaries of command output. One may be shorter than its log, but never more reassuring, and never false.

    bytes ─▶ hidden_filter ─▶ lines ─▶ a digest, by kind ─▶ fragments ─▶ text within the budget

There is a digest for diffs, searches, listings and logs. The one for logs separates the `streams`, lets each tool's
format claim the lines that it understands, and hands the rest to `unclaimed`. `log_summary` then gives the verdict, and
`causes` groups the failures. `summariser` is the way in, and `recorder` adds the filter and a repository's raw log.
"""
