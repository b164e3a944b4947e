rows, cols = dim(8000), dim(8000)
matrix = rng.random((rows, cols), dtype=np.float32)
input = [np.zeros((cols, rows), np.float32), matrix, rows, cols]
problem_size = (cols, rows)
expected = [matrix.T, None, None, None]
