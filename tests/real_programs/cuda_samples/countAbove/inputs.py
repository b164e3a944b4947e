n = dim(5000)
input = [rng.random(n, dtype=np.float32), n, 0.75]
