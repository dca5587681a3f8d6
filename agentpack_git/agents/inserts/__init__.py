"""What we put into an agent's files. Each insert can be recognised in its file and taken out again, after any edit."""
