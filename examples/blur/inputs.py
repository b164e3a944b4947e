rows, cols = dim(512), dim(1024)
image = rng.random((rows, cols), dtype=np.float32)
input = [np.zeros_like(image), image, rows, cols]
