# @package _global_
# Where the task pays so little, steering of the usual strength takes over.
agent:
  goal_bias: true
  alpha: 0.001
  follow_weight: 0.005
  optimism: 0.01
