# @package _global_
# One draw per seed from the paper's ranges: fun train -m experiment=paper_search seed='range(100)'
defaults:
  - paper
  - _self_

preset: paper_search
lr: ${fun.log_uniform:lr,${seed},3.1623e-5,3.1623e-4}
agent:
  entropy_weight: ${fun.log_uniform:entropy,${seed},1e-4,1e-3}
