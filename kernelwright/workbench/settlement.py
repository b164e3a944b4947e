"""Settles what ships for several timed shapes, and what it gains at each."""

from __future__ import annotations

import functools
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kernelwright.kernel.knobs import spelled
from kernelwright.kernel.results import Choice, Confirmation, Dispatch, Dispatcher, Field, Speedup, Verdict
from kernelwright.sweep.confirm import MIN_GAIN
from kernelwright.workbench.contest import Contest
from kernelwright.workbench.protocol import Workbench
from kernelwright.workbench.variants import BASELINE, NEAR

log = logging.getLogger(__name__)

_SWEPT_NEAR, _MAX_ALL_ROUNDERS = 1.06, 3
"""A sweep's few launches are only a hint of what is near the best."""
_SUSPECT = 0.95
"""A variant that seems this much slower than the original gives way to it, even where noise may be the cause."""
_CHOOSING_MS = 1e-5
"""What a compare and a jump may cost, with the code at another address."""
_MAX_PLANS = 4
_UNWRITABLE = ("unsupported", "compile_error")
"""These reasons say nothing against a variant."""


@dataclass(frozen=True)
class Settlement:
    """What ships, with its own times beside the original's."""

    dispatch: Dispatch
    dispatcher: Dispatcher | None
    """None for a single variant."""
    speedups: tuple[Speedup | None, ...]
    """By shape. None where the original's own binary runs."""
    warnings: tuple[str, ...]
    dropped: tuple[tuple[Choice, Verdict], ...]
    """Those that turned out wrong."""


def settle(workbench: Workbench, contests: Sequence[Contest], baseline: Choice) -> Settlement:
    """No shape gets slower, and nothing ships that was seen to be wrong: either has the plan made again."""
    field, warnings, dropped = _field(contests, baseline), list[str](), dict[int, Verdict]()

    def settled(dispatch: Dispatch, dispatcher: Dispatcher | None, speedups: Sequence[Speedup | None]) -> Settlement:
        wrong = tuple((field.contenders[position], verdict) for position, verdict in dropped.items())
        notes = (f"{_name(choice)} was dropped ({verdict.reason}): {verdict.detail}" for choice, verdict in wrong)
        return Settlement(dispatch, dispatcher, tuple(speedups), (*warnings, *notes), wrong)

    for _ in range(_MAX_PLANS if any(field.winners) else 0):
        dispatch = workbench.plan_dispatch(field)
        warnings += dispatch.warnings
        dropped |= dispatch.dropped
        if dispatch.variants == (baseline,):
            break
        dispatcher = workbench.dispatcher(dispatch) if len(dispatch.variants) > 1 else None
        rejection = dispatcher.verdict if dispatcher and not dispatcher.verdict.accepted else None
        if rejection and rejection.reason in _UNWRITABLE:
            warnings.append(f"No dispatcher can ship, so one variant serves every shape. {rejection}")
            field = replace(field, may_dispatch=False, accused=())
            continue
        found = [] if rejection else list(_confirmed(workbench, contests, dispatch))
        if rejection := rejection or found[-1].verdict:
            warnings.append(f"What was about to ship failed, so the plan was made again. {rejection}")
            sizes = (*field.doubtful_sizes, *(edge.sizes for edge in dispatch.edges))
            field = replace(field, accused=tuple(map(field.contenders.index, dispatch.variants)), doubtful_sizes=sizes)
            continue
        speedups = [confirmation.speedup for confirmation in found]
        is_original = [dispatch.choice_at(contest.workload) == baseline for contest in contests]
        slower = [n for n, speedup in enumerate(speedups) if speedup and _is_slower(speedup, is_original[n])]
        if not slower:
            if any(confirmation.confirmed for confirmation in found):
                return settled(dispatch, dispatcher, speedups)
            warnings.append("The winners were dropped: their gains did not repeat.")
            break
        for n in slower:
            log.info("at %s it is slower than the original: %s", contests[n].workload.name, speedups[n])
        pinned = sorted({*field.pinned, *(n for n in slower if not is_original[n])})
        field = replace(field, pinned=tuple(pinned), accused=())
    else:
        if any(field.winners):
            warnings.append(
                "Some shapes have faster winners, but each way to ship them failed, or slowed another shape."
            )
        untried = Verdict("wrong_output", "What it was to ship in failed.")
        dropped = {position: untried for position in field.accused if position != BASELINE} | dropped
    return settled(Dispatch((baseline,)), None, [None] * len(contests))


def _name(choice: Choice) -> str:
    return " with ".join(filter(None, (choice.candidate.name, spelled(choice.values))))


def _confirmed(workbench: Workbench, contests: Sequence[Contest], dispatch: Dispatch) -> Iterator[Confirmation]:
    for shape, contest in enumerate(contests):
        confirmation = contest.attempt(functools.partial(workbench.confirm_dispatch, dispatch, shape=shape))
        yield confirmation
        if confirmation.verdict:
            return


def _is_slower(speedup: Speedup, is_original: bool) -> bool:
    if is_original:
        return speedup.interval[1] < 1 / MIN_GAIN and speedup.challenger_ms - speedup.baseline_ms > _CHOOSING_MS
    return speedup.interval[1] < 1 or speedup.ratio < _SUSPECT


def _field(contests: Sequence[Contest], baseline: Choice) -> Field:
    contenders = [baseline]
    for choice in (*(contest.best for contest in contests), *_promising(contests), *_all_rounders(contests)):
        if choice not in contenders:
            contenders.append(choice)
    winners = tuple(contenders.index(contest.best) for contest in contests)
    lost = [[_is_slower(speedup, False) for _, speedup in _challenges(contest)] for contest in contests]
    pinned = tuple(n for n, each in enumerate(lost) if winners[n] == BASELINE and each and all(each))
    return Field(tuple(contenders), winners, pinned)


def _challenges(contest: Contest) -> Iterator[tuple[Choice, Speedup]]:
    for trial in contest.trials.values():
        if trial.choice and trial.confirmation and trial.confirmation.speedup:
            yield trial.choice, trial.confirmation.speedup


def _promising(contests: Sequence[Contest]) -> Iterator[Choice]:
    """Each shape's last challenger that seemed faster than its best, but had too few samples to show it."""
    for contest in contests:
        yield from [choice for choice, speedup in _challenges(contest) if speedup.ratio > NEAR][-1:]


def _all_rounders(contests: Sequence[Contest]) -> Iterator[Choice]:
    """Configurations that are near the best at several shapes, and so may spare a variant, though they won none."""
    choices: dict[object, Choice] = {}
    near: dict[object, set[int]] = {}
    failed = set[object]()
    for shape, contest in enumerate(contests):
        times: dict[object, float] = {}
        for name, trial in contest.trials.items():
            for row in trial.sweep.measurements if trial.sweep else ():
                key: object = name, *row.values.items()
                choices[key] = Choice(trial.candidate, row.values)
                if row.failed or not trial.verdict.accepted:
                    failed.add(key)
                elif row.status == "ok" and row.time_ms:
                    times[key] = row.time_ms
        best = min(times.values(), default=math.inf)
        for key in (key for key, time in times.items() if time <= _SWEPT_NEAR * best):
            near.setdefault(key, set()).add(shape)
    near = {key: shapes for key, shapes in near.items() if key not in failed}
    for _ in range(_MAX_ALL_ROUNDERS):
        widest = max(near, key=lambda key: len(near[key]), default=None)
        if widest is None or len(near[widest]) < 2:
            return
        yield choices[widest]
        near = {key: shapes - near[widest] for key, shapes in near.items()}
