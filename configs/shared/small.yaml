# @package _global_
# For envs that are far smaller than Atari.
steps: 1e6
lr: 2e-3
agent:
  width: 64
env:
  num_envs: 32
  groups: 1
  clip_rewards: false
