defaults:
  - common
  - _self_

run: ???          # a training run's folder
checkpoint: last  # last, best, or the name or step of a file in the run's checkpoints/
out: null         # a .mp4 or .gif file; null is video.mp4 in the run's folder
fps: null         # steps shown per second; null is real time for Atari, and 10 otherwise
greedy: false     # take the likeliest action instead of sampling
max_steps: 27000  # the game is cut off after this many steps
seed: 0           # of the games and the actions
device: auto      # auto, cpu, cuda or cuda:N
precision: auto   # bfloat16 where the hardware has it, else float32; or name one
