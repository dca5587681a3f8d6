"""Carrying out the agents' recipes in a project, and taking it all out again.

Only files of the project are written, and they name no absolute path, so they can be committed.
"""
