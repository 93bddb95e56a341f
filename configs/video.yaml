defaults:
  - common
  - _self_

run: ???          # a training run's folder
checkpoint: last  # last, best, the name or step of a file in the run's checkpoints/, or a path
env: {}           # env settings to change, as env.sticky_actions=0.25; the spaces must stay the same
out: null         # a .mp4 or .gif file; null is video.mp4 in the run's folder
fps: null         # steps shown per second; null is real time for Atari, and 10 otherwise
greedy: false     # take the likeliest action instead of sampling
max_steps: null   # the episode is cut off after this many steps; null is the env's time limit, or 27,000 without one
seed: 0           # of the episode and the actions
device: auto      # auto, cpu, cuda or cuda:N
precision: auto   # bfloat16 where the hardware has it, else float32; or name one
