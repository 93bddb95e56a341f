defaults:
  - /shared/agent
  - _self_

name: lstm
_target_: fun.agents.FlatAgent
hidden: null  # the LSTM's size; null gives about as many parameters as FuN has
dilation: 1   # 1 is a plain LSTM
