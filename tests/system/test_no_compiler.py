"""From 2.13 on, torch serves some plain operations on CUDA with kernels that it compiles on first use.

These tests put torch's own conditions for that in front of the CPU's kernels.
"""

import importlib
import pkgutil
from functools import partial
from unittest.mock import patch

import pytest
import torch

from fun.objectives.windows import window_sum
from fun.system.hardware import use_prebuilt_kernels
from tests.agents.variants import VARIANTS
from tests.support import TINY, toy, trainer_of

native = pytest.importorskip("torch._native", reason="this torch compiles nothing by itself")
pytestmark = pytest.mark.filterwarnings("ignore:Warning only once for all operators")

# A call that needs compiling, for each operation whose conditions are known to work on a CPU. Every call of any other
# operation that torch overrides counts as one, so that nothing new slips through.
EXAMPLES = {
    "bmm": lambda: torch.ones(2, 3, 1) @ torch.ones(2, 1, 4),
    "scatter_add": lambda: torch.ones(4, 64).scatter_add(0, rows(), torch.ones(4, 64)),
    "scatter_add_": lambda: torch.ones(4, 64).scatter_add_(0, rows(), torch.ones(4, 64)),
}


class NeedsCompiler(Exception):
    pass


def rows():
    return torch.arange(4)[:, None].expand(4, 64)


@pytest.fixture(scope="module")
def overrides():
    """The (condition, kernel) pairs that torch registers for each operation where CUDA and every compiler are there."""
    found = {}

    def note(library, operation, key, cond, impl, **options):
        found.setdefault(operation, []).append((cond, impl))

    languages = native.dsl_registry.dsl_registry
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(native.registry, "register_op_override", lambda language, *a, **k: note(*a, **k))
        for name in languages.list_all_dsls():
            monkeypatch.setattr(languages.get_dsl_module(name), "register_op_override", note)
        for module in pkgutil.iter_modules(native.ops.__path__, "torch._native.ops."):
            importlib.reload(importlib.import_module(module.name))
    return found


def holds_on_cuda(condition, arguments, options):
    with patch.object(torch.Tensor, "is_cuda", True):
        try:
            return condition(*arguments, **options)
        except ImportError:  # it got as far as the compiler
            return True


@pytest.fixture
def no_compiler(overrides):
    def route(operation, prebuilt, keys, *arguments, **options):
        if not prebuilt or any(holds_on_cuda(cond, arguments, options) for cond, _ in overrides[operation]):
            raise NeedsCompiler(operation, [part.shape for part in arguments if isinstance(part, torch.Tensor)])
        return prebuilt.call_boxed(keys, *arguments, **options)

    with torch.library._scoped_library("aten", "IMPL") as library:
        for operation in overrides:
            prebuilt = operation in EXAMPLES and torch.library.get_kernel(f"aten::{operation}", "CPU")
            library.impl(operation, partial(route, operation, prebuilt), "CPU", with_keyset=True)
        yield


@pytest.mark.usefixtures("no_compiler")
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_calls_that_need_compiling_are_noticed(mode):
    others = [lambda: torch.ones(9).topk(2), lambda: torch.rms_norm(torch.ones(2, 8), [8])]
    for call in [*EXAMPLES.values(), *others]:
        with mode(), pytest.raises(NeedsCompiler):
            call()


@pytest.mark.usefixtures("no_compiler")
@pytest.mark.parametrize(
    "settings",
    [
        *([*TINY, "rollout=40", *variant] for variant in VARIANTS),
        [*TINY, "rollout=10", "algorithm=ppo"],
        [*TINY, "agent=dlstm", "algorithm=ppo", "rollout=1"],
        [*toy("Sampled", space="hwc"), "rollout=10", "precision=bfloat16"],
        [*toy("Sampled", space="dict"), "rollout=10", "optimizer=adam"],
    ],
    ids=lambda settings: settings[-1],
)
def test_acting_and_the_update_need_no_compiler(settings):
    trainer = trainer_of(*settings)
    metrics = trainer.learner.update(*trainer.collector.collect(0)[:2], 0)
    assert metrics["gradient_norm/total"] > 0


@pytest.mark.usefixtures("no_compiler")
@pytest.mark.parametrize("size", [1, 2, 10])
@pytest.mark.parametrize("steps", [1, 2, 65, 200])
def test_window_sums_of_any_length_are_right_and_need_no_compiler(steps, size):
    timeline, age = torch.randn(steps + size, 2, 3, requires_grad=True), torch.randint(2 * size, (steps, 2))
    literal = sum(timeline[size - lag :][:steps] * (age >= lag)[..., None] for lag in range(size))
    fast, upstream = window_sum(timeline, age, size), torch.randn(steps, 2, 3)
    torch.testing.assert_close(fast, literal)
    torch.testing.assert_close(*(torch.autograd.grad(total, timeline, upstream) for total in (fast, literal)))


def test_the_route_is_turned_off_for_a_users_network_too(overrides):
    """torch is long imported here, so its environment variable would come too late."""
    [(condition, kernel)] = overrides["bmm"]
    native.registry.register_op_override("triton", "aten", "bmm", "CUDA", condition, kernel)
    torch.backends.python_native.enable_dispatch_keys("CUDA")
    assert torch.ops.aten.bmm.default in native.registry.native_decomp_table(overrides_only=True)
    use_prebuilt_kernels()
    assert not native.registry.native_decomp_table(overrides_only=True)
