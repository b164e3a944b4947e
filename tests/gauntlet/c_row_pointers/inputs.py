rows, cols = dim(200), dim(150)
a = [rng.standard_normal(cols) for _ in range(rows)]
input = [np.zeros(rows), a, rng.standard_normal(cols), None, rows, cols]
