# @package _global_
agent:
  manager_discount: 0.97
