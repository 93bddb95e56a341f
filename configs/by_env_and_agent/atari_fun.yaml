# @package _global_
agent:
  follow_weight: 0.06  # at 0.03 the Worker relies little on its goals; on small tasks, this much locks in early habits
