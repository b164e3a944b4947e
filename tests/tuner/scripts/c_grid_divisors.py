"""Each form of `grid_div_*`, and blocks by other names."""

from kernel_tuner import tune_kernel


def grid(knobs, *divisors, **options):
    rows, _ = tune_kernel("geometry", "kernels/geometry.cc", (96, 48, 24), [], knobs, *divisors, **options)
    return rows[0]["time"]


usual = {"block_size_x": [8], "block_size_y": [4], "block_size_z": [2], "tile": [3]}
assert grid(usual) == 121212
assert grid(usual, ["block_size_x", "tile"], ["block_size_y*tile"], []) == 40424
assert grid(usual, grid_div_x="tile + 2", grid_div_y=7, grid_div_z=lambda p: 4 * p["tile"]) == 200702
assert grid({"BX": [32], "BY": [16]}, block_size_names=["BX", "BY"]) == 30324
assert grid({"WIDE": [48]}, block_size_names=["WIDE"]) == 24824
assert grid({"BLOCK_SIZE_X": [16]}) == 64824

# A block of more than 1024 threads is left out, or under another name is a row with an error.
grid({"block_size_x": [32, 64], "block_size_y": [32]})
grid({"BX": [32, 64], "BY": [32]}, block_size_names=["BX", "BY"], verbose=True)
