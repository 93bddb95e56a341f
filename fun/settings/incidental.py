"""The settings of `fun train` that say where, how long and on what a run goes, but not what it computes."""

# These stay as stored, unless they are given again.
ADJUSTABLE = (
    "steps",
    "env.groups",
    "loggers",
    "callbacks",
    "log_every",
    "checkpoint_seconds",
    "keep_checkpoints",
    "eval_every",
    "eval_episodes",
    "clip_every",
)
# These suit one machine, so they hold only for the command that gives them.
PER_COMMAND = ("run_dir", "device", "precision", "cuda_graphs", "threads")
INCIDENTAL = frozenset((*ADJUSTABLE, *PER_COMMAND))
