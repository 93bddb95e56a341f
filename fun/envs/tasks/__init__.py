"""Small built-in tasks, each with a known best score."""

from fun.envs.tasks.base import Task
from fun.envs.tasks.compass import Compass
from fun.envs.tasks.corridors import NonMatch, TMaze
from fun.envs.tasks.water_maze import WaterMaze

TASKS: dict[str, type[Task]] = {
    "compass": Compass,
    "t_maze": TMaze,
    "non_match": NonMatch,
    "water_maze": WaterMaze,
}
