n = dim(400_000)
input = [np.zeros(256, np.uint32), rng.integers(0, 256, n, dtype=np.uint8), n]
problem_size = n
