"""How a run's envs are shared between its processes."""

from fun.errors import UserError
from fun.system.hardware import choose_device
from fun.system.ranks import Ranks
from fun.training.config import TrainConfig


def _unit(config: TrainConfig) -> int:
    """The fewest envs that give each minibatch some that the agent can learn from."""
    return config.agent.envs_together * config.algorithm.minibatches


def groups_are_processes(config: TrainConfig, ranks: Ranks) -> bool:
    """Otherwise they take turns. It is not a matter of how many cores there are, so that those change no result."""
    return not ranks.launched and choose_device(config.device).type == "cpu"


def count_processes(config: TrainConfig) -> int:
    return max(1, min(config.env.groups, config.env.num_envs // _unit(config)))


def share_of(config: TrainConfig, ranks: Ranks) -> range:
    """This rank's envs: whole units, as evenly as possible."""
    rank, count = ranks.rank, ranks.count
    envs, unit, minibatches = config.env.num_envs, _unit(config), config.algorithm.minibatches
    if minibatches > 1 and (envs % unit or envs < unit * count):
        raise UserError(
            f"env.num_envs={envs} cannot be cut into algorithm.minibatches={minibatches} "
            f"in {'one process' if count == 1 else f'each of {count} processes'}. "
            f"Make it a multiple of {unit}, and at least {unit * count}."
        )
    if envs < count:
        raise UserError(f"env.num_envs={envs} is too few for {count} processes.")
    if envs < unit * count or (ranks.launched and minibatches == 1 and envs % count == 0):
        unit = 1
    bounds = [unit * -(-index * (envs // unit) // count) for index in range(count)] + [envs]
    return range(bounds[rank], bounds[rank + 1])
