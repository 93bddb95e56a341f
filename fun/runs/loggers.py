"""Where a run's scalars, images and settings go."""

LOGGERS = {"tensorboard": "fun.runs.loggers.Logger"}


class Logger:
    pass
