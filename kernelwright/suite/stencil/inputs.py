rows, cols, steps = dim(1024), dim(1024), dim(20)
input = [rng.random((rows, cols), dtype=np.float32), rows, cols, steps]
