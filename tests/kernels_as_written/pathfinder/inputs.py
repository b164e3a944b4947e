rows, cols = dim(50), dim(400)
input_data = (rng.integers(0, 10, (rows, cols), np.int32), np.zeros(cols, np.int32), rows, cols)
