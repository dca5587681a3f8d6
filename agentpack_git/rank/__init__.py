"""What matters for a task: which files, and which parts of them."""
