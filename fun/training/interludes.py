"""The settings that give a period."""

PERIODS = ("eval_every", "clip_every")
