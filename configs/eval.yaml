defaults:
  - common
  - _self_

run: ???          # a training run's folder
checkpoint: last  # last, best, or the name or step of a file in the run's checkpoints/
episodes: 30      # games in all
goals: own        # own, swapped, random or zero; swapped also reports goal reliance and obedience
greedy: false     # take the likeliest action instead of sampling
max_steps: 27000  # a game is cut off after this many steps
num_envs: 32      # games played at once, at most
seed: 0           # of the games and the actions
device: auto      # auto, cpu, cuda or cuda:N
precision: auto   # bfloat16 where the hardware has it, else float32; or name one
