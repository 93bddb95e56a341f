"""Choosing the device, precision and threads, and moving data to the device."""

import ctypes
import platform

import numpy as np
import torch
from torch import Tensor

from fun.errors import UserError

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h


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
    use_prebuilt_kernels()
    return torch.device("cuda", index)


def use_prebuilt_kernels() -> None:
    """From 2.13 on, torch would compile kernels for some plain operations, and fail where there is no C compiler."""
    if switch := getattr(torch.backends, "python_native", None):
        switch.disable_dispatch_keys("CUDA")


def choose_dtype(precision: str, device: torch.device, is_image: bool) -> torch.dtype:
    """bfloat16 pays only for the CNN's sizes, and only with instructions for it: emulated, it is far slower."""
    if precision != "auto":
        return getattr(torch, precision)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native and is_image else torch.float32


def keep_freed_memory() -> None:
    """Every update allocates the same large tensors. By default glibc returns them to the system each time,
    and faulting them back in takes a sixth of the update."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_TRIM_THRESHOLD, 1 << 28)
        libc.mallopt(M_MMAP_THRESHOLD, 1 << 25)


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    """On CUDA, through a pinned buffer that torch reuses once the copy is done. On a CPU, no copy."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)
