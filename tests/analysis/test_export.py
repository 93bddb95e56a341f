import json
import subprocess
import sys
from functools import partial

import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium.spaces import flatten

import fun
from fun.acting.step import RecurrentStep, step_of
from fun.agents.experience import Inputs
from fun.analysis.export import describe
from fun.analysis.trained import load_trained
from fun.errors import RunError, UserError
from tests.analysis.helpers import command, file_size_limit
from tests.analysis.parts import ACTIONS, REFLEX, own
from tests.support import TINY, random_ages, toy

# Feeds each exported file its own state, in a process that cannot import fun.
REPLAY = """
import sys
sys.modules["fun"] = None
import numpy as np, onnxruntime, torch
torch.set_num_threads(1)
given = dict(np.load("given.npz"))
first_state = given.pop("state")
for file in sys.argv[1:]:
    if file.endswith(".onnx"):
        session = onnxruntime.InferenceSession(file)
        step = lambda inputs: session.run(None, inputs)
    else:
        module = torch.export.load(file).module()
        step = lambda inputs: [output.numpy() for output in module(*map(torch.as_tensor, inputs.values()))]
    state, rows = first_state, []
    for t in range(len(given["age"])):
        logits, values, state = step({name: array[t] for name, array in given.items()} | {"state": state})
        rows.append(np.hstack([logits, values]))
    np.save(file + ".npy", rows)
"""
PLAIN_INPUTS = ["observation", "age", "previous_action", "previous_reward", "uniform", "state"]
CONTEXT = ["agent.previous_action=true", "agent.previous_reward=true"]


def experience(agent, steps, envs):
    """Random inputs with resets, and what the agent makes of them in one pass, as when it learns."""
    torch.manual_seed(0)
    spaces = agent.spaces
    pixels = torch.randint(256, (steps, envs, *spaces.observation.shape), dtype=torch.uint8)
    noise = agent.draw_noise(steps, envs, torch.Generator().manual_seed(0), explore=False)
    inputs = Inputs(
        pixels if spaces.has_image else pixels / 128 - 1,
        random_ages(steps - 1, envs, chance=0.03)[0],
        torch.randint(spaces.action.n, (steps, envs)),
        torch.randn(steps, envs),
        noise,
    )
    outputs, _ = agent(inputs, agent.initial_state(envs))
    given = inputs._asdict() | {"uniform": noise[..., 0] if hasattr(outputs, "option") else torch.rand(steps, envs)}
    del given["noise"]
    return given, torch.cat([outputs.logits, torch.stack(list(agent.values(outputs).values()), -1)], -1)


@pytest.mark.parametrize(
    "variant", ["agent=lstm", "agent=dlstm", "agent=option_critic", "agent.horizons=[1]", "agent.horizons=[2,5]"]
)
def test_the_step_is_the_agents_forward(variant, trained_run):
    agent = load_trained(trained_run(*TINY, *CONTEXT, variant, "steps=48")).agent
    (given, expected), step = experience(agent, 60, 3), RecurrentStep(agent)
    state = step.first_inputs(3)["state"]
    for t, wanted in enumerate(expected):
        logits, values, state = step(**{name: tensor[t] for name, tensor in given.items()}, state=state)
        torch.testing.assert_close(torch.cat([logits, values], 1), wanted, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("overrides", "envs"),
    [(toy("Sampled", space="hwc"), 1), ([*TINY, "agent=option_critic"], 3)],
    ids=["fun", "options"],
)
def test_exported_files_match_over_300_steps_without_fun(overrides, envs, trained_run, tmp_path):
    folder, files = trained_run(*overrides, *CONTEXT, "steps=48"), ["policy.pt2", "policy.onnx"]
    given, expected = experience(load_trained(folder).agent, 300, envs)
    assert (given["age"][1:] == 0).sum() > 3
    for file in files:
        described = command("export", run=folder, out=tmp_path / file)
    state = np.zeros((envs, described["inputs"]["state"]["shape"][1]), np.float32)
    np.savez(tmp_path / "given.npz", **{name: tensor.numpy() for name, tensor in given.items()}, state=state)
    subprocess.run([sys.executable, "-c", REPLAY, *files], cwd=tmp_path, check=True)
    for file in files:
        np.testing.assert_allclose(np.load(tmp_path / f"{file}.npy"), expected, rtol=1e-4, atol=1e-5)
    program = torch.export.load(tmp_path / files[0], extra_files=(notes := {"fun.json": ""}))
    assert json.loads(notes["fun.json"])["inputs"] == described["inputs"]
    assert list(program.graph_signature.user_inputs) == list(described["inputs"]) == PLAIN_INPUTS


