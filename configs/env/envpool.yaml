defaults:
  - /shared/third_party
  - _self_

name: envpool
id: ???     # one of EnvPool's ids, such as MiniGrid-DoorKey-8x8-v0; needs the envpool extra
kwargs: {}  # for envpool.make, as +env.kwargs.name=value
