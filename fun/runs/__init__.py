"""The run folder: config, checkpoints and metrics. Knows no agent."""
