rows, cols, steps = dim(1000), dim(1000), dim(20)
input = [rng.random((rows, cols), dtype=np.float32), rows, cols, steps]
