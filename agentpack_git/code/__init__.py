"""Parsed code: outlines, definitions, targets, edits, and the uses of a name."""
