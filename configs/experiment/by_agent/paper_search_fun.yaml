# @package _global_
defaults:
  - paper_fun
  - _self_

agent:
  alpha: ${uniform:alpha,${seed},0,1}
