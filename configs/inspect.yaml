defaults:
  - common
  - _self_

run: ???               # the folder of a run with agent=fun
checkpoint: last       # last, best, or the name or step of a file in the run's checkpoints/
out: null              # a .html file; null is inspect.html in the run's folder
held_goals: 4          # recorded goals, each of which is held for whole games
episodes: 8            # games for each of them, and for the free agent
subgoals: 6            # frames to show, of those that most earlier goals point to
lookahead: 100         # how many steps ahead a goal may point
reliance_episodes: 16  # games for each of the three scores behind goal reliance
greedy: false          # take the likeliest action instead of sampling
max_steps: 27000       # a game is cut off after this many steps
seed: 0                # of the games and the actions
device: auto           # auto, cpu, cuda or cuda:N
precision: auto        # bfloat16 where the hardware has it, else float32; or name one
