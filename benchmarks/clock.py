"""Gives a run of fun the clock and the time limit that the suite's peer has."""

import time

from fun.training import Callback, Update

CLOCKED = "clocked.csv"


class Clock(Callback):
    def __init__(self, seconds: float) -> None:
        self.seconds, self.header = seconds, "step,seconds,return\n"

    def after_update(self, update: Update) -> None:
        now = time.process_time()
        with (update.folder / CLOCKED).open("a") as file:
            file.write(self.header + "".join(f"{row.step},{now:.2f},{row.score}\n" for row in update.episodes))
        self.header = ""
        if now >= self.seconds:
            update.stop()
