n = dim(3000)
input = [np.zeros(n, np.int64), rng.integers(-99, 99, n).astype(np.int32), n]
