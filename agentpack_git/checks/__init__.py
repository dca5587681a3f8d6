"""Checks, and the one verdict on a tree that the loop, `finish`, pre-push and an agent's stop hook share.

`configured` says which checks may run, `verdict` runs them or reuses `evidence`, and `failures` tells old from new.
"""
