rows, cols = dim(1000), dim(1000)
input = [np.zeros((rows, cols), np.float32), 3 * rng.standard_normal((rows, cols), dtype=np.float32), rows, cols]
