"""`fun inspect`: one page on what an agent's goals mean."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from joblib import cpu_count
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from fun.acting.player import Player
from fun.analysis.config import EvalConfig, InspectConfig, Playing
from fun.analysis.documents import Page, shown, writing
from fun.analysis.evaluate import evaluate
from fun.analysis.goals.studies import Haunts, Reel, haunts, peaks, record, subgoal_votes, typical_goals
from fun.analysis.trained import load_trained
from fun.nets.chunked import use_threads
from fun.system.console import say

COLUMNS = 6
MATRIX_STEPS = 500
RELIANCE = {
    "own goals": "return_own_goals",
    "another game's goals": "return_mean",
    "random actions": "return_random_actions",
    "goal reliance": "goal_reliance",
    "its 95% interval": "goal_reliance_interval",
    "obedience": "obedience",
}


def run(config: InspectConfig) -> dict[str, Any]:
    use_threads(1)
    trained = load_trained(config.run, config.checkpoint, config.device, config.precision)
    agent, env = trained.feudal("fun inspect"), trained.config.env
    out = Path(config.out or Path(config.run, "inspect.html")).expanduser()
    with writing(out) as draft:
        with closing(env.camera(config.episodes, cpu_count())) as camera, TemporaryFile() as file:
            say("Recording the agent's goals.")
            player, reel = Player(agent, camera, config.episodes, env.clip_rewards), Reel(file)
            latents, goals, pool = record(player, camera, reel, config)
            votes = subgoal_votes(agent, latents, goals, config.lookahead)
            waypoints = peaks(votes, config.subgoals, apart=max(1, min(agent.stack[0].horizon, len(votes) // 20)))
            (example, *frames), background = reel.pictures([len(votes) // 2, *waypoints]), reel.background()
            held = {f"goal {index + 1}": goal for index, goal in enumerate(typical_goals(pool, config.held_goals))}
            maps = {}
            for name, goal in {"own goals": None, **held}.items():
                say(f"Playing under {name}.")
                maps[name] = haunts(player, camera, background, goal, config)
        say("Measuring goal reliance.")
        playing = config.model_dump(include=set(Playing.model_fields))
        swapping = EvalConfig(**playing, episodes=config.reliance_episodes, goals="swapped", num_envs=32)
        swapped = evaluate(trained, swapping, cpu_count())

        page = Page(f"The goals of {Path(config.run).expanduser().resolve().name}")
        page.add("p", f"FuN on {env.label} after {trained.steps:,} steps, at the level of the Worker's own Manager.")
        page.section(
            "Sub-policies",
            f"Each goal was recorded from the Manager and then held for {config.episodes} whole games. A map shows for "
            "what share of the time each place is taken: in a built-in task by the agent, and elsewhere by anything "
            "that moves. Goals that mean different things to the Worker give different maps.",
        )
        page.picture(_draw_haunts(example, maps), "Where the agent spends its time under each goal")
        page.section(
            "Sub-goals",
            f"In one game, each step votes for the frame, among the next {config.lookahead}, that lies most nearly in "
            "the direction of its goal. The peaks are the Manager's waypoints.",
        )
        page.picture(_draw_votes(votes, waypoints, frames), "Votes for each step, and the frames at the peaks")
        page.section(
            "The goals over that game",
            "On the left, the goals along their two principal axes, with the held ones marked. On the right, how "
            "alike the goals of any two steps are: a block on the diagonal is a goal that lasts.",
        )
        marked = {name: goal.numpy() for name, goal in held.items()}
        page.picture(_draw_goals(goals.numpy(), pool.numpy(), marked), "A map of the goals, and their cosines")
        page.section(
            "Goal reliance",
            f"Mean scores over {config.reliance_episodes} games. Reliance is the share of the agent's lead over random "
            "actions that it loses when its Worker gets another game's goals: 0 if the Worker ignores them. It has no "
            "value unless that lead is clear. Obedience is how much more the state then moves along those goals.",
        )
        page.table([{label: swapped[key] for label, key in RELIANCE.items()}])
        draft.write_bytes(page.html())
    return {
        "out": str(out),
        "checkpoint_steps": trained.steps,
        "returns": {name: found.score for name, found in maps.items()},
        "subgoal_steps": waypoints,
        **{key: swapped[key] for key in ("goal_reliance", "goal_reliance_interval", "obedience")},
    }


def _gallery(titles: list[str], shape: tuple[int, ...], above: float = 0) -> tuple[Figure, list[Axes]]:
    """A panel for each title, under a band that is `above` inches high."""
    rows, height = max(1, -(-len(titles) // COLUMNS)), 0.6 + 1.9 * min(shape[0] / shape[1], 2)
    figure = Figure(figsize=(12, above + rows * height), layout="constrained")
    grid = figure.add_gridspec(rows + 1, COLUMNS, height_ratios=[above or 1e-3, *[height] * rows])
    panels = [figure.add_subplot(grid[COLUMNS + index], xticks=[], yticks=[]) for index in range(len(titles))]
    for panel, title in zip(panels, titles, strict=True):
        panel.set_title(title, fontsize="medium")
    return figure, [figure.add_subplot(grid[0, :]), *panels] if above else panels


def _draw_haunts(example: np.ndarray, maps: dict[str, Haunts]) -> Figure:
    titles = [f"{name}\nscore {shown(found.score)}, {found.length:,.0f} steps" for name, found in maps.items()]
    figure, (first, *panels) = _gallery(["a frame", *titles], example.shape)
    first.imshow(example, interpolation="nearest")
    scale = PowerNorm(0.5, 0, max(1e-9, *(found.share.max() for found in maps.values())))
    for panel, found in zip(panels, maps.values(), strict=True):
        image = panel.imshow(found.share, cmap="inferno", norm=scale, interpolation="nearest")
    figure.colorbar(image, ax=panels, label="share of the time", shrink=0.7, pad=0.02)
    return figure


def _draw_votes(votes: np.ndarray, waypoints: list[int], frames: list[np.ndarray]) -> Figure:
    titles = [f"step {step:,}, votes: {votes[step]}" for step in waypoints]
    figure, (band, *panels) = _gallery(titles, frames[0].shape if frames else (1, 1), above=2)
    band.vlines(np.arange(len(votes)), 0, votes)
    band.plot(waypoints, votes[waypoints], "o", color="firebrick")
    band.set(xlabel="step", ylabel="votes")
    for panel, frame in zip(panels, frames, strict=True):
        panel.imshow(frame, interpolation="nearest")
    return figure


def _draw_goals(goals: np.ndarray, pool: np.ndarray, held: dict[str, np.ndarray]) -> Figure:
    figure = Figure(figsize=(12, 4.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    centre = pool.mean(0)
    variances, directions = np.linalg.eigh((pool - centre).T @ (pool - centre))
    plane, explained = directions.take([-1, -2], axis=1, mode="wrap"), variances[-2:].sum() / (variances.sum() or 1)
    left.scatter(*((pool - centre) @ plane).T, s=4, color="0.85")
    path = left.scatter(*((goals - centre) @ plane).T, c=np.arange(len(goals)), s=12)
    for name, goal in held.items():
        left.plot(*((goal - centre) @ plane), "X", color="firebrick", markersize=9, markeredgecolor="white")
        label = left.annotate(name, (goal - centre) @ plane, (8, 8), textcoords="offset points", color="firebrick")
        label.set_bbox({"facecolor": "white", "linewidth": 0, "alpha": 0.8, "pad": 1})
    left.set(xticks=[], yticks=[], xlabel=f"{explained:.0%} of the goals' variance; other games are grey")
    figure.colorbar(path, label="step")
    some = goals[:: -(-len(goals) // MATRIX_STEPS)]
    figure.colorbar(right.imshow(some @ some.T, cmap="magma", extent=(0, len(goals), len(goals), 0)), label="cosine")
    right.set(xlabel="step", ylabel="step")
    return figure
