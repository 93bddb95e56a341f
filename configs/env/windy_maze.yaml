defaults:
  - gym
  - _self_

id: fun/WindyMaze-v0
