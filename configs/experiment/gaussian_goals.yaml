# @package _global_
# The Manager emits the mean of a Gaussian, and learns by an ordinary policy gradient.
preset: gaussian_goals
agent:
  goal_rule: gaussian
