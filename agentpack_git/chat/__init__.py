"""The prompt of one chat turn with a skill pack, compiled within a budget."""
