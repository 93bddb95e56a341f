"""The synchronous A2C trainer. Knows rollouts, optimizers and devices, and nothing about goals."""
