# @package _global_
# Stronger steering costs much score on Breakout.
agent:
  control_weight: 0.01
  follow_weight: 0.02
  spare_own_policy: true
