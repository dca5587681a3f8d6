"""Checks, and the one verdict on a tree that the loop, `finish`, pre-push and an agent's stop hook share.

selection ─▶ verdict ─▶ baseline
(which)      (run them, or reuse evidence)   (which failures are new)
"""
