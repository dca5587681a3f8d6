"""Answers about the code: where a name is defined and used, what a change touches, and why code is as it is."""
