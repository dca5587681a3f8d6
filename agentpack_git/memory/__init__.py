"""Storing and finding what people and commits have taught."""
