defaults:
  - /shared/small
  - _self_

name: compass
radius: 10       # steps from the centre to each wall
time_limit: 100  # steps in an episode
