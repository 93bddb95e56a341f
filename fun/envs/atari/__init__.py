"""Atari, through ale-py."""

from fun.envs.atari.source import Atari

__all__ = ["Atari"]
