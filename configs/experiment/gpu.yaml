# @package _global_
# For a GPU with about 16 cores: enough envs that the emulator alone sets the pace.
preset: gpu
env:
  num_envs: 128
