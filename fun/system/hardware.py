"""Choosing the device, precision and threads, and moving data to the device."""

import ctypes
import platform
import warnings

import numpy as np
import torch
from torch import Tensor

from fun.errors import UserError
from fun.system.gpus import has_kernels_for, unusable, visible_gpu

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def choose_device(name: str, local_rank: int = 0) -> torch.device:
    """`auto` means the CPU only where there is no GPU. One that torch cannot use is an error."""
    if name == "cpu":
        return torch.device("cpu")
    # torch warns at length of what the errors below say in a line.
    with warnings.catch_warnings(record=True, action="always") as heard:
        if not torch.cuda.is_available():
            if gpu := visible_gpu():
                raise unusable(gpu, str(heard[0].message) if heard else "")
            if name == "auto":
                return torch.device("cpu")
            why = "sees no GPU" if torch.version.cuda else "is built without CUDA"
            raise UserError(f"device={name}, but torch {torch.__version__} {why}. Use device=cpu.")
        index = int(name.partition(":")[2] or 0) + local_rank
        if index >= (count := torch.cuda.device_count()):
            raise UserError(f"This process needs GPU {index}, but there are only {count}, numbered from 0.")
        lacks_kernels = torch.version.cuda and not has_kernels_for(torch.cuda.get_device_capability(index))
        if lacks_kernels and (gpu := visible_gpu(index)):
            raise unusable(gpu)
    torch.cuda.set_device(index)
    torch.backends.cudnn.deterministic = True
    use_prebuilt_kernels()
    return torch.device("cuda", index)


def use_prebuilt_kernels() -> None:
    """From 2.13 on, torch would compile kernels for some plain operations, and fail where there is no C compiler."""
    if switch := getattr(torch.backends, "python_native", None):
        switch.disable_dispatch_keys("CUDA")


def choose_dtype(precision: str, device: torch.device, is_image: bool) -> torch.dtype:
    """Also keeps CUDA from rounding float32 to TF32, as cuDNN does by default."""
    if precision == "auto":
        # bfloat16 pays only for the CNN's sizes, and only with instructions for it: emulated, it is far slower.
        precision = "bfloat16" if is_image and _has_bfloat16(device) else "float32"
    if precision == "float32" and device.type == "cuda":
        # torch has an old and a new set of switches, and raises an error where they disagree.
        torch.set_float32_matmul_precision("highest")
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.fp32_precision = "ieee"
    return getattr(torch, precision)


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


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
