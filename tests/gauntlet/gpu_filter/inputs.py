n = dim(10_003)
input = [np.zeros(n, np.float32), rng.standard_normal(n, dtype=np.float32), rng.random(31, dtype=np.float32), n]
problem_size = n
