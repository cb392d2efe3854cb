"""The agents that ship, by name."""
