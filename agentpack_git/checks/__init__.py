"""Running the commands that check a tree."""
