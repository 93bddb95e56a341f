# @package _global_
defaults:
  - /shared/small
  - _self_

env:
  name: gym
  id: ???              # a Gymnasium id, or module:Id to import the module that registers it
  kwargs: {}           # for gymnasium.make, as +env.kwargs.name=value
  subprocesses: false  # one process per env: worth it for a slow env
lr: 1e-3               # at 2e-3, a balanced CartPole can be lost again
