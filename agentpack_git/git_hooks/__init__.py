"""What Git's hooks set going: the worker that does their jobs, one commit or rewrite at a time."""
