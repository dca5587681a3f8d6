"""Figures for people: how the packs have done, and would have done."""
