rows, cols = dim(768), dim(512)
input = [np.zeros((cols, rows), np.float32), rng.random((rows, cols), dtype=np.float32), rows, cols]
