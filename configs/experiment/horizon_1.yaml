# @package _global_
# c = 1: no temporal abstraction.
preset: horizon_1
agent:
  horizons: [1]
  dilations: [10]
