"""The run folder and the loggers. Knows no agent."""

from fun.runs.loggers import Logger, RunInfo

__all__ = ["Logger", "RunInfo"]
