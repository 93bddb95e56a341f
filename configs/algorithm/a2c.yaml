name: a2c
passes: 1         # over each rollout
minibatches: 1    # gradient steps in a pass, each on its share of the envs
clip_range: null  # how far a pass may profit from moving an action's probability, relatively; null for no limit
