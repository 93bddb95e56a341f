"""The training loop."""

from typing import Any, NamedTuple

from fun.acting.player import Episode
from fun.errors import RunError
from fun.system.console import say
from fun.system.signals import SIGNALS
from fun.training.callback_runner import CallbackRunner, Verdict
from fun.training.callbacks import Update
from fun.training.collector import Experience
from fun.training.recorder import Recorder
from fun.training.trainer import Trainer


class Vote(NamedTuple):
    """What the ranks tell each other before each update, so that all of them save and stop at one step."""

    episodes: list[tuple[int, Episode]] | None  # None if the rollout was not finished
    crash: RunError | None
    stop: bool
    save: bool


class TrainingLoop:
    """Every rank runs it. Only the leader has a recorder."""

    def __init__(self, trainer: Trainer, callbacks: CallbackRunner, recorder: Recorder | None) -> None:
        self.trainer, self.ranks, self.callbacks, self.recorder = trainer, trainer.ranks, callbacks, recorder

    def run(self) -> dict[str, Any]:
        """Trains until the last step, a signal or a callback's stop, and returns the summary."""
        while True:
            experience, votes = self._collect()
            if experience is None:
                summary = self._save(with_episodes=False)
                if self._ends_after_lost_rollout(votes):
                    return summary
                continue
            metrics = self.trainer.learn(experience)
            verdict = self._record(metrics, [episode for vote in votes for episode in vote.episodes or []])
            if verdict.error:
                self._save()
                raise verdict.error
            if verdict.stopped_by or self.trainer.steps >= self.trainer.config.steps:
                return self._finish(verdict.stopped_by)
            if any(vote.stop for vote in votes):
                return self._save()
            if any(vote.save for vote in votes):
                self._save()

    def _collect(self) -> tuple[Experience | None, list[Vote]]:
        """The experience is None unless every rank finished its rollout."""
        experience = crash = None
        try:
            experience = self.trainer.collect()
        except RunError as error:
            crash = error
        save = SIGNALS.take_save_request() or (self.recorder is not None and self.recorder.save_is_due())
        own = Vote(experience and experience.episodes, crash, bool(SIGNALS.stop_signal), save)
        votes = self.ranks.gather(own)
        votes[self.ranks.rank] = own  # its error still has its traceback
        return None if any(vote.episodes is None for vote in votes) else experience, votes

    def _ends_after_lost_rollout(self, votes: list[Vote]) -> bool:
        """A signal to a whole job also ends its envs' processes. Under submitit, the job must then go on."""
        crash = next((vote.crash for vote in votes if vote.crash), None)
        if crash and not any(self.ranks.gather(SIGNALS.explain_a_crash())):
            raise crash
        if any(self.ranks.gather(bool(SIGNALS.stop_signal))):
            return True
        if self.recorder:
            say(f"A signal ended the envs. Saved at step {self.trainer.steps:,}, and going on with new episodes.")
        self.trainer.restart_envs()
        return False

    def _record(self, metrics: dict[str, float], episodes: list[tuple[int, Episode]]) -> Verdict:
        """Logs an update, and shows it to the callbacks."""
        trainer, recorder = self.trainer, self.recorder
        if recorder is None:
            return self.callbacks.wait_for_leader()
        rows = recorder.add_update(metrics, episodes)

        def update(**controls: Any) -> Update:
            seen = (trainer.steps, metrics, rows, recorder.statistics.score, trainer.agent, trainer.config)
            return Update(*seen, recorder.folder.path, trainer.threads, _logger=recorder.logger, **controls)

        return self.callbacks.after_update(update)

    def _finish(self, stopped_by: str | None) -> dict[str, Any]:
        if self.recorder:
            self.recorder.stopped_by = stopped_by
            self.recorder.log_means()
        return self._save()

    def _save(self, with_episodes: bool = True) -> dict[str, Any]:
        state = self.trainer.state(with_episodes)

        def write() -> dict[str, Any]:
            assert self.recorder
            return self.recorder.save(state | {"callbacks": self.callbacks.state_dict()})

        return self.ranks.from_leader(write)
