"""Self-imitation: what is kept of past play, and how it is drawn again."""
