m, n, k = dim(56), dim(72), dim(520)
a, b = rng.standard_normal((m, k)).astype(np.float16), rng.standard_normal((k, n)).astype(np.float16)
input = [np.zeros((m, n), np.float32), a, b, m, n, k]
problem_size = (n, m)