def greedy_action(logits, rule):
    """The agent's action and the env's, from nothing but the file's description."""
    if rule["kind"] == "gaussian":
        action = np.split(logits, 2)[0]
        low, high = ([limit if x is None else x for x in rule[side]] for side, limit in [("low", -9e9), ("high", 9e9)])
        flat = np.clip(rule["middle"] + np.array(rule["radius"]) * action, low, high)
    else:
        pieces = np.split(logits, np.cumsum(rule.get("sizes", [0]))[:-1])
        action = (logits > 0) * 1 if rule["kind"] == "switches" else np.array([piece.argmax() for piece in pieces])
        flat = action + rule["start"]
    parts = {}
    for part in rule["env_action"]:
        piece, flat = np.split(flat, [int(np.prod(part["shape"]))])
        parts[tuple(part["path"])] = piece.reshape(part["shape"]).astype(part["dtype"])
    return action, parts[()] if () in parts else {key: piece for (key,), piece in parts.items()}


def play_beside_the_policy(folder, described, step):
    policy, forms = fun.load(folder, greedy=True), described["inputs"]
    inputs = {name: np.zeros((1, *form["shape"][1:]), form["dtype"]) for name, form in forms.items()}
    env, over = policy.make_env(), False
    observation, info = env.reset(seed=0)
    while not over:
        inputs |= {f"observation.{key}": part[None] for key, part in policy.encode(observation, info).items()}
        logits, _, inputs["state"] = step(inputs)
        inputs["previous_action"][:], action = greedy_action(logits[0], described["action_rule"])
        inputs["age"] += 1
        both = (flatten(env.action_space, one) for one in (action, policy.act(observation, info=info)))
        np.testing.assert_allclose(*both, rtol=1e-4, atol=1e-5)
        observation, _, over, _, info = env.step(action)


def in_numpy(module):
    return lambda inputs: [output.numpy() for output in module(*map(torch.as_tensor, inputs.values()))]


@pytest.mark.parametrize("actions", ACTIONS)
def test_the_description_leads_from_logits_to_the_envs_action(actions, trained_run):
    trained = load_trained(folder := trained_run(*own("Workshop", "agent.previous_action=true", actions=actions)))
    step = step_of(trained.agent)
    play_beside_the_policy(folder, describe(trained, step, step.first_inputs(2)), in_numpy(step))


@pytest.mark.parametrize(
    ("actions", "overrides", "critic"),
    [("choice", ["agent=lstm", "agent.previous_action=true"], "extrinsic"), ("box", REFLEX, "task")],
    ids=["mask", "own agent"],
)
def test_the_parts_of_a_dict_are_inputs_of_their_own(actions, overrides, critic, trained_run, tmp_path):
    folder = trained_run(*own("Workshop", *overrides, actions=actions))
    for file in ("policy.pt2", "policy.onnx"):
        described = command("export", run=folder, out=tmp_path / file)
    assert list(described["inputs"])[-7:] == ["observation.grid", "observation.speed", *PLAIN_INPUTS[1:]]
    assert described["values"][0] == critic
    play_beside_the_policy(folder, described, in_numpy(torch.export.load(tmp_path / "policy.pt2").module()))
    play_beside_the_policy(folder, described, partial(onnxruntime.InferenceSession(tmp_path / file).run, None))


def test_a_failed_write_gives_one_line_and_keeps_the_old_file(trained_run, tmp_path):
    (out := tmp_path / "policy.pt2").write_text("old")
    folder = trained_run(*own("Workshop", *REFLEX, actions="box"))
    with file_size_limit(1000), pytest.raises(UserError, match=r"^Cannot write .*: File too large.$"):
        command("export", run=folder, out=out)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_network_that_cannot_be_traced_is_explained(trained_run, tmp_path):
    folder = trained_run(*own("Coin", "agent.perception._target_=tests.analysis.parts.Branching"))
    with pytest.raises(RunError, match="must not branch"):
        command("export", run=folder, out=tmp_path / "policy.pt2")
