rows, cols = dim(1080), dim(1920)
input = [np.zeros((rows, cols), np.uint32), rng.integers(0, 256, (rows, cols), dtype=np.uint8), rows, cols]
