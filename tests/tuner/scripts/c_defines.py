"""`defines` takes the place of the macros that are defined by default."""

from kernel_tuner import tune_kernel

code = """
#if defined(kernel_tuner) || defined(width) || defined(grid_size_x)
#error no default macro is expected
#endif
#ifndef AREA
#define AREA 0
#define BORDER 0
#define BASE 5
#endif
float area() { int width = AREA; return BASE + width + BORDER; }
"""
knobs = {"width": [2, 5], "height": [3]}
defines = {"AREA": "(width * height)", "BORDER": lambda p: 2 * (p["width"] + p["height"]), "BASE": 100}

rows, _ = tune_kernel("area", code, 1, [], knobs, defines=defines)
assert [row["time"] for row in rows] == [116, 131]
rows, _ = tune_kernel("area", code, 1, [], knobs, defines={})
assert [row["time"] for row in rows] == [5, 5]
