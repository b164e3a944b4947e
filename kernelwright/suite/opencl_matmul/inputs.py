n = dim(300)
a, b = rng.standard_normal((2, n, n), dtype=np.float32)
input = [np.zeros((n, n), np.float32), a, b, n]
problem_size = (n, n)
expected = [a.astype(np.float64) @ b, None, None, None]
