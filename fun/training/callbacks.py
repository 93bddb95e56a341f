"""Code that runs between updates."""


class Callback:
    pass
