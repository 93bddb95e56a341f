"""A callback that ends a run once it has held a score for a while.

fun train env=compass 'callbacks=[{_target_:examples.stop_at_score.StopAtScore,score:0.9}]'
"""

from typing import Any

from fun.training import Callback, Update


class StopAtScore(Callback):
    def __init__(self, score: float, updates: int = 10) -> None:
        self.score, self.updates, self.held = score, updates, 0

    def after_update(self, update: Update) -> None:
        self.held = self.held + 1 if update.score is not None and update.score >= self.score else 0
        if update.every(update.config.log_every):
            update.log({"stop/held": self.held})
        if self.held >= self.updates:
            update.stop()

    def state_dict(self) -> dict[str, Any]:
        return {"held": self.held}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.held = saved["held"]
