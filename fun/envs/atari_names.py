"""The names of the Atari games, however they are typed."""

import re

from fun.errors import near_matches

# ale-py bundles these ROMs, but ends the process when asked to play them alone.
TWO_PLAYER_GAMES = {"combat", "joust", "maze_craze", "warlords"}


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def rom_name(typed: str) -> str:
    """`ms_pacman` from that, `MsPacman`, `Ms. Pac-Man`, `ALE/MsPacman-v5` or `MsPacmanNoFrameskip-v4`."""
    from ale_py import roms

    known = {_letters(rom): rom for rom in roms.get_all_rom_ids()}
    bare = re.sub(r"^ale/|(noframeskip|deterministic)?-v\d+$", "", typed.strip().lower())
    rom = known.get(_letters(bare))
    if rom is None:
        raise ValueError(f"unknown Atari game.{near_matches(bare, set(known.values()) - TWO_PLAYER_GAMES)}")
    if rom in TWO_PLAYER_GAMES:
        raise ValueError("this game needs two players")
    return rom
