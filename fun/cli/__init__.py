"""The `fun` command: Hydra jobs, sweeps and help."""
