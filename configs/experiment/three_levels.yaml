# @package _global_
# A second Manager sets goals for the first.
preset: three_levels
agent:
  horizons: [5, 20]
