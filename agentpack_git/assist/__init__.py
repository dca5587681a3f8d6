"""What an agent gets without asking: a pack as it starts (`wrap`), and the answers to its hooks."""
