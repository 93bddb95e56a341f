# @package _global_
# A plain LSTM in the Manager.
preset: no_dilation
agent:
  dilations: [1]
