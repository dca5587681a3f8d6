"""Shorter forms of files, diffs and command output."""
