n = np.int32(dim(300_000))
x = rng.integers(0, 256, n, dtype=np.uint8)
bins = np.zeros(64, np.uint32)
input = [bins, x, n]
problem_size = n
