n = dim(100_000)
input = [np.zeros(1, np.int32), rng.integers(-99, 99, n, dtype=np.int32), n]
problem_size = n
