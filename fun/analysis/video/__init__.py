"""Films of an agent."""
