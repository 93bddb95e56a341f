# @package _global_
# The Worker earns the intrinsic reward alone.
preset: pure_feudal
agent:
  task_reward: false
  alpha: 1
