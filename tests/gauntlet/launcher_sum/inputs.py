n = dim(20_000)
input = [np.zeros(1, np.int32), rng.integers(-100, 101, n, dtype=np.int32), n]
problem_size = n
