defaults:
  - lstm
  - _self_

name: dlstm
dilation: 10  # the number of cores, and of outputs that are pooled
