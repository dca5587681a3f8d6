"""How each coding agent is started and read. `table` lists them; `headless` runs one for the loop."""
