# @package _global_
defaults:
  - gym
  - _self_

env:
  id: fun/WindyMaze-v0
