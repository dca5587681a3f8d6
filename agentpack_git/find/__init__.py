"""`find`: definitions, uses and text, in one answer."""
