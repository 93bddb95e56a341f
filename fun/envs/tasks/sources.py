"""The built-in tasks' settings."""

from typing import Annotated, Any, Self

from gymnasium.spaces import Box
from pydantic import Field, model_validator

from fun.envs.cameras import Camera
from fun.envs.single import SingleEnv
from fun.envs.source import EnvSource
from fun.envs.spaces import Spaces
from fun.envs.tasks.base import Task
from fun.envs.tasks.compass import Compass
from fun.envs.tasks.corridors import NonMatch, TMaze
from fun.envs.tasks.maps import TaskCamera
from fun.envs.tasks.water_maze import WaterMaze
from fun.settings.schema import Size

TASKS: dict[str, type[Task]] = {"compass": Compass, "t_maze": TMaze, "non_match": NonMatch, "water_maze": WaterMaze}


class TaskSource(EnvSource):
    def spaces(self) -> Spaces:
        return self.make(1).spaces

    def make(self, count: int, threads: int = 1) -> Task:
        return TASKS[self.name](count, **self.parameters())

    def camera(self, count: int, threads: int = 1) -> Camera:
        return TaskCamera(self.make(count))

    @property
    def longest_episode(self) -> int:
        return self.make(1).time_limit


class CompassSource(TaskSource):
    radius: Size
    time_limit: Size


class CorridorSource(TaskSource):
    length: Size
    min_length: Size | None
    trials: Size

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_length and self.min_length > self.length:
            raise ValueError(f"min_length={self.min_length} is more than length={self.length}")
        return self


class WaterMazeSource(TaskSource):
    size: Annotated[int, Field(ge=2, le=1000)]
    trials: Size


class TaskEnv(SingleEnv):
    """What the tasks' Gymnasium ids make."""

    def __init__(self, task: str, **parameters: Any) -> None:
        self.task = TASKS[task](1, **parameters)
        super().__init__(self.task, self.task.spaces)
        self.observation_space = Box(-1, 1, self.observation_space.shape)
