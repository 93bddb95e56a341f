"""Run under torchrun: trains a little, and stores what this rank holds around its last update."""

import copy
import sys

import torch

from fun.system.ranks import Ranks
from tests.support import trainer_of

with Ranks().connected():
    trainer = trainer_of(*sys.argv[2:])
    for step in range(10):
        experience = trainer.collector.collect(step)
        before = copy.deepcopy(trainer.learner.state_dict())
        trainer.learner.update(experience.rollout, experience.past_return, 0)
    held = {"before": before, "batch": experience[:2], "gradient": trainer.learner.gradient}
    torch.save(held | {"after": trainer.learner.state_dict()}, f"{sys.argv[1]}/{trainer.ranks.rank}.pt")
