defaults:
  - /shared/small
  - _self_

name: gym
id: ???              # a Gymnasium id, or module:Id to import the module that registers it
kwargs: {}           # for gymnasium.make, as +env.kwargs.name=value
subprocesses: false  # one process per env: worth it for a slow env
