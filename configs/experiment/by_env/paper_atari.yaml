# @package _global_
steps: 2.5e8
env:
  colour: true
  frame_stack: 1
  num_envs: 32
