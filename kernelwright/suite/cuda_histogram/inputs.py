n = dim(60_000_000)
data = rng.integers(0, 256, n, dtype=np.uint8)
input = [np.zeros(256, np.uint32), data, n]
problem_size = n
expected = [np.bincount(data, minlength=256), None, None]
