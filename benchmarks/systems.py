"""Runs fun or a peer as users do: as a command, which leaves episodes.csv and summary.json in a folder."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent
# Each peer's script in peers/, which also names its environment, and the preset.
PEERS = {
    "Stable-Baselines3 A2C": ("sb3", "a2c"),
    "Stable-Baselines3 A2C, our sizes": ("sb3", "a2c_small"),
    "Stable-Baselines3 PPO": ("sb3", "ppo"),
    "sb3-contrib RecurrentPPO": ("sb3", "recurrent_ppo"),
    "Sample Factory, Atari defaults": ("sf", "defaults"),
    "Sample Factory, tuned": ("sf", "tuned"),
    "Sample Factory, tuned, our sizes": ("sf", "tuned_small"),
}


def fun_command(game: str, folder: Path, *overrides: str) -> list[str]:
    return [sys.executable, "-m", "fun", "train", f"env.game={game}", f"run_dir={folder}", *overrides]


def peer_python(environment: str) -> Path:
    if not (python := ROOT / f".venv-{environment}/bin/python").exists():
        sys.exit(f"{python} is missing. scripts/benchmark sets it up.")
    return python


def peer_command(name: str, game: str, folder: Path, *options: str) -> list[str]:
    script, preset = PEERS[name]
    return [str(peer_python(script)), str(ROOT / f"benchmarks/peers/{script}.py"), preset, game, str(folder), *options]


class Running:
    def __init__(self, process: psutil.Popen) -> None:
        self.process, self.peak_bytes = process, 0

    def family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def goes_on(self) -> bool:
        """Waits a little, and notes the memory in use, of which a page that processes share counts once."""
        with suppress(psutil.TimeoutExpired):
            self.process.wait(2)
            return False
        with suppress(psutil.NoSuchProcess):
            self.peak_bytes = max(self.peak_bytes, sum(member.memory_full_info().pss for member in self.family()))
        return True


@contextmanager
def running(command: list[str]) -> Iterator[Running]:
    """Ends the command and its children with the block. Its output is shown only if it fails."""
    with tempfile.TemporaryFile("w+") as log, psutil.Popen(command, stdout=log, stderr=log) as process:
        run = Running(process)
        try:
            yield run
        finally:
            if (status := process.poll()) is None:
                family = run.family()
                process.terminate()  # fun saves, so that the run can be evaluated
                psutil.wait_procs(family, timeout=5)
                for member in family:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
        if status:
            log.seek(0)
            sys.exit(f"{log.read()[-3000:]}\nFailed: {' '.join(command)}")
