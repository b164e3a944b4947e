n = dim(5000)
input = [np.zeros(1, np.float32), rng.random(n, dtype=np.float32), rng.random(n, dtype=np.float32), n]
