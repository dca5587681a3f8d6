"""What is known about files and commits before any task is: terms, outlines and history, cached by object id."""
