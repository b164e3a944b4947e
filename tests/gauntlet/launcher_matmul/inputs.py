m, n, k = dim(24), dim(20), dim(300)
a, b = rng.standard_normal((m, k), dtype=np.float32), rng.standard_normal((k, n), dtype=np.float32)
input = [np.zeros((m, n), np.float32), a, b, m, n, k]
