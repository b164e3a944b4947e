n = dim(500)
a, b = rng.standard_normal((2, n, n), dtype=np.float32)
input = [np.zeros((n, n), np.float32), a, b, n]
