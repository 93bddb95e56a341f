# @package _global_
# The Worker's gradient trains the Manager, with no transition gradient and no intrinsic reward.
preset: non_feudal
agent:
  goal_rule: worker
  alpha: 0
  latent: paper
  control_weight: 0
  follow_weight: 0
  optimism: 0
  goal_epsilon: 0
