"""A Git-native context router for coding agents."""

__version__ = "0.1.0"
