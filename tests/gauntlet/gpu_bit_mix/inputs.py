n = dim(10_003)
a, b, c = (rng.integers(0, 2**32, n, dtype=np.uint32) for _ in range(3))
input = [np.zeros(n, np.uint64), np.zeros(17, np.uint32), a, b, c, n]
problem_size = n
