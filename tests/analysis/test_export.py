import json
import subprocess
import sys

import numpy as np
import pytest
import torch

from fun.acting.step import RecurrentStep
from fun.agents.base import Inputs
from fun.analysis.trained import load_trained
from tests.analysis.helpers import command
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
def test_exported_files_match_over_1000_steps_without_fun(overrides, envs, trained_run, tmp_path):
    folder, files = trained_run(*overrides, *CONTEXT, "steps=48"), ["policy.pt2", "policy.onnx"]
    given, expected = experience(load_trained(folder).agent, 1000, envs)
    assert (given["age"][1:] == 0).sum() > 10
    for file in files:
        described = command("export", run=folder, out=tmp_path / file)
    state = np.zeros((envs, described["inputs"]["state"]["shape"][1]), np.float32)
    np.savez(tmp_path / "given.npz", **{name: tensor.numpy() for name, tensor in given.items()}, state=state)
    subprocess.run([sys.executable, "-c", REPLAY, *files], cwd=tmp_path, check=True)
    for file in files:
        np.testing.assert_allclose(np.load(tmp_path / f"{file}.npy"), expected, rtol=1e-4, atol=1e-5)
    torch.export.load(tmp_path / files[0], extra_files=(notes := {"fun.json": ""}))
    assert json.loads(notes["fun.json"])["inputs"] == described["inputs"]
