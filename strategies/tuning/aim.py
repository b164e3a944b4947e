"""Which timed shape the next rewrite is for, and so which kernel it starts from."""

from __future__ import annotations

import itertools
import math

from kernelwright.history.defence import CHAMPION
from kernelwright.kernel.results import ORIGINAL, Choice, Speedup
from kernelwright.workbench.contest import Contest
from kernelwright.workbench.tournament import Tournament

_TRIES = 2
"""At one shape, before the next has its turn."""


def gains_at(contest: Contest) -> list[Speedup]:
    """Each winner's over the one before. Unlike two times from different moments, they are free of drift."""
    return [win.confirmation.speedup for win in contest.wins if win.confirmation and win.confirmation.speedup]


def weakest_first(tournament: Tournament) -> list[Contest]:
    """By their gain so far; of equals, the largest first."""

    def strength(contest: Contest) -> tuple[float, int]:
        return math.prod(gain.judged[0] for gain in gains_at(contest)), -contest.workload.nbytes

    return sorted(tournament.contests, key=strength)


def aims(tournament: Tournament) -> list[Contest]:
    """The weakest first. It may be at its limit already, so while right rewrites miss it, the others take turns."""
    ranked = weakest_first(tournament)
    latest = (t for name, t in reversed(ranked[0].trials.items()) if not name.startswith((ORIGINAL, CHAMPION)))
    misses = sum(trial.verdict.accepted for trial in itertools.takewhile(lambda trial: not trial.won, latest))
    turn = misses // _TRIES % len(ranked)
    return [*ranked[turn:], *ranked[:turn]]


def next_parent(tournament: Tournament) -> Choice:
    """The best so far, at the shape whose turn it is."""
    return aims(tournament)[0].best


def aim_of(tournament: Tournament, parent: Choice) -> Contest:
    """The first in turn of the shapes where `parent` is the best, or else of all."""
    return min(aims(tournament), key=lambda contest: contest.best != parent)
