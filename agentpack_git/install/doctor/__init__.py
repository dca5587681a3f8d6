"""Checking an install. No check repairs anything or uses the network, and each fault comes with its fix."""
