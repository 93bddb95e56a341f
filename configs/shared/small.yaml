# @package _global_
# For envs that are far smaller than Atari.
steps: 1e6
lr_final_fraction: 1.0
agent:
  width: 64
  gae_lambda: 0.95
env:
  num_envs: 32
  groups: 1
  clip_rewards: false
