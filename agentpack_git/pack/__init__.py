"""The code that a task needs, within a budget, and `retrieve` for the rest."""
