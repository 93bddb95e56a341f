"""torch serves some plain operations on CUDA with kernels that it compiles on first use. fun turns that off."""

import torch
from torch._native import registry

from fun.system.hardware import use_prebuilt_kernels


def test_no_operation_is_left_to_a_compiler():
    """torch is long imported here, so its environment variable would come too late."""
    registry.register_op_override("triton", "aten", "bmm", "CUDA", lambda *_: True, torch.matmul)
    torch.backends.python_native.enable_dispatch_keys("CUDA")
    assert torch.ops.aten.bmm.default in registry.native_decomp_table(overrides_only=True)
    use_prebuilt_kernels()
    assert not registry.native_decomp_table(overrides_only=True)
