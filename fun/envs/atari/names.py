"""The names of the Atari games, however they are typed, and the protocols that their Gymnasium ids stand for."""

import re
from typing import Any

import gymnasium as gym
from ale_py import roms
from ale_py.registration import rom_id_to_name

from fun.errors import near_matches

# ale-py bundles these ROMs, but ends the process when asked to play them alone.
TWO_PLAYER_GAMES = {"combat", "joust", "maze_craze", "warlords"}
# Those that differ from the ROM's name by more than case and punctuation.
TITLES = {
    "Montezuma's Revenge": "montezuma_revenge",
    "James Bond 007": "jamesbond",
    "Robot Tank": "robotank",
    "Up and Down": "up_n_down",
    "Pitfall II": "pitfall2",
    "Atlantis II": "atlantis2",
    "3D Tic-Tac-Toe": "tic_tac_toe_3d",
}
ID = re.compile(r"(?P<space>ale/)?(?P<title>.*?)(?P<kind>noframeskip|deterministic)?(?:-(?P<version>v\d+))?", re.S)


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def read_name(typed: str) -> tuple[str, dict[str, Any]]:
    """The ROM, such as `ms_pacman` for `Ms. Pac-Man` or `ALE/MsPacman-v5`, and the settings that an id implies."""
    parts: Any = ID.fullmatch(typed.strip().lower())
    known = {_letters(name): TITLES.get(name, name) for name in [*roms.get_all_rom_ids(), *TITLES]}
    rom = known.get(_letters(parts["title"]))
    if rom is None:
        raise ValueError(f"unknown Atari game.{near_matches(parts['title'], set(known.values()) - TWO_PLAYER_GAMES)}")
    if rom in TWO_PLAYER_GAMES:
        raise ValueError("this game needs two players")
    is_id = parts["space"] or parts["kind"] or parts["version"]
    return rom, _protocol(rom, bool(parts["space"]), parts["kind"], parts["version"]) if is_id else {}


def _protocol(rom: str, in_namespace: bool, kind: str | None, version: str | None) -> dict[str, Any]:
    """With no version, an id means its latest, as in Gymnasium."""
    name = rom_id_to_name(rom)
    if kind:
        # ale-py no longer registers the Deterministic ids. They were the NoFrameskip ones, with a fixed skip.
        registered = f"{'ALE/' * in_namespace}{name}NoFrameskip-{version or 'v4'}"
    else:
        registered = f"ALE/{name}-v5" if version in (None, "v5") else f"{'ALE/' * in_namespace}{name}-{version}"
    advice = f"Use ALE/{name}-v5 for sticky actions, or {rom} for none"
    if registered not in gym.registry:
        raise ValueError(f"ale-py has no such id. {advice}")
    kwargs = gym.registry[registered].kwargs
    if not isinstance(kwargs["frameskip"], int):
        raise ValueError(f"this id repeats each action for a random number of frames, which fun cannot. {advice}")
    settings = {
        "sticky_actions": kwargs["repeat_action_probability"],
        "full_action_space": kwargs["full_action_space"],
        "max_frames": kwargs["max_num_frames_per_episode"],
    }
    if kind == "noframeskip":  # which leaves the skipping to a wrapper, and so to env.frame_skip
        return settings
    # With a skip of 4, the blinking lasers of Space Invaders were invisible.
    return settings | {"frame_skip": (3 if rom == "space_invaders" else 4) if kind else kwargs["frameskip"]}


def rom_name(typed: str) -> str:
    return read_name(typed)[0]
