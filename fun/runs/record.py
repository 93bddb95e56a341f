"""The names of a run's files."""

from fun.runs.episodes import EPISODES
from fun.runs.stored import CONFIG, SUMMARY

__all__ = ["CONFIG", "EPISODES", "SUMMARY"]
