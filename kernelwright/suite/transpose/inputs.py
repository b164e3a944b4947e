rows, cols = dim(1500), dim(1000)
input = [np.zeros((cols, rows), np.float32), rng.random((rows, cols), dtype=np.float32), rows, cols]
