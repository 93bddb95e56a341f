"""Atari, any Gymnasium env and the built-in tasks, behind one interface. Knows no agent."""

import fun.envs.registry  # noqa: F401 (importing registers the built-in tasks with Gymnasium)
