"""One module for each command: `foo_bar.py` is `git agentpack foo-bar`.

A module defines `command`, and `GROUP`, one of `cli.main_group.GROUPS`. It imports `api` inside the command's function,
so that help and completion stay quick.
"""
