import signal

import pytest
import torch
from hypothesis import settings

settings.register_profile("fun", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("fun")
torch.set_num_threads(1)
# Under nohup or in the background, a test's child would inherit an ignored signal. It does not inherit a handler.
for number in (signal.SIGHUP, signal.SIGINT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
