"""`fun video`: one episode beside the agent's charts, encoded as it is played."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from PIL import Image

from fun.acting.episodes import first_episodes
from fun.acting.player import Player
from fun.agents.base import Agent
from fun.analysis.config import VideoConfig
from fun.analysis.trained import open_to_play
from fun.analysis.video.charts import WIDTH, Charts, Readings
from fun.envs import EnvSource
from fun.system.files import writing

LOWEST = 320  # pixels, which the charts need
FASTEST_GIF = 50  # browsers slow a faster one down


class Film:
    """Plays an episode as it is iterated over, and gives a picture for each step."""

    def __init__(self, agent: Agent, env: EnvSource, seed: int, greedy: bool, max_steps: int) -> None:
        self.agent, self.env, self.seed, self.greedy, self.max_steps = agent, env, seed, greedy, max_steps
        self.score, self.steps, self.finished = 0.0, 0, False

    def __iter__(self) -> Iterator[Image.Image]:
        readings, charts = Readings(self.agent), Charts()
        with closing(self.env.camera(1)) as camera:
            player = Player(self.agent, camera, 1, self.env.clip_rewards)
            # The key of `fun eval episodes=1`, so that it is the same episode.
            for moment in first_episodes(player, [self.seed, 0], self.greedy, self.max_steps):
                self.score, self.steps = self.score + float(moment.step.reward[0]), self.steps + 1
                self.finished = bool(moment.step.terminated[0])
                charts.add(readings.take(moment.outputs), readings.turned)
                scene = Image.fromarray(camera.pictures[0])
                zoom = -(-LOWEST // scene.height)
                width, height = zoom * scene.width, zoom * scene.height
                # H.264 wants even sides.
                frame = Image.new("RGB", (width + width % 2 + WIDTH, height + height % 2))
                frame.paste(scene.resize((width, height), Image.Resampling.NEAREST))
                frame.paste(charts.draw(f"step {self.steps:,}    score {self.score:,.6g}", height), (width, 0))
                yield frame


def _with_palette(picture: Image.Image) -> av.VideoFrame:
    """FFmpeg's own conversion for a GIF has fixed colours."""
    indexed, argb = picture.quantize(method=Image.Quantize.FASTOCTREE), np.full((256, 4), 255, np.uint8)
    colours = np.array(indexed.getpalette()).reshape(-1, 3)
    argb[: len(colours), 1:] = colours
    return av.VideoFrame.from_ndarray((np.asarray(indexed), argb), format="pal8")


def encode(pictures: Iterable[Image.Image], file: BinaryIO | str, kind: str, fps: int) -> None:
    """`kind` is mp4 or gif."""
    with av.open(file, "w", format=kind) as container:
        if kind == "gif":
            stream: Any = container.add_stream("gif", min(fps, FASTEST_GIF), pix_fmt="pal8")
        else:
            stream = container.add_stream("libx264", fps, {"preset": "veryfast", "crf": "20"}, pix_fmt="yuv420p")
        for index, picture in enumerate(pictures):
            if index == 0:
                stream.codec_context.width, stream.codec_context.height = picture.size
            frame = _with_palette(picture) if kind == "gif" else av.VideoFrame.from_ndarray(np.asarray(picture))
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def run(config: VideoConfig) -> dict[str, Any]:
    trained, label = open_to_play(config)
    env = trained.config.env
    film = Film(trained.agent, env, config.seed, config.greedy, config.step_limit(env))
    out = Path(config.out or Path(config.run, "video.mp4")).expanduser()
    with writing(out) as draft:
        # By name, as PyAV prints a traceback for each write to a Python file that fails. "a:b.mp4" would be a URL.
        encode(film, str(draft.absolute()), out.suffix[1:].lower(), config.fps or env.steps_per_second)
    return {"out": str(out), **label, "return": film.score, "length": film.steps, "cut_off": not film.finished}
