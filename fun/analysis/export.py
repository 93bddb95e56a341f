"""`fun export`: one recurrent step as a file that runs without this package."""

import json
import logging
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from fun.acting.step import RecurrentStep
from fun.agents.base import Inputs
from fun.analysis.config import ExportConfig
from fun.analysis.documents import writing
from fun.analysis.trained import Trained, load_trained
from fun.errors import UserError

OUTPUTS = ["logits", "values", "next_state"]
NOTE = "fun.json"  # the description's name inside the file


def describe(trained: Trained, example: dict[str, torch.Tensor]) -> dict[str, Any]:
    agent, env = trained.agent, trained.config.env
    noise = agent.draw_noise(1, len(example["age"]), torch.Generator(), explore=False)
    inputs = Inputs._make([*(example[name][None] for name in Inputs._fields[:-1]), noise])
    outputs, _ = agent(inputs, agent.initial_state(len(example["age"])))
    return {
        "checkpoint_steps": trained.steps,
        "inputs": {
            name: {"shape": ["envs", *tensor.shape[1:]], "dtype": str(tensor.dtype).removeprefix("torch.")}
            for name, tensor in example.items()
        },
        "outputs": OUTPUTS,
        "actions": agent.spaces.describe()["actions"],
        "values": list(agent.values(outputs)),
        "clip_rewards": env.clip_rewards,
        "protocol": env.protocol(),
    }


@torch.no_grad()
def run(config: ExportConfig) -> dict[str, Any]:
    out = Path(config.out or Path(config.run, "policy.pt2")).expanduser()
    as_onnx = out.suffix.lower() == ".onnx"
    if as_onnx and not find_spec("onnxscript"):
        raise UserError("ONNX needs an extra: pip install 'feudal-networks[onnx]'.")
    trained = load_trained(config.run, config.checkpoint)
    # The archive warns about weights that are stored channels-last.
    step = RecurrentStep(trained.agent).eval().to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    example = step.first_inputs(2)  # a size of 1 would be taken as fixed
    description = describe(trained, example)
    shapes = [{0: torch.export.Dim("envs")}] * len(example)
    with writing(out) as draft, draft.open("wb") as file:
        program = torch.export.export(step, tuple(example.values()), dynamic_shapes=shapes)
        if as_onnx:
            # The exporter warns about torch's own deprecations, and about torchvision, which is not used.
            logging.getLogger("torch.onnx").setLevel(logging.ERROR)
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                converted = torch.onnx.export(program, output_names=OUTPUTS, verbose=False)
            assert converted
            converted.model.metadata_props[NOTE] = json.dumps(description)
            file.write(converted.model_proto.SerializeToString())
        else:
            torch.export.save(program, file, extra_files={NOTE: json.dumps(description)})
    return {"out": str(out), **description}
