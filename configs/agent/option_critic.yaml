defaults:
  - lstm
  - _self_

name: option_critic
_target_: fun.agents.OptionCriticAgent
options: 8                # how many there are, each with a policy of its own
option_epsilon: 0.1       # the chance that a new option is drawn at random
termination_margin: 0.01  # how much better a new choice must be for an option to learn to end
