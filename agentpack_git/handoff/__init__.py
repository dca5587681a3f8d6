"""The handoff: what the next agent needs to go on with the work on this branch, from transcripts and from Git."""
