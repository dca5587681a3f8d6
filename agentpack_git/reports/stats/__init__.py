"""Whether packs help: the hit rate from the notes, and tokens from the activity log."""
