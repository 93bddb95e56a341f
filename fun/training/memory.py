"""Refuses a run that cannot fit, before anything large is built."""

import math
from pathlib import Path

import psutil
import torch

from fun.envs.spaces import Spaces, is_image
from fun.errors import UserError
from fun.training.config import TrainConfig

BYTES_PER_PROCESS = 300_000_000  # with torch imported
CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def host_memory() -> int:
    limits = [path.read_text().strip() for path in CONTAINER_LIMITS if path.exists()]
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdigit())])


def bytes_per_step(config: TrainConfig, spaces: Spaces, dtype: torch.dtype) -> int:
    """What one step of one env costs at the peak of an update. The factors are measured."""
    convolved = 0
    for part in spaces.arrays:
        convolved += math.prod(part.shape) * (part.dtype.itemsize + dtype.itemsize)
        if is_image(part):
            # The first layer's output has about one value per pixel; it has a gradient, and the second layer follows.
            convolved += 4 * part.shape[0] * part.shape[1] * dtype.itemsize
    return convolved + 4 * config.agent.floats_per_step()


def check_fits(
    config: TrainConfig, spaces: Spaces, dtype: torch.dtype, device: torch.device, envs: int, sharers: int
) -> None:
    """`envs` is this rank's count, and `sharers` the number of ranks on this host."""
    update = (config.rollout + 1) * envs * bytes_per_step(config, spaces, dtype)
    games = envs * config.env.bytes_per_env()
    needs = [("memory", sharers * (BYTES_PER_PROCESS + games + update * (device.type == "cpu")), host_memory())]
    if device.type == "cuda":
        needs.append(("GPU memory", update, torch.cuda.get_device_properties(device).total_memory))
    for kind, needed, present in needs:
        if needed > present:
            raise UserError(
                f"env.num_envs={config.env.num_envs} with rollout={config.rollout} needs about {needed / 1e9:,.1f} GB "
                f"of {kind}, and there are {present / 1e9:,.1f} GB. Lower one of them."
            )


def check_groups_fit(groups: int) -> None:
    """Before each is given a process."""
    if (needed := groups * BYTES_PER_PROCESS) > (present := host_memory()):
        raise UserError(
            f"env.groups={groups} needs as many processes, with about {needed / 1e9:,.1f} GB of memory, "
            f"and there are {present / 1e9:,.1f} GB. Lower it."
        )
