"""The one door to Git.

libgit2 owns objects, diffs and patches, and is opened on the object database alone. Git's plumbing owns refs, the
index, the work tree and bulk history, where libgit2 is slow or silently wrong (sparse checkouts, filters, reftable).
"""
