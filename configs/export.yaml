defaults:
  - common
  - _self_

run: ???          # a training run's folder
checkpoint: last  # last, best, the name or step of a file in the run's checkpoints/, or a path
out: null         # a .pt2 (torch.export) or .onnx file; null is policy.pt2 in the run's folder
