"""Where a run's scalars, images and settings go."""


class Logger:
    pass
