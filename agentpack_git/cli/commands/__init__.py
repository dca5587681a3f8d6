"""The commands, by family. `git agentpack foo-bar` is `foo_bar_command`, and `cli.main_group.GROUPS` names its module.

A command imports what does its work inside its function, so that the others of its family, and help, stay quick.
"""
