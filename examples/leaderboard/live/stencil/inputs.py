rows, cols, steps = dim(384), dim(768), dim(12)
input = [rng.random((rows, cols), dtype=np.float32), rows, cols, steps]
