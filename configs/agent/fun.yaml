defaults:
  - /shared/agent
  - _self_

name: fun
horizon: 10
dilation: 10
embedding: 16
alpha: 0.05
manager_discount: 0.99
goal_epsilon: 0.01
