rows, cols, size = dim(750), dim(750), dim(7)
image = rng.random((rows + size - 1, cols + size - 1), dtype=np.float32)
weights = rng.standard_normal((size, size), dtype=np.float32)
input = [np.zeros((rows, cols), np.float32), image, weights, rows, cols, size]
