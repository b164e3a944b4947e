rows, cols = dim(1000), dim(2000)
x = rng.standard_normal((rows, cols), dtype=np.float32) + 1
input = [np.zeros(rows, np.float32), np.zeros(rows, np.float32), x, rows, cols]
