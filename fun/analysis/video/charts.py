"""What an agent thinks at each step, drawn as moving curves beside its episode."""

import math
from collections import defaultdict, deque
from functools import cache
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont

from fun.agents.base import Agent
from fun.agents.feudal.agent import FeudalAgent
from fun.objectives.directions import cosine
from fun.objectives.feudal import intrinsic_reward

SPAN = 120  # steps in view
WIDTH, MARGIN, LINE = 320, 8, 18  # pixels
MOST_VALUES = 5  # more curves would be too flat to read
TURN = 45  # degrees from the goal at the last mark
PAPER, INK, FAINT, MARK = (20, 22, 28), (225, 225, 225), (70, 74, 84), (150, 110, 30)
COLOURS = [(110, 180, 255), (200, 150, 255), (120, 220, 140), (255, 190, 70)]


class Readings:
    """Follows one episode from its first step."""

    def __init__(self, agent: Agent) -> None:
        self.agent, self.steps, self.turned = agent, 0, False
        if isinstance(agent, FeudalAgent):
            shape = (2, agent.stack[0].horizon, 1, agent.config.width)
            self.origins, self.goals = torch.zeros(shape, device=agent.device)  # of the last c steps

    @torch.inference_mode()
    def take(self, outputs: Any) -> dict[str, float]:
        values = self.agent.values(outputs)
        # FuN's intrinsic critics would crowd the picture.
        names = [name for name in values if not (isinstance(self.agent, FeudalAgent) and "_intrinsic" in name)][
            :MOST_VALUES
        ]
        readings = {
            f"{name.removesuffix('extrinsic').replace('_', ' ').strip()} value".lstrip(): float(values[name])
            for name in names
        }
        if isinstance(self.agent, FeudalAgent):
            manager, now = self.agent.stack[0], outputs.managers[0]
            age = torch.full((1, 1), self.steps - 1, device=self.agent.device)
            earned = intrinsic_reward(self.origins, self.goals[:, None], now.latent, age, manager.horizon)
            self.origins = torch.cat([self.origins[1:], manager.origin(now.latent)])
            self.goals = torch.cat([self.goals[1:], now.goal])
            if self.steps == 0:
                self.marked = now.goal
            angle = math.degrees(cosine(now.goal, self.marked).clamp(-1, 1).acos())
            self.turned = angle >= TURN
            if self.turned:
                self.marked = now.goal
            readings |= {"intrinsic reward": float(earned), "degrees since the goal last turned": angle}
        self.steps += 1
        return readings


@cache
def _letter(character: str) -> tuple[Image.Image, float]:
    """Kept, as setting the type anew for each frame would take most of a video's time."""
    font, shape = ImageFont.load_default(13), Image.new("L", (LINE, LINE))
    ImageDraw.Draw(shape).text((0, 0), character, 255, font)
    return shape, font.getlength(character)


def _write(picture: Image.Image, text: str, top: int, colour: tuple[int, int, int]) -> None:
    left = float(MARGIN)
    for shape, width in map(_letter, text):
        picture.paste(colour, (round(left), top), shape)
        left += width


class Charts:
    """A curve of the latest steps for each reading, one below the other."""

    def __init__(self) -> None:
        self.curves: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=SPAN))
        self.turns: deque[bool] = deque(maxlen=SPAN)
        self.ranges: dict[str, tuple[float, float]] = {}  # they only widen, so that the curves hold still

    def add(self, readings: dict[str, float], turned: bool) -> None:
        self.turns.append(turned)
        for name, value in readings.items():
            self.curves[name].append(value)
            low, high = self.ranges.get(name, (-1e-3, 1e-3))
            self.ranges[name] = (min(low, value), max(high, value))

    def draw(self, heading: str, height: int) -> Image.Image:
        picture = Image.new("RGB", (WIDTH, height), PAPER)
        pen, band = ImageDraw.Draw(picture), (height - LINE - MARGIN) // len(self.curves)
        xs = np.linspace(MARGIN, WIDTH - MARGIN, SPAN)[-len(self.turns) :]
        _write(picture, heading, MARGIN // 2, INK)
        for index, (name, values) in enumerate(self.curves.items()):
            top, colour = LINE + MARGIN + index * band, COLOURS[index % len(COLOURS)]
            floor, ceiling = top + band - MARGIN, top + LINE
            zero, *ys = np.interp([0, *values], self.ranges[name], (floor, ceiling))
            for x in xs[np.array(self.turns)]:
                pen.line([x, ceiling, x, floor], MARK)
            pen.line([MARGIN, zero, WIDTH - MARGIN, zero], FAINT)
            pen.line(list(zip(xs, ys, strict=True)), colour, width=2)
            _write(picture, f"{name}  {values[-1]:.2f}", top, colour)
        return picture
