defaults:
  - common
  - _self_

run: ???              # the folder of a run with agent=fun
checkpoint: last      # last, best, the name or step of a file in the run's checkpoints/, or a path
env: {}               # env settings to change, as env.sticky_actions=0.25; the spaces must stay the same
out: null             # a .html file; null is inspect.html in the run's folder
reliance_episodes: 8  # whole episodes for each of the three scores behind goal reliance; they also supply the goals
held_goals: 4         # recorded goals, each of which is held for a map
episodes: 4           # for each map
map_steps: 300        # an episode for a map is cut off after this many steps
subgoals: 6           # frames to show, of those that most earlier goals point to
lookahead: 100        # how many steps ahead a goal may point
greedy: false         # take the likeliest action instead of sampling
max_steps: null       # any episode is cut off after this many steps; null is the env's time limit, or 27,000 without one
seed: 0               # of the episodes and the actions
device: auto          # auto, cpu, cuda or cuda:N
precision: auto       # bfloat16 where the hardware has it, else float32; or name one
