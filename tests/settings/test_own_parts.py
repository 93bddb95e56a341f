import sys
from pathlib import Path

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from hydra import compose, initialize_config_dir, version
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf
from torch import nn

import fun
from fun.agents import Agent, FeudalAgent, FlatAgent, OptionCriticAgent
from fun.envs import EnvSource
from fun.envs.tasks.compass import Compass
from fun.errors import UserError
from fun.settings.compose import load_config
from tests.support import config_of, resolved

SMALL = {"agent.width": 8, "env.num_envs": 2, "rollout": 6, "steps": 12, "device": "cpu"}
GYM = {"name": "gym", "id": "CartPole-v1"}


class Smooth(FeudalAgent):
    class Config(FeudalAgent.Config):
        smoothness: float = 0.5
        switch: bool | None = None


class Flat(FlatAgent):
    pass


class Options(OptionCriticAgent):
    pass


class Bare(Agent):
    pass


Bare.__abstractmethods__ = frozenset()


class Unfinished(Agent):
    pass


class WithPath(FlatAgent):
    class Config(FlatAgent.Config):
        where: Path = Path("x")


class Source(EnvSource):
    reach: int = 2

    def spaces(self):
        return self.make(1).spaces

    def make(self, count, threads=1):
        return Compass(count, radius=self.reach, time_limit=5)


@pytest.mark.parametrize(("cls", "group"), [(Smooth, "fun"), (Flat, "lstm"), (Options, "option_critic"), (Bare, None)])
def test_an_agents_class_brings_the_defaults_of_its_kind_but_not_the_name(cls, group):
    path = f"{__name__}.{cls.__name__}"
    config = resolved(f"agent._target_={path}")
    assert config == resolved(agent=cls) == resolved(f"agent._target_={path}", stored=config)
    settings, stock = config.agent.model_dump(), config_of(f"agent={group or 'fun'}").agent.model_dump()
    assert settings.pop("name") == settings.pop("_target_") == path
    assert all(settings[key] == stock[key] for key in settings.keys() & stock.keys())
    with pytest.raises(UserError, match=f"is {path}, not"):
        resolved(f"agent={group or 'fun'}", stored=config)


def test_our_own_class_keeps_its_name():
    assert resolved(agent=FlatAgent) == resolved("agent=lstm")


def test_own_settings_need_no_plus():
    config = resolved(f"agent._target_={__name__}.Smooth", "+agent.smoothness=2", "agent.switch=true")
    assert (config.agent.smoothness, config.agent.switch) == (2, True)
    env = resolved(f"env._target_={__name__}.Source", "env.reach=4").env
    assert (env.label, env.reach) == (f"{__name__}.Source", 4) and resolved(env=Source).env.reach == 2
    changes = load_config("eval", ["run=a", "env.sticky_actions=0.25", "env.kwargs.k=1"]).env
    assert changes == {"sticky_actions": 0.25, "kwargs": {"k": 1}}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("agent._target_=HERE.Smooth +agent.rough=1", r"`rough: TYPE = DEFAULT`.*class Config\(FeudalAgent.Config\)"),
        ("agent._target_=HERE.Unfinished", "must define .*forward"),
        ("agent._target_=HERE.WithPath", "agent.where .*cannot record"),
        ("agent._target_=HERE.Source", "not a subclass of Agent"),
        ("agent._target_=absent.Agent", "No module named 'absent'"),
        ("agent=HERE.Smooth", "agent._target_="),
        ("agent.perception._target_=torch.nn.Linear", "observation_space, features"),
        ("agent.perception._target_=examples.residual_net.ResidualNet +agent.perception.dpeth=1", "dpeth"),
    ],
)
def test_a_mistaken_part_is_explained(overrides, message):
    with pytest.raises(UserError, match=message):
        resolved(*overrides.replace("HERE", __name__).split())


def test_a_module_in_the_current_folder_is_found_and_hides_nothing(here):
    (here / "mine.py").write_text("from fun.agents import FlatAgent\nclass Agent(FlatAgent): pass")
    assert resolved("agent._target_=mine.Agent").agent.name == "mine.Agent"
    assert sys.path.index(str(here)) == len(sys.path) - 1


def test_annotations_may_name_what_only_a_type_checker_imports(tmp_path):
    class Net(nn.Linear):
        def __init__(self, observation_space: Box, features: int):  # noqa: F821
            super().__init__(observation_space.shape[0], features)

    def make() -> Env:  # noqa: F821
        return gym.make("CartPole-v1")

    assert fun.train(agent={"perception": Net}, env=make, run_dir=tmp_path, **SMALL)["steps"] == 12
    assert fun.load(tmp_path, env=make).config.env.camera(1, 1)


def test_local_classes_and_functions_are_trained_resumed_and_loaded(tmp_path):
    class Mine(FlatAgent):
        class Config(FlatAgent.Config):
            extra: int = 1

    class Net(nn.Linear):
        def __init__(self, observation_space, features, bias=True):
            super().__init__(observation_space.shape[0], features, bias)

    def make():
        return gym.make("CartPole-v1", max_episode_steps=3)

    agent = {"_target_": Mine, "extra": 2, "perception": {"_target_": Net, "bias": False}}
    fun.train(agent=agent, env=make, run_dir=tmp_path, **SMALL)
    assert fun.train(env=make, run_dir=tmp_path, steps=24)["steps"] == 24
    assert fun.evaluate(tmp_path, env=make, episodes=2)["return_mean"] == 3
    policy = fun.load(tmp_path, env=make)
    assert type(policy.agent) is Mine and policy.agent.perception.network.bias is None
    assert cloudpickle.loads(cloudpickle.dumps(policy.config)).agent.extra == 2
    with pytest.raises(UserError, match="function"):
        fun.evaluate(tmp_path)


def test_keyword_arguments_arrive_unchanged_also_on_a_resume():
    def kwargs():
        return {"goal": (1, 2), "prizes": {3: 1}, "options": {"pay": 1, "a.b": {}}, "text": "${oc.env:HOME}"}

    config = resolved(env=GYM | {"kwargs": (given := kwargs())})
    given["options"].clear()
    assert config.env.kwargs == resolved(stored=config).env.kwargs == kwargs()
    assert resolved(env={"kwargs": kwargs()}, stored=config) == config
    with pytest.raises(UserError, match=r"env\.kwargs\.options is"):
        resolved(env={"kwargs": {"options": {"pay": 1}}}, stored=config)


@pytest.mark.parametrize("value", [np.zeros(2), [print], {1, 2}])
def test_a_value_that_a_run_cannot_record_is_refused_by_name(value):
    with pytest.raises(UserError, match=r"env\.kwargs\.odd.* is of type"):
        resolved(env=GYM | {"kwargs": {"odd": value}})


def test_inside_another_hydra_application(tmp_path):
    (tmp_path / "app.yaml").write_text("size: 3\nfun:\n  env: {name: compass, radius: '${size}'}")
    with initialize_config_dir(str(tmp_path), version_base="1.2"):
        theirs = GlobalHydra.instance().hydra
        fun.train(compose("app").fun, run_dir=tmp_path / "run", **SMALL)
        assert fun.load(tmp_path / "run").config.env.radius == 3
        assert GlobalHydra.instance().hydra is theirs and str(version.getbase()) == "1.2"
        assert compose("app").size == 3 and not OmegaConf.has_resolver("fun.at_most")
