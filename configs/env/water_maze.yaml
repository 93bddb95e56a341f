defaults:
  - /shared/memory
  - _self_

name: water_maze
size: 5    # of the square pool
trials: 5  # per episode
