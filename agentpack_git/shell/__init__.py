"""Shell lines: splitting one into its commands, and what is known of the tools in them."""
