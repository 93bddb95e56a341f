"""Work that the leader does between updates, such as an evaluation, while the other ranks wait."""

from collections.abc import Callable
from typing import Any

from fun.agents.base import Agent
from fun.errors import RunError
from fun.system.ranks import Ranks
from fun.system.signals import SIGNALS
from fun.training.config import TrainConfig
from fun.training.journal import Journal

# Work calls this often. It raises if any rank was told to stop, and it keeps the waiting ranks from timing out.
Pulse = Callable[[], None]
# Is given the names of the settings whose period has come round.
Monitor = Callable[[Agent, Journal, list[str], Pulse], None]

PERIODS = ("eval_every", "clip_every")


class _Stopped(Exception):
    pass


def periods_due(config: TrainConfig, steps: int) -> list[str]:
    """After the update that ended at `steps`."""
    return [name for name in PERIODS if (every := getattr(config, name)) and steps % every < config.batch_steps]


def interlude(ranks: Ranks, work: Callable[[Pulse], Any]) -> None:
    """Every rank calls this, and the leader does the work."""

    def goes_on(busy: bool) -> bool:
        return all(ranks.gather(busy and not SIGNALS.stop_signal))

    def pulse() -> None:
        if not goes_on(busy=True):
            raise _Stopped

    if not ranks.leads:
        while goes_on(busy=True):
            pass
        return
    try:
        pulse()
        work(pulse)
    except _Stopped:
        return
    except RunError:
        if not SIGNALS.stop_signal:  # else the signal reached the envs' processes too
            raise
    goes_on(busy=False)
