n = np.int32(dim(200_000))
a = rng.random(n, np.float32)
b = rng.random(n, np.float32)
input = [np.zeros(1, np.float32), a, b, n]
problem_size = n
