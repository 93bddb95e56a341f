# @package _global_
defaults:
  - gym
  - _self_

env:
  id: fun/WindyMaze-v0
# As the other built-in tasks have them.
lr_final_fraction: 1.0
mean_value: null
full_step_advantage: null
agent:
  entropy_weight: 0.02
  smallest_deviation: 1e-4
