"""What a change touches: its definitions and their callers, the tests to run, and the files that may be forgotten."""
