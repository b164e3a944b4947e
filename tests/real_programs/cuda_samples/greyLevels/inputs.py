pixels = dim(6000)
input = [np.zeros(64, np.uint32), rng.integers(0, 256, pixels, dtype=np.uint8), pixels]
