"""The built-in tasks, drawn from above."""

import numpy as np
from PIL import Image, ImageDraw

from fun.envs.cameras import Camera
from fun.envs.tasks.base import MOVES, Task
from fun.envs.tasks.compass import Compass
from fun.envs.tasks.corridors import ARM, Corridor
from fun.envs.tasks.water_maze import WaterMaze

SIDE = 160  # of the pictures that are drawn here
MOST_CELLS = 40  # along a side; beyond that a cell would be too small to see
WALL, FLOOR, TARGET, AGENT = (40, 44, 52), (232, 232, 226), (70, 170, 100), (200, 50, 50)
Cells = tuple[int, int, int, int]  # a rectangle: left, bottom, right and top, inclusive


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
