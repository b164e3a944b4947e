rows, width = np.int32(dim(600)), np.int32(dim(128))
x = rng.integers(-1000, 1000, (rows, width), dtype=np.int32)
input = [np.zeros_like(x), x, width]
problem_size = rows
