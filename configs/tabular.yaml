defaults: [common, _self_]

run_dir: null              # a new or empty folder; null makes one under runs/
seed: 0                    # of the samples, the random problem and the frozen policy
study: convergence         # convergence: learners against exact answers; dayan_hinton: their feudal maze

problem: maze              # maze, random, or FrozenLake, FrozenLake8x8, CliffWalking, CliffWalkingSlippery, Taxi
map: null                  # a text file of # . G S, at most 100x100; null is the built-in one
random:                    # for problem=random
  states: 30               # at most 500
  actions: 3               # at most 16, as are the next two
  outcomes: 4              # next states of each state and action
  goals: 3                 # goal g pays for arriving in a state that is g modulo goals

levels: 2                  # 2 to 5
gamma: 0.9                 # the lowest level's discount, and the chance that its episode goes on
high_gamma: null           # the discount of the levels above; null is γ^(1/γ) of the level below
reward_sum: plain          # what an episode pays the level above: the plain or the discounted sum

low: q_learning            # q_learning, sarsa, actor_critic; frozen and swinging do not learn
high: q_learning           # q_learning, or td0 to evaluate uniformly drawn goals
steps: null                # of the world; null fits the problem's size, and 0 only solves it exactly
step_size: 1.0             # an entry's n-th step size is about step_size · n^−step_decay
step_decay: 0.75           # Robbins-Monro needs more than 0.5; 0 is a constant step size
exploration: boltzmann     # boltzmann or epsilon_greedy
temperature: 0.03          # times the level's largest |Q|, times n^−temperature_decay
temperature_decay: 0.1     # n counts the visits of a state's least tried action
epsilon_decay: 0.75        # ε = n^−epsilon_decay
restart: 0.5               # the chance that the top level restarts anywhere after a decision
tolerance: 0.02            # of the verdicts, relative to the largest exact value

dayan_hinton:              # for study=dayan_hinton
  runs: 200                # independent learners to average over
  episodes: 512            # of each learner
  patience: 2              # decisions that a manager gets to carry out a command
  step_size: 1.0           # constant
  temperature: 0.03        # of the softmax over Q, in steps
