"""Refuses a run that cannot fit, before anything large is built. tests/training/test_memory.py measures the factors."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import torch
from gymnasium.spaces import MultiDiscrete
from torch.overrides import TorchFunctionMode

from fun.agents import make_agent
from fun.envs.spaces import Spaces, is_image
from fun.errors import UserError
from fun.nets.perception.grids import CELL_FEATURES
from fun.system.console import say
from fun.training.collector import CALIBRATION_SAMPLES
from fun.training.config import TrainConfig
from fun.training.imitation.memory import kept_stretches, replayed_stretches, waiting_rollouts

BYTES_PER_PROCESS = 350_000_000  # with torch imported
CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
SLOW_START = 1e11  # rows × columns × the lesser of them, summed over the matrices: what orthogonal weights cost


class Need(NamedTuple):
    """In bytes, by what they grow with."""

    weights: int
    rollouts: int
    processes: int = 0
    imitation: int = 0


def host_memory() -> int:
    limits = [path.read_text().strip() for path in CONTAINER_LIMITS if path.exists()]
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdigit())])


class _Hollow(TorchFunctionMode):
    """Puts layers' weights on the meta device. With all else there too, torch would take a second to import more."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return func(*args, **(kwargs or {}) | ({"device": "meta"} if func is torch.empty else {}))


def weight_shapes(config: TrainConfig, spaces: Spaces) -> list[torch.Size]:
    """Without a user's perception, which must run on real numbers to be built."""
    try:
        with torch.random.fork_rng(devices=[]), _Hollow():
            agent = make_agent(config.agent.model_copy(update={"perception": None}), spaces)
    except Exception:  # a user's agent may need its weights' values, and the real build reports any other error
        return []
    left_out = set(agent.perception.parameters()) if config.agent.perception else set()
    return [weight.shape for weight in agent.parameters() if weight not in left_out]


def bytes_per_step(config: TrainConfig, spaces: Spaces, dtype: torch.dtype) -> int:
    """What one step of one env costs at the peak of an update."""
    batches = config.algorithm.minibatches
    total = 0
    for part in spaces.arrays:
        size = math.prod(part.shape)
        # As it is stored, as it is dealt out to minibatches, and as the network reads it.
        total += size * (part.dtype.itemsize * (1 + (batches > 1)) + dtype.itemsize)
        if isinstance(part, MultiDiscrete):
            total += size * (8 + 2 * CELL_FEATURES * dtype.itemsize)
        elif is_image(part):
            # A strided layer's output and its gradient are held, and a residual block keeps two more of that size.
            (first, second), pixels = config.agent.channels, part.shape[0] * part.shape[1]
            maps = pixels * (4 * first + second) // 72  # the strides leave 1/16 and 1/64, less the borders
            total += maps * (2 + 2 * config.agent.residual_blocks) * dtype.itemsize
        else:
            total += 4 * size  # normalising it
    # With minibatches, the pass over the whole rollout keeps nothing for a gradient.
    return total + 4 * config.agent.floats_per_step() // min(batches, 2)


def imitation_bytes(config: TrainConfig, spaces: Spaces, envs: int) -> int:
    """Of one process's memory of past play. A recurrent state is about half of what backpropagation keeps per step."""
    observation = sum(math.prod(part.shape) * part.dtype.itemsize for part in spaces.arrays)
    stretch = config.rollout * observation + 2 * config.agent.floats_per_step()
    return stretch * (kept_stretches(config, envs) + (waiting_rollouts(config) + 2) * envs)


def needs(
    config: TrainConfig,
    spaces: Spaces,
    shapes: list[torch.Size],
    dtype: torch.dtype,
    gpu: bool,
    envs: int,
    sharers: int,
) -> tuple[Need, Need]:
    """The peak on the host, for all its processes, and that on each GPU. It covers a resumed run."""
    count, largest = sum(shape.numel() for shape in shapes), max((shape.numel() for shape in shapes), default=0)
    checkpoint = 4 * count * (2 if config.optimizer == "rmsprop" else 3)  # the weights and the optimizer's state
    held = checkpoint + count * (dtype.itemsize + 4)  # with the agent's copy and the gradient
    # The gradient as autograd returns it. After that, Muon holds three matrices and their squares.
    workspace = max(count, 4 * largest * (config.optimizer == "muon")) * dtype.itemsize
    # A new run first takes the moments of some observations, in float64.
    calibration = CALIBRATION_SAMPLES * sum(math.prod(part.shape) * (8 + part.dtype.itemsize) for part in spaces.arrays)
    imitates = config.imitation.weight > 0
    kept = imitates * imitation_bytes(config, spaces, envs)
    steps = (config.rollout + 1) * max(envs, imitates * replayed_stretches(config, envs))
    update = max(steps * bytes_per_step(config, spaces, dtype), calibration * config.agent.normalise_observations)
    processes = sharers * (BYTES_PER_PROCESS + envs * config.env.bytes_per_env())
    # Every process keeps the checkpoint that it went on from, and the first reads each new one back from a buffer.
    stored = (sharers + 2) * checkpoint
    if gpu:
        return Need(stored + 4 * count, 0, processes), Need(held + workspace, update, 0, kept)
    exchanged = 4 * count * sharers * (sharers > 1)  # each process's gradient, in shared memory
    weights = stored + exchanged + sharers * (held + workspace)
    return Need(weights, sharers * update, processes, sharers * kept), Need(0, 0)


def check_fits(
    config: TrainConfig,
    spaces: Spaces,
    dtype: torch.dtype,
    device: torch.device,
    envs: int,
    sharers: int,
    leads: bool = True,
) -> None:
    """`envs` is this rank's count, and `sharers` the number of ranks on this host."""
    shapes, gpu = weight_shapes(config, spaces), device.type == "cuda"
    on_host, on_gpu = needs(config, spaces, shapes, dtype, gpu, envs, sharers)
    size = f"agent.width={config.agent.width} and {sum(shape.numel() for shape in shapes):,} weights"
    rooms = [("memory", on_host, host_memory())]
    if gpu:
        rooms.append(("GPU memory", on_gpu, torch.cuda.get_device_properties(device).total_memory))
    for kind, need, present in rooms:
        if sum(need) > present:
            if need.weights == max(need):
                cause, cure = f"An agent with {size}", "Make it smaller"
            elif need.imitation == max(need):
                cause = f"imitation.memory={config.imitation.memory} with lookahead={config.imitation.lookahead}"
                cure = "Lower one of them"
            else:
                cause, cure = f"env.num_envs={config.env.num_envs} with rollout={config.rollout}", "Lower one of them"
            amounts = f"about {sum(need) / 1e9:,.1f} GB of {kind}, and there are {present / 1e9:,.1f} GB"
            raise UserError(f"{cause} needs {amounts}. {cure}.")
    if leads and sum(shape.numel() * min(shape) for shape in shapes if len(shape) == 2) > SLOW_START:
        say(f"Building an agent with {size}. This can take minutes.")


def check_groups_fit(groups: int) -> None:
    """Before each is given a process."""
    if (needed := groups * BYTES_PER_PROCESS) > (present := host_memory()):
        raise UserError(
            f"env.groups={groups} needs as many processes, with about {needed / 1e9:,.1f} GB of memory, "
            f"and there are {present / 1e9:,.1f} GB. Lower it."
        )
