defaults:
  - /shared/small
  - _self_

name: custom
_target_: ???  # the import path of your own subclass of fun.envs.EnvSource
