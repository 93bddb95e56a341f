"""Processes, devices, signals and the console. Knows nothing of RL."""
