rows, cols = dim(1536), dim(1024)
input = [np.zeros((cols, rows), np.float32), rng.random((rows, cols), dtype=np.float32), rows, cols]
