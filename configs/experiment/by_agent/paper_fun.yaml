# @package _global_
rollout: 400
agent:
  discount: 0.95
  manager_discount: 0.99
  alpha: 0.5
  contrastive_reward: false
  latent: paper
  control_weight: 0
  follow_weight: 0
  optimism: 0
  normalise_goal_sum: false
