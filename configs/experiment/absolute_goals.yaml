# @package _global_
# A goal is a place in the latent space, not a direction.
preset: absolute_goals
agent:
  absolute_goals: true
