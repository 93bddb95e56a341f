# @package _global_
# For sparse rewards and long delays. docs/exploration.md has the reasons.
preset: explore
lr: 1.5e-3
lr_final_fraction: 0.3
mean_value: null
full_step_advantage: null
hold_chance: 0.001
imitation:
  weight: 0.5
agent:
  entropy_weight: 0.01
  novelty_weight: 0.02
