"""Choosing a device, on hosts that are made up here: a driver as cuda.h describes it, under torch's own Python."""

import ctypes
import warnings
from dataclasses import dataclass

import pytest
import torch

from fun.errors import UserError
from fun.system import gpus, hardware
from fun.system.hardware import choose_device, choose_dtype

ARCHITECTURES = {"13.0": "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120 compute_120", "12.6": "sm_50 sm_60 sm_70 sm_80 sm_90"}
K80, V100, L4, H100, RTX_5090, UNBORN = (3, 7), (7, 0), (8, 9), (9, 0), (12, 0), (13, 0)


@dataclass
class Driver:
    capabilities: list[tuple[int, int]]
    version: int = 13000
    status: int = 0

    def cuInit(self, flags):
        return self.status or (0 if self.capabilities else 100)

    def cuGetErrorString(self, status, text):
        text[0] = b"system has unsupported display driver / cuda driver combination"

    def cuDriverGetVersion(self, version):
        version[0] = self.version

    def cuDeviceGet(self, device, ordinal):
        device[0] = ordinal

    def cuDeviceGetName(self, name, size, device):
        name.value = b"Card %d" % device.value

    def cuDeviceGetAttribute(self, value, attribute, device):
        value[0] = self.capabilities[device.value][[75, 76].index(attribute)]


@pytest.fixture
def host(monkeypatch, tmp_path):
    """Sets up a driver, or none, and a torch that is built for some CUDA, or for none."""

    def set_up(driver, cuda="13.0"):
        def load(name):
            if driver is None:
                raise OSError(f"{name}: cannot open shared object file")
            return driver

        def count():
            if not cuda or driver is None or driver.cuInit(0) == 100:
                return 0
            if driver.cuInit(0) or driver.version // 1000 < int(float(cuda)):
                warnings.warn("CUDA initialization: something\nover two lines.", stacklevel=1)
                return 0
            return len(driver.capabilities)

        monkeypatch.setattr(ctypes, "CDLL", load)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch._C, "_cuda_getDeviceCount", count, raising=False)
        monkeypatch.setattr(torch._C, "_cuda_getArchFlags", lambda: ARCHITECTURES[cuda], raising=False)
        monkeypatch.setattr(torch.cuda, "device_count", count)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda index: driver.capabilities[index])

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(gpus, "DEVICE_FILES", tmp_path)
    monkeypatch.setattr(torch.cuda, "set_device", lambda index: None)
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", False)
    with warnings.catch_warnings(action="error"):
        yield set_up


@pytest.mark.parametrize("name", ["auto", "cuda"])
@pytest.mark.parametrize(
    ("driver", "cuda", "message"),
    [
        (Driver([H100], 12040), "13.0", r"driver for CUDA 13.0, and this one is for CUDA 12.4.*\+cu126 .*/whl/cu126`"),
        (Driver([RTX_5090], 12080), "13.0", r"this one is for CUDA 12.8.*torch==2.11.0\+cu128"),
        (Driver([H100], 11080), "13.0", "CUDA 11.8. Update the driver to one for CUDA 12.0"),
        (Driver([V100]), "13.0", r"Card 0: it has no kernels for compute capability 7.0.*torch==2.14.0\+cu126"),
        (Driver([RTX_5090]), "12.6", r"no kernels for compute capability 12.0.*\+cu132"),
        (Driver([K80], 11040), "13.0", "Look for a build"),
        (Driver([H100]), None, r"built without CUDA.*\+cu132"),
        (Driver([V100]), None, r"built without CUDA.*\+cu126"),
        (Driver([H100], status=803), "13.0", "does not start: system has unsupported display driver"),
    ],
)
def test_a_gpu_that_torch_cannot_use_stops_the_start(host, name, driver, cuda, message):
    host(driver, cuda)
    with pytest.raises(UserError, match=f"{message}.*, or use device=cpu.$") as error:
        choose_device(name)
    assert "\n" not in str(error.value)
    assert choose_device("cpu").type == "cpu"


def test_an_unknown_cause_is_given_in_torchs_words(host, monkeypatch):
    host(Driver([H100]))
    monkeypatch.setattr(torch._C, "_cuda_getDeviceCount", lambda: warnings.warn("out of\nmemory.", stacklevel=1) or 0)
    with pytest.raises(UserError, match=r"Card 0: out of memory\. Check"):
        choose_device("auto")


def test_a_gpu_whose_driver_is_not_on_the_library_path_stops_the_start(host, tmp_path):
    host(None)
    (tmp_path / "nvidia3").touch()
    with pytest.raises(UserError, match="LD_LIBRARY_PATH"):
        choose_device("auto")


@pytest.mark.parametrize("cuda", ["13.0", None])
@pytest.mark.parametrize("driver", [None, Driver([]), Driver([], 12040), Driver([], status=34)])
def test_a_host_without_a_gpu_takes_the_cpu_quietly(host, driver, cuda):
    host(driver, cuda)
    assert choose_device("auto").type == "cpu"
    with pytest.raises(UserError, match="Use device=cpu"):
        choose_device("cuda")


@pytest.mark.parametrize("hidden", ["", "-1"])
def test_hidden_gpus_mean_the_cpu_even_with_a_broken_driver(host, monkeypatch, hidden):
    host(Driver([H100], status=803))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", hidden)
    assert choose_device("auto").type == "cpu"


@pytest.mark.parametrize(
    ("driver", "cuda"), [(Driver([L4]), "13.0"), (Driver([UNBORN]), "13.0"), (Driver([V100], 12020), "12.6")]
)
def test_a_usable_gpu_is_taken_with_prebuilt_kernels_only(host, monkeypatch, driver, cuda):
    host(driver, cuda)
    calls = []
    monkeypatch.setattr(hardware, "use_prebuilt_kernels", lambda: calls.append(1))
    assert choose_device("auto") == torch.device("cuda", 0) and calls


def test_each_process_judges_its_own_gpu(host):
    host(Driver([H100, V100]))
    assert choose_device("cuda") == torch.device("cuda", 0)
    with pytest.raises(UserError, match="Card 1"):
        choose_device("cuda", local_rank=1)
    with pytest.raises(UserError, match="needs GPU 2"):
        choose_device("cuda:1", local_rank=1)


@pytest.mark.parametrize("precision", ["float32", "auto"])
def test_float32_is_not_tf32(precision):
    backends = torch.backends
    backends.cudnn.allow_tf32 = True
    torch.set_float32_matmul_precision("high")
    assert choose_dtype(precision, torch.device("cuda"), is_image=False) == torch.float32
    assert {part.fp32_precision for part in (backends.cudnn.conv, backends.cudnn.rnn, backends.cuda.matmul)} == {"ieee"}
    assert not backends.cudnn.allow_tf32 and not backends.cuda.matmul.allow_tf32
