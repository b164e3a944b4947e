"""What an accepted verdict says was done."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from kernelwright.verify.cases import Group, Leniency


def account_of(groups: Sequence[Group], guards: str) -> str:
    launches = sum(len(group.cases) + 1 for group in groups)
    shapes = len({group.cases[0].label for group in groups if not group.variation})
    extras = [guards]
    if any(case.junk for group in groups for case in group.cases):
        extras.append("junk in the outputs")
    extras += dict.fromkeys(group.variation.kind for group in groups if group.variation)
    ran = f"{launches} launches on {shapes} {'shapes' if shapes > 1 else 'shape'}"
    reach = "some" if any(group.shape.is_above_nominal for group in groups) else "none"
    what = "All that `observe` gives" if groups[0].cases[0].recipe.observe else "Every argument"
    return f"{what} matched in {ran} ({reach} above the nominal size), with {', '.join(extras)}."


def tolerance_used(leniencies: Collection[Leniency], precision: str | None) -> str:
    """For each inexact output, its rule at the nominal size and the loosest anywhere."""
    parts = []
    for name in sorted({leniency.name for leniency in leniencies}):
        own = sorted((one for one in leniencies if one.name == name), key=lambda one: (one.share, one.rule))
        nominal = [one for one in own if one.is_nominal]
        if not own[-1].share:
            parts.append(f"'{name}' {max((one.rule for one in own), key=len)}")
            continue
        loosest = f"within {own[-1].share:.2g} of its largest value at the loosest"
        parts.append(
            f"'{name}' {nominal[-1].rule} at the nominal size, and {loosest}" if nominal else f"'{name}' {loosest}"
        )
    if not parts:
        return "No tolerance was used: every value was exactly the original's."
    return f"The tolerance used{f', with --precision {precision}' if precision else ''}: {'; '.join(parts)}."
