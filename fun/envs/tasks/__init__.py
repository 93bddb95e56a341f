"""Small built-in tasks, each with a known best score."""

from fun.envs.tasks.base import Task
from fun.envs.tasks.compass import Compass

TASKS: dict[str, type[Task]] = {"compass": Compass}
