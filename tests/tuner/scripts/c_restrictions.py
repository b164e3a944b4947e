"""Restrictions as strings, lambdas and functions."""

from kernel_tuner import tune_kernel

code = "float tiled() { return 10 * outer + inner; }"
knobs = {"outer": [2, 4, 6], "inner": [1, 3, 4]}


def divides(outer, inner):
    return outer > inner > 1 and outer % inner == 0


def left(restrictions):
    rows, _ = tune_kernel("tiled", code, 1, [], knobs, restrictions=restrictions, verbose=True)
    return sorted(int(row["time"]) for row in rows)


assert left(["outer % inner == 0", "not (inner == 1 or outer == 4)"]) == [63]
assert left(["3 < outer / inner * 2 <= 4"]) == [21, 63]
assert left("outer == inner") == [44]
larger_by_five = lambda p: p["outer"] - p["inner"] == 5  # noqa: E731
assert left(larger_by_five) == [61]
assert left(divides) == [63]
