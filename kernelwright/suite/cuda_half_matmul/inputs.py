m, n, k = (dim(4000, multiple_of=16) for _ in range(3))
a, b = (rng.standard_normal(shape, dtype=np.float32).astype(np.float16) for shape in ((m, k), (k, n)))
input = [np.zeros((m, n), np.float32), a, b, m, n, k]
problem_size = (n, m)
expected = [a.astype(np.float64) @ b.astype(np.float64), None, None, None, None, None]
