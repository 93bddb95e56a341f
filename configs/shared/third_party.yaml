# @package _global_
# For other people's envs, of which nothing is known. docs/defaults.md has the reasons.
defaults:
  - /shared/small
  - _self_

mean_value: 2.0
full_step_advantage: 0.2
agent:
  entropy_weight: 0.01
  smallest_deviation: 1e-12
