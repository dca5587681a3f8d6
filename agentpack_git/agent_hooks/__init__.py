"""The agents' hooks: reading an event, and answering it."""
