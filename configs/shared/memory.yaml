# @package _global_
# For the memory tasks, and the same for every agent.
defaults:
  - /shared/small
  - _self_

rollout: 60
agent:
  forget_bias: 2
  discount: 0.97
env:
  num_envs: 16
