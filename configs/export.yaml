defaults:
  - common
  - _self_

run: ???          # a training run's folder
checkpoint: last  # last, best, or the name or step of a file in the run's checkpoints/
out: null         # a .pt2 (torch.export) or .onnx file; null is policy.pt2 in the run's folder
