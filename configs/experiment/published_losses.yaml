# @package _global_
# Our trainer and sizes with the paper's losses alone.
preset: published_losses
agent:
  contrastive_reward: false
  swap_weight: 0
