import pytest
import yaml

from fun.errors import UserError
from fun.settings.files import Search
from fun.settings.request import Request
from fun.training.resolve import resolve
from tests.support import TINY, command, config_of, resolved, run


def with_file(folder, text, *overrides, stored=None, name="MyRun"):
    (folder / "experiment").mkdir(exist_ok=True)
    (folder / f"experiment/{name}.yaml").write_text(text)
    request = Request([f"experiment={name}", *overrides], search=Search(str(folder)))
    return resolve(request, stored and stored.model_dump())


def test_a_resume_needs_no_kind_and_may_change_what_is_incidental():
    stored = config_of(*TINY, "agent=lstm", "threads=3", "log_every=5")
    config = resolved("env.radius=3", "agent.dilation=1", "env.groups=2", "loggers=[]", stored=stored)
    assert (config.env.groups, config.loggers, config.threads, config.log_every) == (2, [], None, 5)
    assert config.agent == stored.agent
    with pytest.raises(UserError, match=r"env\.radius is 3, not 4"):
        resolved("env.radius=4", stored=stored)


def test_an_atari_id_counts_as_typing_its_settings():
    sticky = resolved("env.game=ALE/Pong-v5")
    assert sticky.env.sticky_actions == 0.25
    assert resolved("env.game=ALE/Pong-v5", "env.sticky_actions=0.1").env.sticky_actions == 0.1
    assert resolved("env.game=pong", stored=sticky) == resolved("env.game=ALE/Pong-v5", stored=sticky) == sticky
    with pytest.raises(UserError, match=r"env\.sticky_actions is 0\.0, not 0\.25"):
        resolved("env.game=ALE/Pong-v5", stored=resolved())


def test_the_users_files_count_as_typed(tmp_path):
    text = "# @package _global_\ndefaults:\n  - override /env: compass\nlr: {}\nsteps: {}"
    first = with_file(tmp_path, text.format(0.1, 100))
    assert (first.preset, first.env.name, first.lr) == ("MyRun", "compass", 0.1)
    assert with_file(tmp_path, text.format(0.1, "2e2"), stored=first).steps == 200
    assert with_file(tmp_path, text.format(0.1, 200), "steps=300", stored=first).steps == 300
    with pytest.raises(UserError, match=r"lr is 0\.1, not 0\.2"):
        with_file(tmp_path, text.format(0.2, 100), stored=first)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("mine", "lr: 0.1", "@package _global_"),
        ("mine", "# @package _global_\npreset: paper", "one of fun's experiments"),
        ("mine", "lr: [", "Cannot read a config file"),
        ("paper", "# @package _global_\nlr: 0.1", "hides it"),
    ],
)
def test_a_mistaken_file_is_named(name, text, message, tmp_path):
    with pytest.raises(UserError, match=message):
        with_file(tmp_path, text, name=name)


@pytest.mark.parametrize("agent", ["dlstm", "option_critic"])
def test_every_baseline_gets_the_papers_trainer(agent):
    config = resolved("experiment=paper", f"agent={agent}")
    assert (config.rollout, config.agent.previous_action, config.optimizer) == (40, True, "rmsprop")


def test_experiments_combine_and_include_one_another(tmp_path):
    paper = resolved("experiment=paper")
    both = resolved("experiment=[paper,gpu]")
    assert both == resolved(experiment=["paper", "gpu"])
    assert (both.preset, both.agent, both.rollout, both.env.num_envs) == ("paper+gpu", paper.agent, 400, 128)
    mine = with_file(tmp_path, "# @package _global_\ndefaults: [paper, _self_]\nrollout: 100")
    assert (mine.preset, mine.agent, mine.env, mine.rollout) == ("MyRun", paper.agent, paper.env, 100)
    drawn = resolved("experiment=paper_search", "seed=3")
    assert drawn == resolved(experiment="paper_search", seed=3) and drawn.rollout == 400
    assert drawn.agent.alpha not in (paper.agent.alpha, resolved("experiment=paper_search").agent.alpha)


def test_only_a_new_run_must_meet_its_horizons():
    assert (resolved().agent.horizons, resolved("rollout=5").agent.horizons) == ([10], [5])
    with pytest.raises(UserError, match="Raise rollout to at least 40"):
        resolved("agent.horizons=[10,40]")
    assert resolved("steps=9", stored=config_of("agent.horizons=[10,40]")).agent.horizons == [10, 40]


def test_a_name_never_labels_another_agent():
    assert resolved("agent.name=lstm") == resolved("agent=lstm")


def test_the_stored_settings_are_shown_and_an_edit_is_mentioned(tmp_path, capsys):
    run(tmp_path, *TINY, "steps=24")
    run(tmp_path)
    assert "only a record" not in capsys.readouterr().err
    record = tmp_path / "config.yaml"
    record.write_text(record.read_text().replace("steps: 24", "steps: 2e5"))
    command("train", f"run_dir={tmp_path}", "--cfg", "job", "log_every=7")
    shown = capsys.readouterr()
    settings = yaml.safe_load(shown.out)
    assert (settings["env"]["radius"], settings["steps"], settings["log_every"]) == (3, 24, 7)
    assert "has steps=2e5, which the run does not use" in shown.err
