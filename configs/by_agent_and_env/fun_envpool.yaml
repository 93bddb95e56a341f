# @package _global_
# Once a task is solved, the pull towards the goals can lead the Worker away from it.
lr_final_fraction: 0.3
agent:
  follow_weight: 0.005
