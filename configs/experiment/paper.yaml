# @package _global_
# The paper's settings, with the middle of each range that it searched.
preset: paper
optimizer: rmsprop
lr: 1e-4
lr_final_fraction: 0.5
normalise_rewards: false
full_step_advantage: null
mean_value: null
agent:
  pool_inputs: false
  width: 256
  normalise_observations: false
  layer_norm: false
  normalise_advantages: false
  gae_lambda: 1.0
  entropy_weight: 3.16e-4
