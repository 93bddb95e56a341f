# @package _global_
# Our trainer and sizes with the paper's losses and Manager.
preset: published_losses
agent:
  contrastive_reward: false
  latent: paper
  control_weight: 0
  follow_weight: 0
  optimism: 0
  pool_inputs: false
  alpha: 0.05
