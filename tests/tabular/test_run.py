import json
import subprocess
import sys

import pytest
import yaml
from matplotlib.image import imread
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from fun.errors import UserError
from fun.tabular import jit
from fun.tabular.config import TabularConfig
from fun.tabular.run import run


def fun_tabular(folder, *overrides):
    command = [sys.executable, "-m", "fun", "tabular", *overrides]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_with_no_arguments_every_claim_holds(tmp_path, configure):
    result = fun_tabular(tmp_path)
    assert result.returncode == 0, result.stderr
    summary = json.loads(result.stdout)
    assert summary["q_error"] < 0.02 and summary["value_error"] < 0.02
    assert "q_error" in {claim["name"] for claim in summary["claims"]}
    assert result.stderr.count("PASS") == len(summary["claims"])

    (folder,) = (tmp_path / "runs").iterdir()
    assert json.loads((folder / "summary.json").read_text()) == summary
    assert TabularConfig(**yaml.safe_load((folder / "config.yaml").read_text())) == configure()
    curve = EventAccumulator(str(folder)).Reload().Scalars("tabular/q_error")
    assert curve[0].value > 0.5
    assert (curve[-1].step, curve[-1].value) == (summary["steps"], pytest.approx(summary["q_error"]))
    assert all(imread(folder / f"{name}.png").std() > 0 for name in ("maze", "convergence", "stability"))


def test_a_failed_claim_gives_exit_status_1(tmp_path):
    result = fun_tabular(tmp_path, "steps=1e4", "problem=random")
    assert result.returncode == 1
    assert "FAIL" in result.stderr and json.loads(result.stdout)["passed"] is False


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "settings", "pictures"),
    [
        ("G", "steps=1", "convergence maze stability"),
        ("S#G", "steps=1e4 high=td0", "convergence maze stability"),
        ("G" + "." * 16 + ("\n" + "." * 17) * 16, "steps=0", "maze stability"),
        ("S.G", "study=dayan_hinton dayan_hinton.runs=2 dayan_hinton.episodes=3", "episodes"),
    ],
    ids=["one cell", "walled off", "exact only", "dayan and hinton"],
)
def test_odd_runs_leave_valid_results(tmp_path, configure, map_file, text, settings, pictures):
    summary = run(configure(f"run_dir={tmp_path / 'run'}", f"map={map_file(text)}", *settings.split()))
    assert "q_error" in json.loads(json.dumps(summary, allow_nan=False))
    assert sorted(path.stem for path in (tmp_path / "run").glob("*.png")) == pictures.split()


def test_a_folder_in_use_is_left_as_it_is(tmp_path, configure):
    (tmp_path / "config.yaml").write_text("precious")
    with pytest.raises(UserError, match="not empty"):
        run(configure(f"run_dir={tmp_path}"))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"config.yaml": "precious"}


def test_a_bad_map_leaves_no_folder(tmp_path, configure, map_file):
    with pytest.raises(UserError, match="line 1, column 2"):
        run(configure(f"run_dir={tmp_path / 'run'}", f"map={map_file('G?')}"))
    assert not (tmp_path / "run").exists()


def test_loops_compile_where_nothing_can_be_cached():
    # numba finds no place for the cache of a function without a file, just as on a read-only system.
    assert jit.compiled(eval("lambda x: x + 1"))(1) == 2


def test_neither_torch_nor_hydra_is_imported():
    code = "import sys, fun.tabular.run; sys.exit(bool({'torch', 'hydra'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
