"""`fun export`: one recurrent step as a file that runs without this package."""

import io
import json
import logging
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.export import ExportedProgram

from fun.acting.step import RecurrentStep, step_of
from fun.analysis.action_rule import action_rule
from fun.analysis.config import ExportConfig
from fun.analysis.trained import Trained, load_trained
from fun.errors import RunError, UserError
from fun.system.files import writing

OUTPUTS = ["logits", "values", "next_state"]
NOTE = "fun.json"  # the description's name inside the file


def describe(trained: Trained, step: RecurrentStep, example: dict[str, Tensor]) -> dict[str, Any]:
    agent, env = trained.agent, trained.config.env
    outputs, _ = step.advance(*step.nested(*example.values()))
    return {
        "checkpoint_steps": trained.steps,
        "inputs": {
            name: {"shape": ["envs", *tensor.shape[1:]], "dtype": str(tensor.dtype).removeprefix("torch.")}
            for name, tensor in example.items()
        },
        "outputs": OUTPUTS,
        "actions": agent.spaces.describe()["actions"],
        "action_rule": action_rule(trained),
        "values": list(agent.values(outputs)),
        "clip_rewards": env.clip_rewards,
        "protocol": env.protocol(),
    }


def _trace(step: RecurrentStep, example: dict[str, Tensor]) -> ExportedProgram:
    shapes: Any = torch.export.ShapesCollection()
    envs = torch.export.Dim("envs")
    for tensor in example.values():
        shapes[tensor] = {0: envs}
    return torch.export.export(step, tuple(example.values()), dynamic_shapes=shapes)


def _drop_idle_casts(program: ExportedProgram) -> None:
    """The casts for bfloat16 do nothing in float32, but with their assertions they are two fifths of all operations."""
    graph, aten = program.graph, torch.ops.aten
    for cast in graph.find_nodes(op="call_function", target=aten.to.dtype):
        source = cast.args[0]
        if source.meta["val"].dtype == cast.meta["val"].dtype and all(user.op != "output" for user in cast.users):
            if cast.prev.target is aten._assert_tensor_metadata.default:
                graph.erase_node(cast.prev)
            cast.replace_all_uses_with(source)
            graph.erase_node(cast)
    program.graph_module.recompile()


def _as_pt2(program: ExportedProgram, description: dict[str, Any]) -> bytes:
    _drop_idle_casts(program)
    # Through memory, because torch aborts the process when a write fails.
    torch.export.save(program, file := io.BytesIO(), extra_files={NOTE: json.dumps(description)})
    return file.getvalue()


def _as_onnx(program: ExportedProgram, description: dict[str, Any]) -> bytes:
    # The exporter warns about torch's own deprecations, and about torchvision, which is not used.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        converted = torch.onnx.export(
            program, input_names=list(description["inputs"]), output_names=OUTPUTS, verbose=False
        )
    assert converted
    converted.model.metadata_props[NOTE] = json.dumps(description)
    return converted.model_proto.SerializeToString()


@torch.no_grad()
def run(config: ExportConfig) -> dict[str, Any]:
    out = Path(config.out or Path(config.run, "policy.pt2")).expanduser()
    as_onnx = out.suffix.lower() == ".onnx"
    if as_onnx and not find_spec("onnxscript"):
        raise UserError("ONNX needs an extra: pip install 'feudal-networks[onnx]'.")
    trained = load_trained(config.run, config.checkpoint)
    # The archive warns about weights that are stored channels-last.
    step = step_of(trained.agent).eval().to(memory_format=torch.contiguous_format)
    example = step.first_inputs(2)  # a size of 1 would be taken as fixed
    description = describe(trained, step, example)
    with writing(out) as draft:
        try:
            content = (_as_onnx if as_onnx else _as_pt2)(_trace(step, example), description)
        except Exception as error:  # a user's network may do what torch cannot trace, in many ways
            cause = str(error).strip().partition("\n")[0]
            raise RunError(
                f"torch cannot export this agent for any number of envs ({type(error).__name__}: {cause}). "
                "Its forward pass must not branch on a tensor's values, or fix the batch size as len() does."
            ) from error
        draft.write_bytes(content)
    return {"out": str(out), **description}
