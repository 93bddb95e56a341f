# @package _global_
# The paper's baseline. The dlstm and option_critic agents include lstm, so they get this too.
rollout: 40
agent:
  hidden: 316
  previous_action: true
