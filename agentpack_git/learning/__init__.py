"""Deriving lessons from evidence. No evidence, no lesson: most commits teach nothing."""
