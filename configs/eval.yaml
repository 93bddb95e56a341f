defaults:
  - common
  - _self_

run: ???          # a training run's folder
checkpoint: last  # last, best, the name or step of a file in the run's checkpoints/, or a path
env: {}           # env settings to change, as env.sticky_actions=0.25; the spaces must stay the same
episodes: 30      # to play in all
goals: own        # own, swapped, random or zero; swapped also reports goal reliance and obedience
greedy: false     # take the likeliest action instead of sampling
max_steps: null   # an episode is cut off after this many steps; null is the env's time limit, or 27,000 without one
num_envs: 32      # episodes played at once, at most
seed: 0           # of the episodes and the actions
device: auto      # auto, cpu, cuda or cuda:N
precision: auto   # bfloat16 where the hardware has it, else float32; or name one
