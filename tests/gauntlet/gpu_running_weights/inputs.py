rows, cols = dim(30), dim(1000)
x = rng.standard_normal((rows, cols), dtype=np.float32)
input = [np.zeros_like(x), x, rows, cols]
problem_size = rows
