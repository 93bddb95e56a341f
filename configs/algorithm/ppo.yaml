defaults:
  - a2c
  - _self_

name: ppo
passes: 4
clip_range: 0.2
