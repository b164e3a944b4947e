n = dim(5000)
input = [np.array([n], np.int32), np.array([2.5]), rng.random(n), rng.random(n)]
