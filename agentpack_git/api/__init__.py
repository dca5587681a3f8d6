"""The typed interface that every front end calls, one module for each job. Nothing here prints or exits."""
