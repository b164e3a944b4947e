"""Replays rows, and rejects a reward that does not follow from its actions."""

from __future__ import annotations

import functools
from collections.abc import Iterable

from kernelwright.leaderboard.contest import Contest, InvalidRowError, PolicyError
from kernelwright.leaderboard.results import Row

_ROUNDING = 1e-6
"""A spreadsheet may drop a reward's last digits."""


def faults(contest: Contest, rows: Iterable[Row]) -> list[str]:
    """One line for each row that fails."""
    replay = functools.cache(contest.replay)
    found = []
    for row in rows:
        try:
            reward = replay(row.name, row.command)
        except (InvalidRowError, PolicyError) as error:
            found.append(f"{row.name}, run {row.run}: {error.message}")
            continue
        if abs(reward - row.reward) > _ROUNDING:
            found.append(
                f"{row.name}, run {row.run}: The reward is {row.reward:.8g}, but its actions give {reward:.8g}."
            )
    return found
