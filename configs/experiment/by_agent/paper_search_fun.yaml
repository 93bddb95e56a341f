# @package _global_
agent:
  alpha: ${fun.uniform:alpha,${seed},0,1}
