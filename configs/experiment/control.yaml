# @package _global_
# For control from vectors with dense rewards, as in Pendulum or LunarLander.
defaults:
  - override /algorithm: ppo
  - _self_

preset: control
steps: 3e5
lr: 3e-3
lr_final_fraction: 0.05
mean_value: 1.0
full_step_advantage: 0.1
algorithm:
  passes: 3
agent:
  gae_lambda: 0.9
  entropy_weight: 0.005
