# @package _global_
defaults:
  - /shared/third_party
  - _self_

env:
  name: gym
  id: null             # a Gymnasium id, or module:Id to import the module that registers it
  function: null       # in place of an id: a function that makes the env, from fun.train(env=make)
  kwargs: {}           # for gymnasium.make or the function, as +env.kwargs.name=value
  wrappers: []         # import paths of gymnasium.Wrapper classes, innermost first
  subprocesses: auto   # share a slow env out among the cores; true is one process per env, and false is none
  action_masks: true   # obey an action_mask in the info or the observation
  flatten: false       # make one vector of every Dict, Tuple and small grid, even with an image in it
  quantise: false      # round a bounded image of floats to 8 bits, which takes a quarter of the memory
  channels: auto       # an image's axis of channels: first, last, shorter (of those two), or auto to tell by the shape
