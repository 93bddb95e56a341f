"""`fun inspect`: one page on whether an agent's goals matter, and what they mean."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from joblib import cpu_count
from torch import Tensor

from fun.acting.player import Player
from fun.agents import FeudalAgent
from fun.analysis.config import EvalConfig, InspectConfig, Playing
from fun.analysis.documents import Page
from fun.analysis.goals.figures import draw_goals, draw_maps, draw_votes
from fun.analysis.goals.interventions import steerable
from fun.analysis.goals.recording import Recorder, cheapest_camera
from fun.analysis.goals.reliance import evaluate_swapped
from fun.analysis.goals.studies import Occupancy, occupancy, peaks, subgoal_votes, typical_goals
from fun.analysis.trained import Trained, open_to_play
from fun.system.console import say
from fun.system.files import writing

NUM_ENVS = 32
RELIANCE = {
    "own goals": "return_own_goals",
    "another episode's goals": "return_mean",
    "random actions": "return_random_actions",
    "goal reliance": "goal_reliance",
    "its 95% interval": "goal_reliance_interval",
    "obedience": "obedience",
}


class Findings(NamedTuple):
    swapped: dict[str, Any]  # as from `fun eval goals=swapped`
    goals: Tensor  # of the first episode
    pool: Tensor  # goals from all episodes
    held: dict[str, Tensor]
    maps: dict[str, Occupancy]
    map_steps: int
    votes: np.ndarray
    peaks: list[int]
    frames: list[np.ndarray]  # one from the middle of the first episode, then those at the peaks


def run(config: InspectConfig) -> dict[str, Any]:
    trained, label = open_to_play(config)
    agent = steerable(trained, "fun inspect")
    out = Path(config.out or Path(config.run, "inspect.html")).expanduser()
    with writing(out) as draft, TemporaryFile(dir=out.parent) as scratch:
        found = _study(trained, agent, config, scratch)
        draft.write_bytes(_page(trained, label["env_changes"], found, config).html())
    return {
        "out": str(out),
        **label,
        "returns": {name: played.score for name, played in found.maps.items()},
        "map_steps": found.map_steps,
        "subgoal_steps": found.peaks,
        **{key: value for key, value in found.swapped.items() if key.startswith(("goal_reliance", "obedience"))},
    }


def _study(trained: Trained, agent: FeudalAgent, config: InspectConfig, scratch: BinaryIO) -> Findings:
    env, playing = trained.config.env, {name: getattr(config, name) for name in Playing.model_fields}
    swapping = EvalConfig(**playing, episodes=config.reliance_episodes, goals="swapped", num_envs=NUM_ENVS)
    say("Measuring goal reliance, and recording the goals.")
    recorder = Recorder(trained, scratch)
    swapped = evaluate_swapped(trained, agent, swapping, cpu_count(), recorder, recorder.make_camera)
    latents, goals, pool = recorder.tensors()
    votes = subgoal_votes(agent, latents, goals, config.lookahead)
    steps = peaks(votes, config.subgoals, apart=max(1, min(agent.stack[0].horizon, len(votes) // 20)))
    frames, background = recorder.frames.pictures([len(votes) // 2, *steps]), recorder.frames.background()
    say("Holding each goal.")
    held = {f"goal {index + 1}": goal for index, goal in enumerate(typical_goals(pool, config.held_goals))}
    map_steps = min(config.map_steps, config.step_limit(env))
    with closing(cheapest_camera(trained, config.episodes, cpu_count())) as camera:
        player = Player(agent, camera, config.episodes, env.clip_rewards)
        maps = {
            name: occupancy(player, camera, background, goal, config.seed, config.greedy, map_steps)
            for name, goal in {"own goals": None, **held}.items()
        }
    return Findings(swapped, goals, pool, held, maps, map_steps, votes, steps, frames)


def verdict(swapped: dict[str, Any]) -> tuple[bool, str]:
    """Whether the Worker is shown to rely on its goals, and that in words."""
    caution = "The pictures below describe the goals, but are no evidence that the agent uses them to score."
    if swapped["goal_reliance"] is None:
        return False, f"Goal reliance is unknown: {swapped['goal_reliance_unknown']}. {caution}"
    if swapped["goal_reliance_interval"][0] <= 0:
        return False, f"The score does not clearly fall under another episode's goals. {caution}"
    return True, "The Worker relies on its goals: the score falls under those of another episode."


def _page(trained: Trained, changes: dict[str, Any], found: Findings, config: InspectConfig) -> Page:
    env, (relies, in_words) = trained.config.env, verdict(found.swapped)
    page = Page(f"The goals of {Path(config.run).expanduser().resolve().name}")
    page.add("p", f"FuN on {env.label} after {trained.steps:,} steps, at the level of the Worker's own Manager.")
    for key, change in changes.items():
        page.add("p", f"Played with env.{key}={change['now']}; in training it was {change['training']}.")
    page.section("Goal reliance", in_words)
    page.table([{label: found.swapped[key] for label, key in RELIANCE.items()}])
    page.add(
        "p",
        f"The scores are means over {config.reliance_episodes} episodes of up to {config.step_limit(env):,} steps, "
        f"with {'greedy' if config.greedy else 'sampled'} actions. Reliance is the share of the agent's lead over "
        "random actions that it loses when its Worker gets another episode's goals: 0 if the Worker ignores them. "
        "Obedience is how much more the state then moves along those goals.",
    )
    page.section(
        "Sub-policies" if relies else "Play under held goals",
        f"Each goal was recorded from the Manager and then held for {config.episodes} episodes, each cut off after "
        f"{found.map_steps:,} steps; the scores are for those steps. A map shows for what share of the time each place "
        "is taken: in a built-in task by the agent, and elsewhere by anything that moves. Goals that mean different "
        "things to the Worker give different maps, though with few episodes chance does too.",
    )
    page.picture(draw_maps(found.frames[0], found.maps), "Where the agent spends its time under each goal")
    page.section(
        "Sub-goals" if relies else "Frames that the goals point to",
        f"In the first episode under its own goals, each step votes for the frame, among the next {config.lookahead}, "
        "that lies most nearly in the direction of its goal. "
        + (
            "The peaks are candidates for the Manager's waypoints."
            if relies
            else "Goals that go unused have peaks too."
        ),
    )
    page.picture(draw_votes(found.votes, found.peaks, found.frames[1:]), "Votes for each step, and the peaks' frames")
    page.section(
        "The goals over that episode",
        "On the left, the goals along their two principal axes, with the held ones marked. On the right, how "
        "alike the goals of any two of its early steps are: a block on the diagonal is a goal that lasts.",
    )
    marked = {name: goal.numpy() for name, goal in found.held.items()}
    page.picture(draw_goals(found.goals.numpy(), found.pool.numpy(), marked), "A map of the goals, and their cosines")
    return page
