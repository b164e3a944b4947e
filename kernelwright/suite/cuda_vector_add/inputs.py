n = dim(60_000_000)
a, b = rng.random((2, n), dtype=np.float32)
input = [np.zeros(n, np.float32), a, b, n]
problem_size = n
expected = [a + b, None, None, None]
