defaults:
  - /shared/memory
  - _self_

name: t_maze
length: 10        # of the corridor
min_length: null  # if set, each trial's length is drawn from this to length
trials: 4         # per episode
