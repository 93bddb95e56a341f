"""Envs that also show their games to a person, as RGB pictures."""

from abc import abstractmethod

import gymnasium as gym
import numpy as np
from PIL import Image, ImageDraw

from fun.config import AtariConfig, EnvConfig, GymConfig
from fun.console import say
from fun.envs.atari import load_game
from fun.envs.gym import GymEnvs, make_gym_env
from fun.envs.interface import Envs, Step
from fun.envs.sources import make_envs
from fun.envs.tasks import Task
from fun.envs.tasks.base import MOVES
from fun.envs.tasks.compass import Compass
from fun.envs.tasks.corridors import ARM, Corridor
from fun.envs.tasks.water_maze import WaterMaze

SIDE = 160  # of the pictures that are drawn here
MOST_CELLS = 40  # along a side; beyond that a cell would be too small to see
VISIBLE_CHANGE = 16  # of a colour, from 255
WALL, FLOOR, TARGET, AGENT = (40, 44, 52), (232, 232, 226), (70, 170, 100), (200, 50, 50)
Cells = tuple[int, int, int, int]  # a rectangle: left, bottom, right and top, inclusive


class Camera(Envs):
    """`pictures` shows, for each env, the moment at which the latest action was chosen."""

    pictures: np.ndarray

    def __init__(self, envs: Envs) -> None:
        self.envs = envs

    @abstractmethod
    def look(self) -> np.ndarray:
        """[B, height, width, 3]"""

    def moving(self, background: np.ndarray) -> np.ndarray:
        """Where `pictures` show something that moves, as [B, height, width]."""
        change = np.maximum(self.pictures, background) - np.minimum(self.pictures, background)
        return (change[..., 0] | change[..., 1] | change[..., 2]) >= VISIBLE_CHANGE

    def reset(self, seeds: np.ndarray) -> np.ndarray:
        self.observation = self.envs.reset(seeds)
        return self.observation

    def send(self, actions: np.ndarray) -> None:
        self.pictures = self.look()
        self.envs.send(actions)

    def receive(self) -> Step:
        step = self.envs.receive()
        self.observation = step.observation
        return step

    def close(self) -> None:
        self.envs.close()


class ObservationCamera(Camera):
    """For an env that cannot draw itself: an image's latest frame, or a vector as a square of shades."""

    def look(self) -> np.ndarray:
        seen = self.observation
        if seen.ndim == 2:
            side = int(np.ceil(seen.shape[1] ** 0.5))
            shades = np.pad(128 + 127 * np.tanh(seen), [(0, 0), (0, side * side - seen.shape[1])])
            seen = shades.reshape(-1, side, side, 1).astype(np.uint8)
        return seen[..., -3:].copy() if seen.shape[-1] % 3 == 0 else seen[..., -1:].repeat(3, -1)


class AtariCamera(Camera):
    """The stepper cannot render, so a twin in colour and at full size gets the same seeds and actions."""

    def __init__(self, config: AtariConfig, count: int, threads: int) -> None:
        super().__init__(make_envs(config, count, threads))
        height, width = load_game(config.game).getScreenDims()
        full = config.model_copy(update={"colour": True, "height": height, "width": width, "frame_stack": 1})
        self.twin = make_envs(full, count, threads)

    def look(self) -> np.ndarray:
        return self.screens

    def reset(self, seeds: np.ndarray) -> np.ndarray:
        self.screens = self.twin.reset(seeds)
        return super().reset(seeds)

    def send(self, actions: np.ndarray) -> None:
        super().send(actions)
        self.twin.send(actions)

    def receive(self) -> Step:
        self.screens = self.twin.receive().observation
        return super().receive()

    def close(self) -> None:
        self.twin.close()
        super().close()


class RenderingEnvs(GymEnvs):
    def render(self) -> np.ndarray:
        return np.stack(self._envs.call("render"))[..., :3]


class GymCamera(Camera):
    envs: RenderingEnvs

    def look(self) -> np.ndarray:
        return self.envs.render()


class TaskCamera(Camera):
    """A map from above, with the agent in red and the place that pays in green."""

    envs: Task

    def look(self) -> np.ndarray:
        return np.stack([self._draw(env) for env in range(self.envs.count)])

    def moving(self, background: np.ndarray) -> np.ndarray:
        return self.pictures[..., 1] == AGENT[1]

    def _draw(self, env: int) -> np.ndarray:
        cells, floors, target, (x, y) = _plan(self.envs, env)
        picture, size = Image.new("RGB", (SIDE, SIDE), WALL), SIDE / cells
        spill = max(0, SIDE / MOST_CELLS - size) / 2
        pen = ImageDraw.Draw(picture)
        for (left, bottom, right, top), colour in [
            *((f, FLOOR) for f in floors),
            (target, TARGET),
            ((x, y) * 2, AGENT),
        ]:
            upper_left = (left * size - spill, SIDE - (top + 1) * size - spill)
            pen.rectangle([upper_left, ((right + 1) * size + spill - 1, SIDE - bottom * size + spill - 1)], colour)
        return np.asarray(picture)


def _plan(task: Task, env: int) -> tuple[int, list[Cells], Cells, tuple[int, int]]:
    """The cells along a side, the floor, the target and the agent."""
    if isinstance(task, Compass):
        last, towards = 2 * task.radius, MOVES[task.cue[env]]
        wall = (*(last * (towards > 0)), *(last * (towards >= 0)))
        return last + 1, [(1, 1, last - 1, last - 1)], wall, tuple(task.position[env] + task.radius)
    if isinstance(task, WaterMaze):
        return task.size, [(0, 0, task.size - 1, task.size - 1)], (*task.platform[env],) * 2, tuple(task.position[env])
    assert isinstance(task, Corridor)
    cells = max(task.longest, 2 * ARM) + 1
    middle, head = cells // 2, task.longest
    floors = [(middle, 0, middle, head), (middle - ARM, head, middle + ARM, head)]
    paying = (middle + ARM * task.answer[env], head)
    return cells, floors, (*paying, *paying), (middle + task.along_arm[env], head - task.to_go[env])


def make_camera(config: EnvConfig, count: int, threads: int = 1) -> Camera:
    if isinstance(config, AtariConfig):
        return AtariCamera(config, count, threads)
    if not isinstance(config, GymConfig):
        return TaskCamera(make_envs(config, count))
    rendering = config.model_copy(update={"kwargs": config.kwargs | {"render_mode": "rgb_array"}})
    with make_gym_env(config) as env:
        can_render = "rgb_array" in env.metadata.get("render_modes", [])
    if can_render:
        try:
            with make_gym_env(rendering) as env:
                env.reset(seed=0)
                env.render()
            return GymCamera(RenderingEnvs(rendering, count))
        except gym.error.DependencyNotInstalled as error:  # which must not end a training run at its first clip
            say(f"Showing the observations, as {config.id} cannot draw itself: {error}")
    return ObservationCamera(make_envs(config, count))
