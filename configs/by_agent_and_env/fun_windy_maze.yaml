# @package _global_
# As the other built-in tasks have it.
agent:
  follow_weight: 0.03
