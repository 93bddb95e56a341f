# @package _global_
rollout: 40
agent:
  hidden: 316
  previous_action: true
