"""What a FuN agent's goals mean, and whether they matter."""
