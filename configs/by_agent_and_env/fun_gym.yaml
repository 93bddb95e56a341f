# @package _global_
# Once a task is solved, a stronger pull towards the goals leads the Worker away from it.
agent:
  follow_weight: 0.005
