"""The time of one step of a trained agent on one core, through `fun.load` and both kinds of exported file."""

import argparse
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import onnxruntime
import torch

import fun
from fun.acting.step import step_of

ENVS = ["atari", "compass"]  # a picture, and a short vector
BATCHES = [1, 256]


def microseconds(step: Callable[[], object]) -> float:
    calls = timeit.Timer(step).autorange()[0]
    return 1e6 * median(timeit.repeat(step, number=calls, repeat=5)) / calls


def exported(run: Path, suffix: str) -> Path:
    out = run / f"policy{suffix}"
    subprocess.run([sys.executable, "-m", "fun", "export", f"run={run}", f"out={out}"], check=True, capture_output=True)
    return out


def steps_of(run: Path) -> Iterator[tuple[str, int, Callable[[], object]]]:
    """Each interface, the number of envs that it serves, and one step of it."""
    policy = fun.load(run)
    with policy.make_env() as env:
        yield "`Policy.act`", 1, partial(policy.act, env.reset(seed=0)[0])
    program, options = torch.export.load(exported(run, ".pt2")).module(), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported(run, ".onnx"), options)
    for batch in BATCHES:
        inputs = step_of(policy.agent).first_inputs(batch)
        yield "`.pt2`", batch, partial(torch.inference_mode()(program), *inputs.values())
        yield "`.onnx`", batch, partial(session.run, None, {name: tensor.numpy() for name, tensor in inputs.items()})


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("| Env | Interface | Envs | µs per call | µs per env |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for env in ENVS:
            fun.train(env=env, steps=1000, device="cpu", run_dir=(run := Path(folder, env)))
            for interface, batch, step in steps_of(run):
                spent = microseconds(step)
                print(f"| `{env}` | {interface} | {batch} | {spent:,.0f} | {spent / batch:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
