# @package _global_
# For grid worlds that pay only at the goal, as in MiniGrid.
defaults:
  - override /algorithm: ppo
  - _self_

preset: grids
lr: 3e-3
lr_final_fraction: 0.3
mean_value: null
full_step_advantage: null
algorithm:
  passes: 2
agent:
  discount: 0.97
  gae_lambda: 0.9
  novelty_weight: 0.1
