"""What the other processes of test_processes.py run."""

import torch


def exchange(ranks):
    tensors = [torch.tensor(1.0), torch.ones(3).double(), torch.ones(50, 7)]
    for tensor in tensors:
        tensor += ranks.rank
    ranks.average(tensors[:1])
    ranks.average(tensors[1:])  # needs more memory than the first
    return ranks.gather((ranks.rank, ranks.from_leader(lambda: f"from {ranks.rank}"), tensors))


def fail(error, ranks):
    raise error


def wait_to_give_up(ranks):
    while not ranks.any_gave_up(False):
        pass
    ranks.gather("gave up")
