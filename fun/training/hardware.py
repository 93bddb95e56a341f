"""Choosing the device, precision and threads, and moving data to the device."""

import numpy as np
import torch
from torch import Tensor

from fun.errors import UserError

# The network's operations are small: more threads than this only wait for each other.
MOST_TORCH_THREADS = 8


def choose_device(name: str, local_rank: int = 0) -> torch.device:
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        why = "sees no GPU" if torch.version.cuda else "is built without CUDA"
        raise UserError(f"device={name}, but torch {torch.__version__} {why}. Use device=cpu.")
    index = int(name.partition(":")[2] or 0) + local_rank
    if index >= (count := torch.cuda.device_count()):
        raise UserError(f"This process needs GPU {index}, but there are only {count}, numbered from 0.")
    torch.cuda.set_device(index)
    torch.backends.cudnn.deterministic = True
    return torch.device("cuda", index)


def choose_dtype(precision: str, device: torch.device, is_image: bool) -> torch.dtype:
    """bfloat16 pays only for the CNN's sizes, and only with instructions for it: emulated, it is far slower."""
    if precision != "auto":
        return getattr(torch, precision)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native and is_image else torch.float32


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    """On CUDA, through a pinned buffer that torch reuses once the copy is done. On a CPU, no copy."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)
