"""Says why torch cannot use an NVIDIA GPU, and which build of torch could.

torch reports "no GPU" whatever the cause, so this asks the driver.
"""

import ctypes
import os
from pathlib import Path
from typing import NamedTuple

import torch

from fun.errors import UserError

DEVICE_FILES = Path("/dev")
STUB_LIBRARY, NO_DEVICE = 34, 100  # CUresult, from cuda.h
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76  # CUdevice_attribute

Version = tuple[int, int]


class Gpu(NamedTuple):
    name: str
    capability: Version
    cuda: Version  # the newest that its driver runs


class Build(NamedTuple):
    """One of PyTorch's builds. Its tag names its index."""

    tag: str
    cuda: Version  # that the driver must run
    oldest: Version  # compute capability
    newest: Version
    release: str  # the newest that we know to have this build


BUILDS = (
    Build("cu132", (13, 0), (7, 5), (12, 9), "2.16.0"),
    Build("cu126", (12, 0), (5, 0), (9, 0), "2.14.0"),
    Build("cu128", (12, 8), (10, 0), (12, 9), "2.11.0"),
)


def visible_gpu(index: int = 0) -> Gpu | None:
    """None if this process has no NVIDIA GPU. Raises a UserError if the driver is broken."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        if not any(DEVICE_FILES.glob("nvidia[0-9]*")):
            return None
        raise UserError(
            "This host has an NVIDIA GPU, but the driver's libcuda.so.1 cannot be loaded. Add its folder to "
            "LD_LIBRARY_PATH (under Apptainer, pass --nv), or use device=cpu."
        ) from None
    if (status := driver.cuInit(0)) in (STUB_LIBRARY, NO_DEVICE):
        return None
    if status:
        reason = ctypes.c_char_p()
        driver.cuGetErrorString(status, ctypes.pointer(reason))
        raise UserError(
            f"The NVIDIA driver does not start: {(reason.value or b'unknown error').decode()} (CUDA error {status}). "
            "Check it with nvidia-smi, or use device=cpu."
        )
    device, major, minor, cuda = (ctypes.c_int() for _ in range(4))
    name = ctypes.create_string_buffer(256)
    driver.cuDeviceGet(ctypes.pointer(device), index)
    driver.cuDeviceGetName(name, len(name), device)
    driver.cuDeviceGetAttribute(ctypes.pointer(major), CAPABILITY_MAJOR, device)
    driver.cuDeviceGetAttribute(ctypes.pointer(minor), CAPABILITY_MINOR, device)
    driver.cuDriverGetVersion(ctypes.pointer(cuda))
    return Gpu(name.value.decode(), (major.value, minor.value), (cuda.value // 1000, cuda.value % 1000 // 10))


def has_kernels_for(capability: Version) -> bool:
    """Machine code (sm_86) runs on later GPUs of its own generation, and PTX (compute_86) on all later ones."""
    architectures = torch.cuda.get_arch_list()
    for architecture in architectures:
        kind, number = architecture.split("_")[:2]
        built = divmod(int(number.rstrip("af")), 10)
        if built <= capability and (kind == "compute" or built[0] == capability[0]):
            return True
    return not architectures  # torch 2.11 lists none while CUDA is unavailable


def unusable(gpu: Gpu, warning: str = "") -> UserError:
    """`warning` is what torch said when it looked for GPUs."""
    advice = _advice(gpu)
    if not torch.version.cuda:
        cause = "it is built without CUDA"
    elif gpu.cuda[0] < int(torch.version.cuda.partition(".")[0]):
        cause = f"it needs a driver for CUDA {torch.version.cuda}, and this one is for CUDA {_dotted(gpu.cuda)}"
    elif not has_kernels_for(gpu.capability):
        cause = f"it has no kernels for compute capability {_dotted(gpu.capability)}"
    else:
        cause, advice = " ".join(warning.split()).rstrip(".") or "CUDA does not start", "Check it with nvidia-smi"
    return UserError(f"torch {torch.__version__} cannot use the {gpu.name}: {cause}. {advice}, or use device=cpu.")


def _advice(gpu: Gpu) -> str:
    builds = [build for build in BUILDS if build.oldest <= gpu.capability <= build.newest]
    for build in builds:
        if build.cuda <= gpu.cuda:
            # Without the tag in the version, pip would keep the build that is there.
            return (
                f"Run `pip install torch=={build.release}+{build.tag} --index-url "
                f"https://download.pytorch.org/whl/{build.tag}` (for Docker, build with TORCH={build.tag})"
            )
    if builds:
        return f"Update the driver to one for CUDA {_dotted(min(build.cuda for build in builds))} or later"
    return "Look for a build that supports it at https://pytorch.org/get-started"


def _dotted(version: Version) -> str:
    return f"{version[0]}.{version[1]}"
