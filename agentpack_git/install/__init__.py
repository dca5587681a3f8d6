"""Hooks and agent settings, in and out. Whatever is installed can be taken out again, byte for byte."""
