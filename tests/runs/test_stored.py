import os
import pickle
import shutil
from pathlib import Path

import pytest
import torch

from fun.runs import checkpoints
from fun.runs.stored import numbered, read_run


@pytest.fixture
def old_run(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "fixtures/format_4", tmp_path / "old")


def test_the_checkpoint_overrules_its_copies_which_serve_without_it(old_run):
    checkpoint = checkpoints.load(numbered(old_run)[-1])
    copies = shutil.copytree(old_run, old_run.with_name("copies"), ignore=shutil.ignore_patterns("checkpoints"))
    (old_run / "config.yaml").write_text("steps: 2e5")
    (old_run / "checkpoints/step_99999999.pt").write_text("damaged")
    assert read_run(old_run) == read_run(copies) == (checkpoint["config"], checkpoint["summary"])


def test_reading_calls_no_function_that_a_checkpoint_names(old_run):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(old_run / "made"),)

    torch.save({"config": {"seed": 7}, "summary": {}, "learner": MakesFolder()}, numbered(old_run)[-1])
    assert read_run(old_run).settings == {"seed": 7} and not (old_run / "made").exists()


def test_a_checkpoint_does_not_swell_on_its_way_to_other_processes(old_run):
    path = numbered(old_run)[-1]
    assert len(pickle.dumps(checkpoints.load(path))) < 2 * path.stat().st_size
