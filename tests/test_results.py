"""The results page must say what the stored runs hold, and those must have today's defaults."""

import yaml

from benchmarks.atari import RESULTS, STEPS
from benchmarks.atari_page import PAGE, redrawn
from fun.hydra_config import load_config
from fun.training.resume import PER_COMMAND


def test_the_tables_are_those_of_the_stored_runs(tmp_path):
    page = PAGE.read_text()
    assert redrawn(page.replace("| Pong |", "| spoilt |"), tmp_path) == page


def test_the_stored_runs_had_the_defaults(subtests):
    runs = sorted(RESULTS.glob("*/*"))
    assert runs
    for run in runs:
        with subtests.test(str(run.relative_to(RESULTS))):
            stored, (agent, seed) = yaml.safe_load((run / "config.yaml").read_text()), run.name.split("_")
            typed = [f"env.game={run.parent.name}", f"agent={agent}", f"seed={seed}", f"steps={STEPS}"]
            today = load_config("train", typed).model_dump(exclude={"run_dir", *PER_COMMAND})
            assert {key: stored.get(key) for key in today} == today
