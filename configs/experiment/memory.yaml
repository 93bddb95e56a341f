# @package _global_
# For tests of memory that pay each answer at once, as in POPGym.
defaults:
  - override /algorithm: ppo
  - _self_

preset: memory
lr: 6e-3
lr_final_fraction: 0.3
algorithm:
  passes: 2
agent:
  gae_lambda: 0.3
