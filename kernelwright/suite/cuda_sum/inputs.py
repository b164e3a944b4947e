n = dim(60_000_000)
x = rng.integers(-100, 101, n, dtype=np.int32)
input = [np.zeros(1, np.int32), x, n]
problem_size = n
expected = [np.array([x.sum()]), None, None]
