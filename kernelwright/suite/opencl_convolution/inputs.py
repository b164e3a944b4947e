rows, cols = dim(750), dim(750)
image = rng.random((rows + 6, cols + 6), dtype=np.float32)
weights = rng.random((7, 7), dtype=np.float32)
input = [np.zeros((rows, cols), np.float32), image, weights, rows, cols]
problem_size = (cols, rows)
windows = np.lib.stride_tricks.sliding_window_view(image.astype(np.float64), (7, 7))
expected = [np.einsum("rcij,ij->rc", windows, weights.astype(np.float64)), None, None, None, None]
