rows, cols = dim(12), dim(500, at_most=512)
x = rng.integers(-(2**30), 2**30, (rows, cols), dtype=np.int32)
input = [np.zeros_like(x), np.zeros((rows, cols), np.int64), x, rows, cols]
problem_size = rows
