# @package _global_
# A careful agent never dies, and would seldom see the start again. Evaluate with env.max_frames=108000.
env:
  max_frames: 6000
